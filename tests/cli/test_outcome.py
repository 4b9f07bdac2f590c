"""Each run ends with `passes`, `fails` or `unknown`, and no status says more than is known."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import ROOT, rules
from dry_runs import PATIENCE, PROGRAMS, TURING, TURING_PTX

pytest_plugins = ["dry_runs"]

FORGIVING = ["--launches-only"]


@pytest.mark.parametrize(
    ("words", "options", "outcome", "status", "reason"),
    [
        ("fill", [], "passes", 0, "1 of 2 kernels launched"),
        ("copy", [], "passes", 0, "first read at "),
        ("", [], "unknown", 2, "nothing was checked"),
        ("too-wide", [], "fails", 1, "1 of 1 launch failed"),
        ("copy too-wide reject", FORGIVING, "fails", 1, "failed"),
        ("reject", [], "fails", 1, "before it read any result"),
        ("fill use reject", FORGIVING, "fails", 1, "before it read any result"),
        ("fill use abort", [*FORGIVING, "--min-coverage=50"], "fails", 134, "before it read any result"),
        *[(f"{way} reject", [], "unknown", 1, "not computed") for way in ("copy", "managed", "pinned", "time")],
        ("fill use crash", FORGIVING, "fails", None, "before it read any result"),
        ("copy abort too-wide", FORGIVING, "unknown", 134, "--min-coverage"),
        ("copy use reject", FORGIVING, "passes", 0, "forgives"),
        ("managed use abort", FORGIVING, "passes", 0, "forgives"),
        ("copy reject too-wide", FORGIVING, "unknown", 1, "--min-coverage"),
        ("copy reject", [*FORGIVING, "--min-coverage=50"], "passes", 0, "forgives"),
        ("copy reject", [*FORGIVING, "--min-coverage=60"], "fails", 1, "below --min-coverage 60"),
        ("copy use crash", FORGIVING, "unknown", None, "not computed"),
        ("fill grid-from-value", [], "fails", 1, "failed"),
        ("copy grid-from-value", [], "unknown", 2, "an empty launch"),
        ("copy block-from-value", FORGIVING, "unknown", 2, "an empty launch"),
        ("copy empty-and-too-wide", [], "fails", 1, "failed"),
    ],
)
def test_the_outcome_of_a_dry_run(play, reads, words, options, outcome, status, reason):
    run = play(reads, *words.split(), options=options)
    (entry,) = run.report["runs"]
    assert (entry["outcome"], run.report["outcome"]) == (outcome, outcome), entry["reason"]
    assert run.status == (entry["exit_status"] if status is None else status) and reason in entry["reason"]
    assert bool(run.failures) == ("failed" in reason)


@pytest.mark.parametrize(("options", "status"), [([], 124), (FORGIVING, 2)])
def test_a_hang_is_never_forgiven(play, reads, options, status):
    silent, kept_open = os.pipe()
    run = play(reads, "use", "copy", "hang", options=[*options, "--timeout=1"], stdin=silent)
    os.close(kept_open)
    assert (run.report["outcome"], run.status) == ("unknown", status)


def test_four_gpus_that_pass_take_four_lines(play, steps):
    run = play(steps, "first", gpus=["T4", "A100", "L4", "RTX 4090"], text=True)
    assert [line.split(": ")[2] for line in run.stderr.splitlines()] == ["passes"] * 4


def test_each_grid_of_one_call_site_has_its_verdict_in_order(play, reads):
    verdicts = play(reads, "grids").report["verdicts"]
    found = [(each["grid"], each["count"], each["launches"]) for each in verdicts]
    assert found == [
        ("1x2", 2, True),
        ("1x5", 1, True),
        ("1x40000", 1, True),
        ("1x0", 1, False),
        ("1x70000", 1, False),
        ("1x3", 1, True),
    ]
    assert len({each["location"]["line"] for each in verdicts}) == 1


def test_the_document_has_the_worst_outcome(play, steps):
    run = play(steps, "first", "allocate", "wrapped", gpus=["A100", "T4"])
    assert ([each["outcome"] for each in run.report["runs"]], run.report["outcome"]) == (["passes", "fails"], "fails")


def test_a_frameworks_kernels_are_not_counted(play, reads, tmp_path):
    (tmp_path / "site-packages").mkdir()
    run = play(shutil.copy(reads, tmp_path / "site-packages"), "copy", "use", "reject", options=FORGIVING, text=True)
    assert (run.status, "kernels launched" in run.stderr) == (1, False)


def test_the_device_runtimes_kernels_are_not_counted(play, build_once):
    app = build_once(
        "reads_rdc", TURING, "-rdc=true", PROGRAMS / "reads.cu", "-Xlinker=-u,cudaCDP2Malloc", "-lcudadevrt"
    )
    assert play(app, "fill").report["coverage"]["kernels"] == 2


def test_a_failure_without_a_line_says_how_to_get_one(play, steps, tmp_path):
    subprocess.run(["strip", "--strip-debug", steps, "-o", tmp_path / "app"], check=True)
    hints = ["build with -g" in play(app, "too-wide", text=True).stderr for app in (tmp_path / "app", steps)]
    assert hints == [True, False]


def test_a_live_run_that_checked_nothing_does_not_pass(launchcheck):
    run = launchcheck("run", "--gpu", "T4", "--", "true", status=2)
    assert "nothing was checked" in run.stderr and "--dry" in run.stderr


def test_nvml_works_when_no_gap_is_near_it(play, reads_library):
    script = f"""
