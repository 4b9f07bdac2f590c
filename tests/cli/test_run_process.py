"""Under `launchcheck run` a program behaves as it does alone, and the record outlives it."""

import json
import os
import select
import shutil
import signal
import sys

import pytest
from conftest import rules, tool
from doubles import TOO_MANY_REGISTERS, failures

pytest_plugins = ["doubles"]

FAIL = ["steps", *TOO_MANY_REGISTERS, "plain"]


def read_until(stream, text):
    seen = ""
    while text not in seen:
        assert select.select([stream], [], [], 30)[0], f"still waiting for {text!r} after {seen!r}"
        more = os.read(stream.fileno(), 4096)
        assert more, seen
        seen += more.decode()


def test_a_failure_is_reported_while_the_program_runs(watch):
    with watch.start(*FAIL, "wait", "plain") as process:
        read_until(process.stderr, "error[registers]")
        assert process.poll() is None
        output, rest = process.communicate("\n", timeout=30)
    assert (output, process.returncode) == ("701\n701\n", 1)
    assert "error[registers]" not in rest


def test_streams_and_arguments_are_the_programs_own(watch):
    script = 'cat; printf "%s|" "$@" >&2'
    arguments = ["--help", "", "a b", "--", "[x,y]"]
    result = watch.text(
        "sh", "-c", script, "sh", *arguments, options=["--output", "report"], input=b"a\0\xff", status=0
    )
    assert (result.stdout, result.stderr) == (b"a\0\xff", b"--help||a b|--|[x,y]|")


@pytest.mark.parametrize("preload", [None, "interposer.so"])
def test_a_program_with_no_cuda_sees_no_difference(watch, built, preload):
    env = {"LD_PRELOAD": str(built / preload)} if preload else {}
    alone = watch.alone("bystander", env=env).stdout.splitlines()
    assert alone[-1] == f"page size {os.sysconf('SC_PAGESIZE') + bool(preload)}"
    assert watch("bystander", env=env, status=0)["printed"] == alone


def test_an_ignored_signal_stays_ignored(watch, launchcheck):
    ignoring = ["sh", "-c", 'trap "" HUP INT; exec "$@"', "sh"]
    assert watch.alone(*ignoring, launchcheck.path, "run", "--", "bystander").stdout == (
        watch.alone(*ignoring, "bystander").stdout
    )


def test_the_users_own_wrapper_of_a_launch_still_runs(watch, built):
    report = watch(*FAIL, env={"LD_PRELOAD": built / "launch_interposer.so"}, status=1)
    assert (report["printed"], report["launches"]) == (["wrapped", "701"], 1)


@pytest.mark.parametrize(
    ("command", "ours", "theirs"), [(["steps", "plain", "exit=7"], 7, 7), ([*FAIL, "exit=7"], 7, 7), (FAIL, 1, 0)]
)
def test_exit_status(watch, command, ours, theirs):
    assert watch(*command, status=ours)["exit_status"] == theirs


def static_program(folder):
    (folder / "main.cpp").write_text("int main() {}")
    tool("c++")("-static", "main.cpp", "-o", "static", cwd=folder)
    return ["./static"]


def privileged_program(folder):
    if os.getuid() != 0:
        return ["su", "--version"]
    os.chown(shutil.copy(shutil.which("true"), folder / "true"), 65534, -1)
    (folder / "true").chmod(0o4755)
    return ["./true"]


@pytest.mark.parametrize(("make", "cause"), [(static_program, "statically"), (privileged_program, "set-user-ID")])
def test_a_program_that_takes_no_guest_is_no_silent_pass(launchcheck, tmp_path, make, cause):
    command = make(tmp_path)
    for options, status in [([], 2), (["--strict"], 1), (["--dry", "--gpu", "T4"], 2)]:
        message = launchcheck("run", *options, "--", *command, cwd=tmp_path, status=status).stderr
        assert "could not be watched" in message
        assert cause in message
    launchcheck("run", "--strict", "--", "true", status=0)


