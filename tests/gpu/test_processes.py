"""Threads, child processes, ranks, and programs that end badly."""

import shutil
import signal
import socket
import sys

import pytest
from conftest import PROGRAM
from test_frameworks import needs
from watching import SOURCES, built, execute, line_of, place, read_report, watch

MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# A launcher kills the other ranks as soon as one exits with 1, so a shell prints each status instead.
SHOWING_STATUS = ["sh", "-c", '"$@"; echo "status $?"', "sh"]
RANKS_JOB = SOURCES / "ranks_job.py"
ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
needs_mpirun = pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not on PATH")


def assert_workers(report, workers):
    """Each worker makes 1000 good launches and 10 that fail, and each of the two is reported once."""
    counts = [(verdict["kernel"], verdict["launches"], verdict["count"]) for verdict in report["verdicts"]]
    assert sorted(counts) == [("hungry", False, 10 * workers), ("small", True, 1000 * workers)]
    assert (report["launches"], report["failed_launches"]) == (1010 * workers, 10 * workers)


@pytest.mark.parametrize(("build", "method"), [("static", "auto"), ("shared", "auto"), ("static", "cupti")])
@pytest.mark.parametrize(("scenario", "workers"), [("threads", 8), ("children", 3)])
def test_every_launch_counts_once(build, method, scenario, workers):
    run = watch(built(f"runtime-13-{build}"), scenario, options=["--method", method])
    assert_workers(run.report, workers)


@pytest.mark.parametrize(("scenario", "number"), [("crash", signal.SIGSEGV), ("kill", signal.SIGKILL)])
def test_the_record_survives_a_signal(scenario, number):
    run = watch(built("runtime-13-static"), scenario, status=[-number, 128 + number])
    assert_workers(run.report, 1)
    assert run.report["exit_status"] == 128 + number


def test_the_exit_status_is_passed_on():
    run = watch(built("runtime-13-static"), "exit", status=[7])
    assert_workers(run.report, 1)
    assert run.report["exit_status"] == 7


@needs_mpirun
def test_around_mpirun():
    assert_workers(watch("mpirun", "-n", 2, built("runtime-13-static"), "many", env=MPI_AS_ROOT).report, 2)


@needs_mpirun
def test_under_mpirun(launchcheck, tmp_path):
    rank = [*SHOWING_STATUS, PROGRAM, "run", "--format", "json"]
    files = ["--output", tmp_path / "%r.json", "--record", tmp_path / "%r.csv"]
    result = execute("mpirun", "-n", 2, *rank, *files, "--", built("runtime-13-static"), "many", env=MPI_AS_ROOT)
    assert result.stdout.splitlines() == ["status 1", "status 1"]
    for number in range(2):
        assert_workers(read_report(tmp_path / f"{number}.json"), 1)

    merged = launchcheck.json("check", "--launches", tmp_path / "0.csv", "--launches", tmp_path / "1.csv", status=1)
    print(merged)
    assert {(verdict["kernel"], verdict["launches"]) for verdict in merged["verdicts"]} == {
        ("small", True),
        ("hungry", False),
    }


@pytest.fixture
def torchrun():
    needs("torch")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master = ["--master-addr", "127.0.0.1", "--master-port", port]
    return sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, *master


def assert_ranks(report, ranks):
    (failure,) = [verdict for verdict in report["verdicts"] if verdict["launches"] is False]
    assert (failure["count"], place(failure, "python_location")) == (ranks, line_of(RANKS_JOB, "# fails"))


def test_around_torchrun(torchrun):
    run = watch(*torchrun, RANKS_JOB, env=ON_LOOPBACK)
    assert run.process.stdout.count("total 3\n") == 2
    assert_ranks(run.report, 2)


def test_under_torchrun(torchrun, tmp_path):
    rank = [*SHOWING_STATUS, PROGRAM, "run", "--output", tmp_path / "%r.json", "--", sys.executable, RANKS_JOB]
    printed = execute(*torchrun, "--no-python", *rank, env=ON_LOOPBACK).stdout
    assert (printed.count("total 3\n"), printed.count("status 1\n")) == (2, 2)
    for number in range(2):
        assert_ranks(read_report(tmp_path / f"{number}.json"), 1)
