"""Holds the README, the manual and the examples in `--help` against the program.

- A page's `console` blocks run in one shell, in a folder that holds a copy of examples/. What they print, on either
  stream, must be what is shown; `...` stands for what is left out. REFRESH_DOCS=1 rewrites the pages instead.
- `<!-- not run: REASON -->` on the line above excuses a block that needs a GPU or a large file.
- Every other `launchcheck` command, in a block or inline, must parse, and succeed unless it names a missing file.
  A `text` block is taken as output, not as commands.
"""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from channel import replaying
from conftest import DATA, FRAMEWORKS_PYTHON, PROGRAM, ROOT
from manual import Page, inline_code, matches, pages, refreshed

PAGES = pages()
PLACEHOLDER = re.compile(r"\[.*|<.*>|\.\.\.|[A-Z_]{4,}(\.\w+|\.\.\.)?")
END_OF_STEP = "\x1e"


def each_page(wanted=lambda page: True):
    return pytest.mark.parametrize("page", list(filter(wanted, PAGES)), ids=lambda page: page.name)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


def run_session(steps, folder):
    """The lines that each step prints, and its exit status."""
    end = f'status=$?; printf "{END_OF_STEP}%d{END_OF_STEP}" $status; (exit $status)'
    script = "".join(f"{step.command}\n{end}\n" for step in steps)
    path = os.pathsep.join(map(str, [PROGRAM.parent, FRAMEWORKS_PYTHON.parent, os.environ["PATH"]]))
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    shell = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, timeout=300, check=False, **streams)
    parts = shell.stdout.decode().replace(f"{folder}/", "").split(END_OF_STEP)
    outputs = [[line.rstrip() for line in output.splitlines()] for output in parts[:-1:2]]
    return list(zip(outputs, map(int, parts[1::2]), strict=True))


@each_page(Page.sessions)
def test_sessions_print_what_is_shown(page, checkout):
    steps = [step for block in page.sessions() for step in block.steps]
    for step, (printed, status) in zip(steps, run_session(steps, checkout), strict=True):
        wanted = refreshed(step.shown, printed)
        if os.environ.get("REFRESH_DOCS"):
            step.shown = wanted
        assert step.shown == wanted, f"`{step.command}` prints something else; REFRESH_DOCS=1 rewrites the page"
        error_is_shown = any(re.search("error|fail", line, re.IGNORECASE) for line in step.shown)
        assert status == 0 or error_is_shown, f"`{step.command}` exits with {status}: {printed}"
    page.save_sessions()


@functools.cache
def help_of(*command):
    return subprocess.run([PROGRAM, *command, "--help"], capture_output=True, text=True, check=False).stdout


def command_names():
    return re.findall(r"^  (\w+)", help_of().split("Commands:\n")[1].split("\n\n")[0], re.MULTILINE)


def options_of(command):
    return {name for line in re.findall(r"^  (-\S+)", help_of(command), re.MULTILINE) for name in line.split(",")}


def formats_of(command):
    listed = re.search(r"^  --format FORMAT +(.+)", help_of(command), re.MULTILINE)
    return listed[1].split(", ") if listed else []


def calls_of(program, line):
    """The arguments of each call in a line of shell, or of a workflow's `run:`, without pipes and redirections."""
    start = rf"(?:^\s*|[|;&] +|\$\(|<\(|run: |srun |sudo )(?:\w+=\S* )*(?:\S*/)?{program} "
    for match in re.finditer(start, line):
        lexer = shlex.shlex(line[match.end() :], posix=True, punctuation_chars="|;&>)")
        lexer.whitespace_split = True
        arguments = []
        while (word := lexer.get_token()) is not None and word.strip("|;&>)"):
            arguments.append(word)
        if arguments:
            yield arguments


def check_names(command, *arguments):
    if command in ("--help", "--version", "help") or PLACEHOLDER.fullmatch(command):
        return
    assert help_of(command), f"there is no command `{command}`"
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for word, following in zip(own, [*own[1:], ""], strict=False):
        name, _, value = word.partition("=")
        if re.fullmatch(r"--[a-z-]+", name):
            assert name in options_of(command), f"`{command}` has no option {name}"
        if name == "--format" and not PLACEHOLDER.fullmatch(value or following):
            assert (value or following) in formats_of(command), f"`{command}` has no format {value or following}"


def is_runnable(arguments):
    """Not a bare mention, a synopsis, or a call that reaches outside its folder or starts one of the reader's tools."""
    if "--" in arguments and "/" not in "".join(arguments[arguments.index("--") + 1 :][:1]):
        return False
    if len(arguments) < 2 or (arguments[0] == "run" and "--" not in arguments):
        return False
    return not any(PLACEHOLDER.fullmatch(word) or word.startswith(("/", "$", "..")) for word in arguments)


def check_call(arguments, folder):
    check_names(*arguments)
    if not is_runnable(arguments):
        return
    result = subprocess.run([PROGRAM, *arguments], cwd=folder, input="", capture_output=True, text=True, check=False)
    lacks_a_file = re.search("[Nn]o such file|is no file", result.stderr)
    absent = [word for word in arguments if word in result.stderr and not (folder / word).exists()]
    excused = lacks_a_file and absent and not any(word.startswith("examples/") for word in absent)
    assert result.returncode in (0, 1) or excused, f"launchcheck {shlex.join(arguments)}\n{result.stderr}"