import ctypes
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_size_t
def reserve(size): return libc.mmap(None, ctypes.c_size_t(size), 0, 0x4022, -1, None)
size, hole = 3 << 30, 200 << 10
ctypes.CDLL({str(reads_library)!r}).launch(32)
large = reserve(size)
while reserve(4096) > large: pass
libc.munmap(ctypes.c_size_t(large + size - hole), hole)
print(ctypes.CDLL("libnvidia-ml.so.1").nvmlInit_v2())
"""
    run = play(sys.executable, "-S", "-c", script)
    assert (run.status, run.stdout) == (0, "0\n"), run.warnings


# What a missing tool or a full disk hides


@pytest.fixture(scope="session")
def heavy_ptx(build_once):
    return build_once("guarded_ptx", "--no-device-link", TURING_PTX, PROGRAMS / "guarded.cu")


def test_a_launch_that_needs_ptxas_is_no_pass_without_it(launchcheck, play, heavy_ptx, without_ptxas, tmp_path):
    check = ["check", heavy_ptx, "--gpu", "A100", "--block", "1024"]
    launchcheck(*check, status=1)
    launchcheck(*check, status=2, env=without_ptxas)
    launchcheck(*check, status=2, env={"TMPDIR": tmp_path / "gone", "LAUNCHCHECK_NO_CACHE": 1})
    run = play(heavy_ptx, "heavy", env={name: str(value) for name, value in without_ptxas.items()})
    assert (run.report["outcome"], run.status) == ("unknown", 2)


def test_a_cubin_that_was_cut_short_is_not_cached(play, heavy_ptx, tmp_path):
    (tmp_path / "ptxas").write_text(
        f'#!/bin/sh\n{shutil.which("ptxas")} "$@" || exit\n[ ! -e {tmp_path}/full ] || truncate -cs -100 code.cubin\n'
    )
    (tmp_path / "ptxas").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    (tmp_path / "full").touch()
    assert play(heavy_ptx, "heavy", env=env).report["outcome"] == "unknown"
    (tmp_path / "full").unlink()
    assert [rules(verdict) for verdict in play(heavy_ptx, "heavy", env=env).failures] == [["registers"]]


@pytest.mark.parametrize("name", ["job-12:30:00", "a;b"])
def test_a_dry_run_has_its_driver_whatever_tmpdir_is_called(play, tmp_path, name):
    (tmp_path / name).mkdir()
    script = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    assert play(sys.executable, "-S", "-c", script, env={"TMPDIR": str(tmp_path / name)}).stdout == "0\n"


@pytest.mark.parametrize("options", [[], ["--allow-write=/"]])
def test_a_timeout_ends_a_worker_that_has_set_its_title(play, reads_library, options):
    script = f"""
