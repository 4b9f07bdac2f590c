"""`launchcheck sweep` on commands. tests/unit/sweep/ has the search on its own."""

import json
import signal
import subprocess
import sys

import pytest
from conftest import PROGRAM
from dry_runs import PATIENCE, PROGRAMS

pytest_plugins = ["dry_runs"]

H100 = "H100 SXM"
LAST = 2**31 - 1


def ranges(result):
    return [(each["from"], each["to"], each.get("rule", each["outcome"])) for each in result["ranges"]]


@pytest.fixture
def sweep(launchcheck, tmp_path):
    def run(*arguments, status=0, **more):
        return launchcheck.json("sweep", "--gpu", H100, *arguments, status=status, cwd=tmp_path, **more)["results"][0]

    return run


@pytest.fixture
def script(sizes):
    """A command that runs a line of shell with the size in $n, and then launches a kernel that always fits."""
    return lambda line: ["--", "sh", "-c", f"n={{}}; {line}; exec {sizes} clamped 1"]


@pytest.mark.parametrize(
    ("case", "largest", "rule"),
    [  # as an H100 has them
        ("rows", 1_048_560, "grid-size"),
        ("heads", 5461, "grid-size"),
        ("tile", 3072, "shared-memory"),
        ("opted_in", 241, "shared-memory"),
        ("two_limits", 196_623, "shared-memory"),
        ("cooperative", 270_336, "cooperative"),
    ],
)
def test_the_largest_size_is_exact(sweep, sizes, case, largest, rule):
    result = sweep("--", sizes, case, "{}")
    passing, failing = result["ranges"]
    assert (result["largest"], passing["tried"][-1], failing["tried"][0]) == (largest, largest, largest + 1)
    assert failing["rule"] == failing["findings"][0]["rule"] == rule and failing["findings"][0]["fixes"]
    assert result["runs"] <= 12


def test_a_window_is_found_with_its_line(sweep, sizes):
    result = sweep("--from", 0, "--", sizes, "small_inputs", "{}")
    assert ranges(result) == [
        (0, 0, "block-size"),
        (1, 896, "passes"),
        (897, 1024, "registers"),
        (1025, LAST, "passes"),
    ]
    place = result["ranges"][2]["location"]
    assert "n <= 1024" in (PROGRAMS / "sizes.cu").read_text().splitlines()[place["line"] - 1]


def test_the_status_depends_on_what_was_asked(sweep, sizes):
    assert sweep("--to", 5461, "--", sizes, "heads", "{}")["largest"] == 5461
    assert sweep("--to", 5462, "--", sizes, "heads", "{}", status=1)["largest"] == 5461
    assert sweep("--from", 6000, "--", sizes, "heads", "{}", status=1)["largest"] is None
    assert ranges(sweep("--from", 0, "--to", 9, "--", "true", "{}", status=2)) == [(0, 9, "unknown")]


def test_each_gpu_has_its_ranges_in_steps(launchcheck, sizes):
    gpus = ["--gpu", H100, "--gpu", "H200"]
    done = launchcheck("sweep", *gpus, "--step", 12, "--", "env", "N={}", "sh", "-c", f"{sizes} gibibytes $N", status=0)
    rows = [line for line in done.stdout.splitlines() if line.startswith("H")]
    assert " 12 to 72 " in rows[0] and " 12 to 132 " in rows[1]
    assert "out of memory, at sizes.cu:" in done.stdout and "inferred" in done.stdout
    assert "size 84: fails" in done.stderr


def test_a_size_that_the_program_rejects_has_its_message(sweep, script):
    result = sweep("--to", 300, *script('[ $n -lt 3 ] && echo "$n is too few" >&2 && exit 1'), status=1)
    assert ranges(result) == [(1, 2, "fails"), (3, 300, "passes")]
    assert result["ranges"][0]["reason"].endswith("1 is too few")