@each_page()
def test_commands_are_real(page, checkout):
    in_sessions = {line for block in page.sessions() for line in block.shell_lines()}
    for line in set(page.shell_lines()) - in_sessions:
        for arguments in calls_of("launchcheck", line):
            check_call(arguments, checkout)


def test_the_examples_in_help_are_real(checkout):
    assert {"check", "run", "explain"} <= set(command_names())
    for command in command_names():
        examples = [call for line in help_of(command).splitlines() for call in calls_of("launchcheck", line)]
        assert examples, command
        for arguments in examples:
            check_call(arguments, checkout)


@pytest.mark.parametrize(
    "line",
    [
        "launchcheck chek app",
        "launchcheck check app --blocks 32",
        "cat log | launchcheck list INPUT --format html > out",
        "launchcheck check --gpu 'RTX 4095' --block 32",
        "launchcheck list examples/gone.fatbin",
    ],
)
def test_a_wrong_command_is_noticed(line, checkout):
    (arguments,) = calls_of("launchcheck", line)
    with pytest.raises(AssertionError):
        check_call(arguments, checkout)


def test_shortened_output_is_matched_and_refreshed():
    printed = ["start", "needs 72 registers", "middle", "end"]
    assert matches(["...", "needs ... registers", "..."], printed)
    assert not matches(["start", "middle", "..."], printed)
    assert not matches(["...", "middle"], printed)
    assert refreshed(["...", "needs 64 registers", "...", "end"], printed) == ["...", printed[1], "...", "end"]


@each_page()
def test_make_targets_exist(page):
    targets = set(re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE))
    for line in page.shell_lines():
        for arguments in calls_of("make", line):
            assert {word for word in arguments if re.fullmatch(r"[a-z][\w-]*", word)} <= targets, line


@each_page()
def test_links_and_paths_lead_somewhere(page):
    for link in (link for link in page.links() if not re.match(r"\w+:", link)):
        file, _, anchor = unquote(link).partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors(), link
    for path in inline_code(page.prose):
        if re.fullmatch(r"(bench|cmake|data|docs|examples|include|release|scripts|src|tests)/[\w./-]*", path):
            assert (ROOT / path).exists(), path


def words_in(value):
    """The keys and the string values at any depth."""
    if isinstance(value, dict):
        return set(value).union(*map(words_in, value.values()))
    return set().union(*map(words_in, value)) if isinstance(value, list) else {value}


def keys_in(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return set(value if isinstance(value, dict) else []).union(*map(keys_in, children))


@pytest.fixture(scope="module")
def json_words(launchcheck, build_once):
    """The words of one document from each command."""
    source, blur = ROOT / "examples" / "unrolled_loop.cu", ROOT / "examples" / "blur.fatbin"
    ptx = build_once("pressure.ptx", "-ptx", "-lineinfo", "-arch=compute_75", "-DUNROLL", source)
    logs = [DATA / "logs" / f"thread_004_{side}.log" for side in ("before", "after")]
    launch = ["--gpu", "4090", "--block", "32x32"]
    calls = [
        ["check", *launch, "--opt-in", "1K"],
        ["check", "--launches", DATA / "reports.csv"],
        ["check", source, "--gpu", "4090"],
        ["list", blur],
        ["occupancy", *launch, "--regs", "40"],
        ["gpus", "4090"],
        ["compat", blur, "--gpu", "T4", "--kernels"],
        ["doctor", FRAMEWORKS_PYTHON, "--gpu", "GTX 1080"],
        ["diff", *logs],
        ["pressure", ptx, *launch],
        ["fit", blur, "--gpu", "Jetson TX2", "--block", "32x32"],
        ["explain", "too many resources requested for launch"],
        ["explain", "an illegal memory access was encountered"],
        ["run", "--output", "-", "--", *replaying(DATA / "recordings" / "cupy.jsonl")],
        ["run", "--dry", "--gpu", "T4", "--output", "-", "--", "true"],
        ["sweep", "--gpu", "T4", "--to", "1", "--", "true", "{}"],
    ]
    return words_in([launchcheck.json(*call, status=...) for call in calls])


def prose_about_json(page):
    """Sections that are headed JSON, and sentences that name it, with the rest of their paragraph."""
    sections = re.findall(r"^#+ JSON\n(.*?)(?=^#|\Z)", page.prose, re.MULTILINE | re.DOTALL)
    return sections + re.findall(r"(?:JSON|--format json`)(?:,| has| adds).*?(?=\n\n|\n\||\Z)", page.prose, re.DOTALL)


def test_json_fields_are_real(json_words):
    known = json_words | set(command_names())
    for page in PAGES:
        named = {span for text in prose_about_json(page) for span in inline_code(text) if re.fullmatch("[a-z_]+", span)}
        samples = [block for block in page.blocks if block.language == "json" and not block.excuse]
        named |= keys_in([json.loads("\n".join(block.lines)) for block in samples])
        assert named - known == set(), page.name
