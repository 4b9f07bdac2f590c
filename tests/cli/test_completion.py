"""Completion and the man page, which are made from the same data as --help."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from conftest import PROGRAM, tool

# The scripts ask the program what to offer.
PATH = f"{PROGRAM.parent}:{os.environ['PATH']}"
TYPED = [
    ("occ\t", ["occupancy"]),
    ("help pres\t", ["help", "pressure"]),
    ("check --dyn\t", ["check", "--dynamic-smem"]),
    ("diff --format mark\t", ["diff", "--format", "markdown"]),
    ("check --format=sar\t", ["check", "--format=sarif"]),
    ("check --gpu Jetson\\ Nan\t", ["check", "--gpu", "Jetson Nano"]),
    ('check --gpu "jetson nan\t', ["check", "--gpu", "Jetson Nano"]),
    ("run --gpu sm_89\t--method cu\t", ["run", "--gpu", "sm_89", "--method", "cupti"]),
    ("check my\t", ["check", "my table.csv"]),
    ("check --launches my\\ t\t", ["check", "--launches", "my table.csv"]),
    ("explain launch-b\t", ["explain", "launch-bounds"]),
    ("run --dry -- sha256s\tmy\t", ["run", "--dry", "--", "sha256sum", "my table.csv"]),
]


@pytest.fixture(scope="module")
def commands(launchcheck):
    """Each command's long options."""
    overview = launchcheck("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in overview.splitlines()]
    flags = re.compile(r"^  (?:-\w, ?)?\s*(--[a-z-]+)", re.MULTILINE)
    return {name: set(flags.findall(launchcheck(name, "--help").stdout)) for name in names}


@pytest.fixture(scope="module")
def folder(launchcheck, tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    (folder / "my table.csv").touch()
    for shell in ["bash", "zsh", "fish"]:
        launchcheck("completion", shell, "--output", folder / f"script.{shell}")
    return folder


def offered(folder, *words):
    line = f"COMP_WORDS=(launchcheck {shlex.join(words)}); COMP_CWORD={len(words)}"
    script = f'source script.bash; {line}; _launchcheck; printf "%s\\n" "${{COMPREPLY[@]}}"'
    return tool("bash")("-c", script, cwd=folder, env={"PATH": PATH}).stdout.splitlines()


def after_typing(shell, setup, lines, folder):
    """Types each line at a real terminal, and gives the arguments that it was completed to."""
    ours, theirs = pty.openpty()
    environment = {"PATH": PATH, "HOME": folder, "TERM": "dumb"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen(["setsid", "--ctty", *shell], cwd=folder, env=environment, **streams)
    show = 'launchcheck() { printf "<%s>" "$@" >shown; echo "count $#."; }'

    def enter(line):
        os.write(ours, f"{line}\n".encode())
        screen = b""
        while not re.search(rb"count \d+\.", screen):
            assert select.select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 4096)
        return re.findall("<(.*?)>", (folder / "shown").read_text())

    try:
        enter(f"{setup}; {show}; launchcheck")
        return [enter(f"launchcheck {line}") for line in lines]
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        (["bash", "--norc", "-i"], "source script.bash"),
        (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source script.zsh"),
    ],
    ids=["bash", "zsh"],
)
def test_pressing_tab(folder, shell, setup):
    tool(shell[0])
    assert after_typing(shell, setup, [line for line, _ in TYPED], folder) == [words for _, words in TYPED]


def test_fish(folder):
    lines = {
        "occ": ["occupancy"],
        "check --dyn": ["--dynamic-smem"],
        "check --format=sar": ["--format=sarif"],
        "check --gpu 'Jetson Nan": ["Jetson Nano"],
        "check --launches my": ["my table.csv"],
        "explain launch-b": ["launch-bounds"],
        "completion ": ["bash", "fish", "zsh"],
        "run --dry -- sha256su": ["sha256sum"],
        "run -- cat my": ["my table.csv"],
    }
    script = 'source script.fish; for line in $argv; complete -C "launchcheck $line"; echo; end'
    output = tool("fish")("--no-config", "-c", script, *lines, cwd=folder, env={"PATH": PATH, "HOME": folder})
    offers = [[line.split("\t")[0] for line in part.splitlines()] for part in output.stdout.split("\n\n")[:-1]]
    assert (offers, output.stderr) == (list(lines.values()), "")


def test_offers_every_command_and_option(folder, commands):
    assert offered(folder, "") == [*commands, "--help", "--version"]
    for name, flags in commands.items():
        assert set(offered(folder, name, "--")) == flags


def test_every_offered_value_is_accepted(folder, launchcheck, tmp_path):
    gpus = [name for name in offered(folder, "check", "--gpu", '"') if name != "all"]
    assert {"RTX 4090", "GeForce RTX 4090", "T4", "sm_120"} <= set(gpus)
    (tmp_path / "gpus.csv").write_text("\n".join(["gpu", *gpus]))
    assert len(launchcheck.csv("check", "--launches", tmp_path / "gpus.csv", "--block", "32")) >= len(gpus)
    for method in offered(folder, "run", "--method", ""):
        launchcheck("run", "--method", method, "--", "true", status=0)


def test_an_unknown_shell(launchcheck):
    assert "bash, zsh and fish, not for `csh`" in launchcheck("completion", "csh", status=2).stderr


def test_the_man_page_is_well_formed_and_complete(launchcheck, commands):
    page = launchcheck("manual").stdout
    # A date would make two builds of one source differ.
    complaints = subprocess.run(
        ["mandoc", "-Tlint", "-Wwarning"], input=page, capture_output=True, text=True, check=False
    )
    assert [line for line in complaints.stdout.splitlines() if "missing date" not in line] == []
    text = re.sub(".\b", "", tool("mandoc")("-Tascii", "-Owidth=200", input=page).stdout)
    for name, flags in commands.items():
        section = re.search(rf"^   {name}\n(.*?)^ {{0,3}}\S", text, re.MULTILINE | re.DOTALL)[1]
        assert set(re.findall(r"^ {5,7}(?:-o, )?(--[a-z-]+)", section, re.MULTILINE)) == flags - {"--help"}
    assert 'launchcheck run --gpu T4 --gpu "Jetson TX2" --record launches.csv -- ./app' in text