def test_multiples_are_noticed(launchcheck, script):
    report = launchcheck.json("sweep", "--gpu", H100, "--to", 64, *script("[ $((n % 2)) = 0 ] || exit 1"), status=1)
    assert ranges(report["results"][0])[-1] == (8, 64, "unknown") and "--step 2" in report["warnings"][0]


def test_an_empty_input_needs_no_launch(sweep, script):
    assert ranges(sweep("--from", 0, "--to", 5, *script("[ $n = 0 ] && exit"))) == [(0, 5, "passes")]


@pytest.mark.parametrize(
    ("trouble", "options", "outcome", "reason"),
    [
        ("kill -SEGV $$", [], "fails", "Segmentation fault"),
        ("kill -KILL $$", [], "unknown", "Killed"),
        ("sleep 1000", ["--timeout", 2], "unknown", "--timeout"),
        (
            f"{sys.executable} -c 'a = b\"x\" * 2**27; import time; time.sleep(99)'",
            ["--host-memory", 100],
            "unknown",
            "100 MiB",
        ),
        (f"{sys.executable} -c 'bytes(2**60)' || exit", [], "unknown", "this machine's memory"),
    ],
)
def test_a_trial_is_contained(sweep, script, trouble, options, outcome, reason):
    result = sweep("--to", 2, *options, *script(f"if [ $n = 2 ]; then {trouble}; fi"), status=...)
    assert ranges(result) == [(1, 1, "passes"), (2, 2, outcome)] and reason in result["ranges"][1]["reason"]


def test_trials_see_none_of_each_others_files_and_leave_none(sweep, script, tmp_path):
    (tmp_path / "old").write_text("mine")
    (tmp_path / "tmp").mkdir()
    line = '[ -e new -o "$(cat old)" != mine ] && exit 1; echo $n > new; echo $n > old'
    assert sweep("--to", 300, *script(line), env={"TMPDIR": tmp_path / "tmp"})["largest"] == 300
    assert [path.name for path in tmp_path.rglob("*")] in (["old", "tmp"], ["tmp", "old"])
    assert (tmp_path / "old").read_text() == "mine"


def test_trials_that_get_in_each_others_way_run_alone(launchcheck, script, tmp_path):
    line = f"mkdir {tmp_path}/port || exit; sleep 0.2; rmdir {tmp_path}/port"
    options = ["--gpu", H100, "--gpu", "H200", "--to", 16, "--allow-write", tmp_path]
    report = launchcheck.json("sweep", *options, *script(line), status=0, env={"LAUNCHCHECK_THREADS": 2})
    assert [ranges(result) for result in report["results"]] == [[(1, 16, "passes")]] * 2


def test_ctrl_c_gives_what_is_known(script):
    command = [PROGRAM, "sweep", "--gpu", H100, "--format", "json", *script("[ $n -gt 16 ] && sleep 1000")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as running:  # noqa: PLW1509
        assert any("size 16" in line for line in running.stderr)
        running.send_signal(signal.SIGINT)
        report = json.loads(running.communicate(timeout=PATIENCE)[0])
    assert (running.returncode, report["interrupted"]) == (130, True)
    assert ranges(report["results"][0]) == [(1, 16, "passes"), (17, LAST, "unknown")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "true", "8"], "write {} where the size goes"),
        (["--from", "9", "--to", "8", "--", "true", "{}"], "--from 9 lies above --to 8"),
        (["--step", "0", "--", "true", "{}"], "--step: `0`"),
        (["--", "./missing", "{}"], "./missing"),
    ],
)
def test_bad_usage_is_named(launchcheck, arguments, message):
    assert message in launchcheck("sweep", "--gpu", "T4", *arguments, status=2).stderr


def test_a_single_run_names_the_launch_that_is_nearest_to_a_limit(play, sizes):
    def hints(size):
        return [note for note in play(sizes, "heads", size, gpus=[H100]).report["notes"] if "sweep" in note]

    assert "36000 blocks along z" in hints("3000")[0] and not hints("2000")