import ctypes, os, time
ctypes.CDLL({str(reads_library)!r}).launch(32)
if os.fork() == 0:
    if os.fork(): os._exit(0)
    start, end = map(int, open("/proc/self/stat").read().split()[49:51])
    ctypes.memset(start, 0, end - start)
    print(os.getpid(), flush=True)
time.sleep(60)
"""
    worker = Path(
        "/proc", play(sys.executable, "-S", "-c", script, options=[*options, "--timeout=2"]).stdout.strip(), "maps"
    )
    time.sleep(0.2)
    assert subprocess.run(["cat", worker], capture_output=True, check=False).stdout == b""


# Our own outputs


@pytest.mark.parametrize("command", ["check", "list"])
def test_a_report_does_not_replace_a_binary_in_an_input_folder(launchcheck, reads, tmp_path, command):
    binary = Path(shutil.copy(reads, tmp_path))
    launchcheck(command, tmp_path, "--output", binary, status=2)
    for _ in range(2):
        launchcheck(command, tmp_path, "--output", tmp_path / "report.txt", status=0)
    assert binary.read_bytes() == reads.read_bytes()


def test_a_report_does_not_replace_a_program_on_the_path(launchcheck, reads, tmp_path):
    program = Path(shutil.copy(reads, tmp_path))
    launchcheck("run", "--dry", "--gpu=T4", "--output", program, "--", program.name, env={"PATH": tmp_path}, status=2)
    assert program.read_bytes() == reads.read_bytes()


def test_a_report_joins_the_log_that_the_program_prints_to(launchcheck, reads, tmp_path):
    log = tmp_path / "job.log"
    log.write_text("started\n")
    command = [
        launchcheck.path,
        "run",
        "--dry",
        "--gpu=T4",
        "--output",
        log,
        "--",
        "sh",
        "-c",
        f"echo 42; {reads} fill",
    ]
    with log.open("a") as stream:
        subprocess.run(command, stdout=stream, check=True)
    assert log.read_text().startswith("started\n42\n") and "passes" in log.read_text()


def test_a_closed_standard_error_does_not_put_the_report_in_the_table(play, reads, tmp_path):
    play(reads, "too-wide", options=["--record=launches.csv"], text=True, prepare=lambda: os.close(2))
    assert (tmp_path / "launches.csv").read_text().startswith("kernel,")


# Python and pytest


@pytest.fixture
def python(launchcheck, tmp_path):
    def run(*arguments, **variables):
        env = os.environ | {"PYTHONPATH": str(ROOT / "python"), "LAUNCHCHECK_PROGRAM": str(launchcheck.path)}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
        )

    return run


def test_the_api_finds_its_report_and_waits_for_no_helper(python, reads, tmp_path):
    (tmp_path / "50%run").mkdir()
    command = ["sh", "-c", f"{reads} fill; until [ -e go ]; do sleep 0.1; done &"]
    script = f"import launchcheck; report = launchcheck.run({command}, dry=True, gpu='T4'); print(report.outcome)"
    done = python("-c", script, TMPDIR=str(tmp_path / "50%run"), RANK="0", WORLD_SIZE="2")
    (tmp_path / "go").touch()
    assert done.stdout == "passes\n", done.stderr


@pytest.fixture
def suite(python, reads_library, tmp_path):
    def run(tests, *options, gpus=("T4",)):
        start = f"import atexit, ctypes, pathlib, pytest\ncuda = ctypes.CDLL({str(reads_library)!r})\n"
        (tmp_path / "test_it.py").write_text(f"{start}def test_fits(): cuda.launch(32)\n{tests}\n")
        named = [f"--launchcheck-gpu={gpu}" for gpu in gpus]
        return python("-m", "pytest", "-p", "launchcheck.pytest_plugin", "-q", "-rfx", *named, *options)

    return run


ASSERTS = """
@pytest.fixture(scope="module")
def shared(): return cuda.result()
@pytest.fixture
def own(shared): return shared + 1
def test_reads(): assert cuda.result() == 4096
def test_first_user(shared): assert shared == 4096
def test_later_user(own): assert own == 4097
def test_sum(): assert 1 + 1 == 3
def test_gpu(): cuda.launch(32); assert cuda.capability() >= 8
def test_memory(): cuda.allocate(40000); cuda.launch(32)
"""


def test_pytest_forgives_only_the_asserts_that_an_uncomputed_value_reached(suite):
    done = suite(ASSERTS)
    failed = [line.split("::")[1].split()[0] for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert (done.returncode, failed, "3 xfailed" in done.stdout) == (1, ["test_sum", "test_gpu", "test_memory"], True)


@pytest.mark.parametrize("options", [(), ("-p", "xdist.plugin", "-n2")])
def test_pytest_names_the_tests_that_passed_on_an_uncomputed_value(suite, tmp_path, options):
    tests = "def test_zero(): assert cuda.result() == 0\ndef test_plain(): cuda.launch(32)"
    done = suite(tests, "--junitxml=junit.xml", *options)
    named = [line.split("::")[1] for line in done.stdout.split("results not checked")[1].splitlines() if "::" in line]
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    marked = [case.get("name") for case in cases if case.find("properties/property") is not None]
    assert (done.returncode, named, marked) == (0, ["test_zero"], ["test_zero"])


def test_a_failure_that_a_test_expects_is_said_to_be_on_purpose(suite):
    done = suite("@pytest.mark.launch_may_fail\ndef test_large(): cuda.launch(2048)")
    assert (done.returncode, "launches failed on purpose" in done.stderr) == (0, True), done.stderr


SIDE_BY_SIDE = """
import time
def meet(mine, theirs):
    pathlib.Path(mine).touch()
    while not pathlib.Path(theirs).exists(): time.sleep(0.01)
