"""Under a dry run a program exits, loads libraries, cancels threads and gets signals as it does alone."""

import fcntl
import os
import pty
import signal
import termios

import pytest
from conftest import rules
from dry_runs import PROGRAMS, TURING_PTX

pytest_plugins = ["dry_runs"]


def other_ptxas(folder, script):
    """The environment in which a shell script comes before the toolkit's ptxas, and no estimate is cached."""
    (folder / "ptxas").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ptxas").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "LAUNCHCHECK_NO_CACHE": "1"}


@pytest.mark.parametrize("how", ["atexit", "destructor"])
def test_calls_while_the_program_exits(play, steps, how):
    run = play(steps, how, "first", gpus=["A10"], env={"MALLOC_PERTURB_": "165"})
    assert (run.stdout, run.report["exit_status"]) == ("NVIDIA A10: invalid argument\n", 0)
    assert [(verdict["kernel"], rules(verdict)) for verdict in run.failures] == [("second(float*)", ["block-size"])]


def test_a_thread_may_load_a_cuda_library_while_another_launches(play, steps, plugin):
    run = play(steps, "load", plugin, env={"LOAD_SLOWLY": "1"})
    assert (run.status, run.report["launches"], run.report["coverage"]["kernels"]) == (0, 1, 3)


def test_a_thread_may_be_cancelled_inside_a_call(play, steps):
    report = play(steps, "cancel", "too-wide").report
    assert (report["exit_status"], report["launches"], report["failed_launches"]) == (0, 2, 1)


def test_a_hang_up_of_the_terminal_ends_the_run(start, steps):
    terminal, line = pty.openpty()
    with start(steps, "first", "wait", stdin=line, prepare=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as running:
        os.close(line)
        running.wait_for("ready")
        os.close(terminal)
        assert running.finish().status == 128 + signal.SIGHUP


def test_a_signal_ends_the_runs_of_all_gpus(start, steps):
    with start(steps, "first", "wait", gpus=["T4", "A100"]) as running:
        running.wait_for("ready")
        os.kill(running.pid, signal.SIGHUP)
        run = running.finish()
    assert (run.status, run.stdout) == (128 + signal.SIGHUP, "ready\n")


@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_sigterm_reaches_the_program_once(start, steps, send):
    with start(steps, "first", "count-terms") as running:
        running.wait_for("ready")
        send(running.pid, signal.SIGTERM)
        run = running.finish()
    assert (run.stdout, run.report["exit_status"], run.status) == ("ready\nterms 1\n", 0, 128 + signal.SIGTERM)


def test_ctrl_c_never_gives_status_0(start, steps):
    with start(steps, "first", "second", "wait", "too-wide", options=["--launches-only"]) as running:
        running.wait_for("ready")
        os.killpg(running.pid, signal.SIGINT)
        assert running.finish().status == 128 + signal.SIGINT


def test_a_program_with_no_children_gets_no_sigchld(play, steps):
    run = play(steps, "watch-children", "first", "count-children", gpus=["A10"], env={"LAUNCHCHECK_NO_CACHE": "1"})
    assert (run.report["verdicts"][0]["estimated"], run.stdout) == (True, "children 0\n")


def test_an_ignored_sigchld_does_not_turn_a_tools_failure_into_success(play, build_once, tmp_path):
    app = build_once("guarded_ptx", "--no-device-link", TURING_PTX, PROGRAMS / "guarded.cu")
    env = other_ptxas(tmp_path, "echo 'ptxas fatal : too old'; exit 255")
    run = play(app, "heavy", env=env, prepare=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert (run.stdout, [rules(verdict) for verdict in run.failures]) == ("error 701\n", [["registers"]])


def test_an_interrupted_run_leaves_no_temporary_folder(start, steps, tmp_path):
    env = other_ptxas(tmp_path, f"echo ready > {tmp_path}/assembling; exec sleep 60")
    with start(steps, "first", gpus=["A10"], env=env) as running:
        running.wait_for("ready", "assembling")
        os.killpg(running.pid, signal.SIGINT)
        running.finish()
        assert os.listdir(running.temporary) == []


@pytest.mark.parametrize("options", [[], ["--allow-write=/"]])  # it looks for leaks only with no guard
def test_leak_sanitizer_finds_nothing_of_ours(play, build_once, steps_object, options):
    app = build_once("dry_steps_asan", "--no-device-link", "-Xcompiler=-fsanitize=address", steps_object)
    run = play(app, "first", "second", env={"ASAN_OPTIONS": "detect_leaks=1"}, options=options)
    assert (run.status, run.report["launches"], run.stderr) == (0, 2, "")