def test_a_missing_command(watch, launchcheck):
    assert "no-such-program" in watch.text("no-such-program", status=2).stderr
    assert "COMMAND" in launchcheck("run", status=2).stderr.upper()


def test_an_output_that_cannot_be_written_stops_the_run_before_it_starts(watch):
    for option in ["--output", "--record"]:
        result = watch.text("steps", "plain", options=[option, "missing/file.csv"], status=2)
        assert (result.stdout, "missing/file.csv" in result.stderr) == ("", True)


def test_the_report_does_not_overwrite_the_table(launchcheck, tmp_path):
    result = launchcheck("run", "--record", "a.csv", "--output", "./a.csv", "--", "true", cwd=tmp_path, status=2)
    assert "name the same file" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_the_record_survives_the_programs_death(watch, number):
    steps = ["steps", "repeat=5", "plain", *TOO_MANY_REGISTERS, "plain", f"raise={number:d}"]
    report = watch(*steps, options=["--record", "launches.csv"], status=128 + number)
    assert (report["launches"], report["failed_launches"], report["exit_status"]) == (10, 5, 128 + number)
    assert len((watch.folder / "launches.csv").read_text().splitlines()) == 3


def test_a_signal_to_launchcheck_reaches_the_program(watch):
    # A Python handler would miss a signal that comes just before a blocking call.
    script = (
        "import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [15]); print('ready', flush=True); "
        "signal.sigwait([15]); sys.exit(42)"
    )
    with watch.start(sys.executable, "-c", script) as process:
        read_until(process.stdout, "ready")
        process.terminate()
        assert process.wait(timeout=30) == 42


def test_a_timeout_ends_the_children_of_a_script(watch):
    with watch.start("sh", "-c", "sh -c 'sleep 100; true'; true", options=["--timeout", "0.5"]) as process:
        process.communicate(timeout=60)  # returns once no process holds the pipes
    assert process.returncode == 124


def test_abort_stops_at_the_first_failure(watch):
    result = watch.text("steps", "plain", *FAIL[1:], "plain", options=["--abort"], status=128 + signal.SIGABRT)
    assert result.stdout == "0\n"
    assert "error[registers]" in result.stderr


def test_a_forked_child_counts_only_its_own_launches(watch):
    report = watch(*FAIL, "fork", "plain", "block=32", "plain", status=1)
    assert (report["launches"], report["failed_launches"]) == (5, 3)
    assert [verdict["count"] for verdict in failures(report)] == [3]


def test_children_that_run_side_by_side(watch):
    script = f"cd /; for i in 1 2 3 4; do {' '.join(FAIL)} & done; wait"
    assert [verdict["count"] for verdict in failures(watch("sh", "-c", script, status=1))] == [4]


def test_a_child_started_with_its_descriptors_closed(watch):
    report = watch(sys.executable, "-c", f"import subprocess; subprocess.run({FAIL}, close_fds=True)", status=1)
    assert [rules(verdict) for verdict in failures(report)] == [["registers"]]


def test_a_program_that_closes_every_descriptor(watch):
    report = watch("steps", "plain", "replace-descriptors=own", *FAIL[1:], status=1)
    assert (report["launches"], [rules(verdict) for verdict in failures(report)]) == (2, [["registers"]])
    assert (watch.folder / "own").read_bytes() == b""


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "RANK"])
@pytest.mark.parametrize("name", ["report.json", "report-%r.json", "report-%h-%p.json"])
def test_ranks_keep_their_own_reports(watch, variable, name):
    for rank in [3, 4]:
        options = ["--format", "json", "--output", name]
        watch.text("steps", f"repeat={rank}", "plain", options=options, env={variable: rank}, status=0)
    reports = {json.loads(path.read_text())["launches"]: path.name for path in watch.folder.iterdir()}
    assert sorted(reports) == [3, 4]
    assert all((os.uname().nodename if "%h" in name else str(rank)) in file for rank, file in reports.items())