@pytest.mark.xdist_group("reader")
def test_reads(): meet("a", "b"); found = cuda.result(); meet("c", "d"); assert found == 4096
@pytest.mark.xdist_group("other")
def test_sum(): meet("b", "a"); meet("d", "c"); assert 1 + 1 == 3
"""


def test_a_read_in_one_worker_forgives_nothing_in_another(suite):
    done = suite(SIDE_BY_SIDE, "-p", "xdist.plugin", "-n2", "--dist=loadgroup", "-k", "not fits")
    assert (done.returncode, "1 failed, 1 xfailed" in done.stdout) == (1, True), done.stdout


def test_pytest_fails_when_no_test_claims_a_failure(suite):
    done = suite("atexit.register(cuda.launch, 2048)")
    assert (done.returncode, "1 passed" in done.stdout, "Tesla T4: fails" in done.stderr) == (1, True, True)


def test_pytest_keeps_each_gpus_results_and_the_users_files(suite, tmp_path):
    (tmp_path / "expected.txt").write_text("old")
    tests = (
        "def test_tile(): pathlib.Path('expected.txt').write_text('new'); cuda.launch(32 << cuda.capability() // 8 * 6)"
    )
    done = suite(tests, "--junitxml=out/junit.xml", gpus=["T4", "L4", "RTX 2080"])
    cases = list(ElementTree.parse(tmp_path / "out/junit.xml").iter("testcase"))
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert (done.returncode, len(cases), failed) == (1, 6, ["test_tile on L4"])
    assert ((tmp_path / "expected.txt").read_text(), (tmp_path / ".pytest_cache/v/cache").is_dir()) == ("old", True)
