"""What a run tells of Python programs, with doubles of Triton and PyTorch (tests/double/python).

LAUNCHCHECK_TEST_PYTHONS names further interpreters to test with.
"""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import rules, tool
from doubles import SOURCES, failures, place

pytest_plugins = ["doubles", "dry_runs"]

IMPORTS = """\
import contextlib, pickle, sys, threading, torch, triton
from torch._inductor.launcher import make_launchers
from torch.autograd.graph import _engine_run_backward as backward
from triton.runtime.autotuner import autotune
caught = contextlib.suppress(Exception)
"""
FIRST_LINE = IMPORTS.count("\n") + 1


@pytest.fixture(scope="session")
def packages(make_once, plugin):
    def build(folder):
        (folder / "triton" / "_C").mkdir(parents=True)
        (folder / "torch").mkdir()
        shared = ["-std=c++20", "-shared", "-fPIC"]
        tool("c++")(*shared, "-xc++", os.devnull, "-o", folder / "triton" / "_C" / "libtriton.so")
        tool("c++")(*shared, SOURCES / "torch.cpp", plugin, "-o", folder / "torch" / "libtorch_cpu.so")

    return make_once("python_doubles", build)


@pytest.fixture(params=[sys.executable, *os.environ.get("LAUNCHCHECK_TEST_PYTHONS", "").split()])
def job(request, packages, tmp_path):
    """Gives the command that runs these lines."""
    for part in [packages, SOURCES / "python"]:
        shutil.copytree(part, tmp_path / "site-packages", dirs_exist_ok=True)

    def command(*lines, imports=IMPORTS):
        (tmp_path / "job.py").write_text(imports + "\n".join(lines))
        return "env", f"PYTHONPATH={tmp_path / 'site-packages'}", request.param, str(tmp_path / "job.py")

    return command


def line(index):
    return "job.py", FIRST_LINE + index


@pytest.mark.parametrize(
    ("statement", "kernel", "rule", "numbers", "options"),
    [
        ("triton.Kernel(9, 8).run()", "tiled", "shared-memory", (294912, 232448), "num_warps=8, num_stages=9"),
        ("triton.Kernel(columns=1024).run()", "tiled", "tensor-memory", (1024, 512), "num_warps=4, num_stages=2"),
        ("triton.Kernel(2, 32).run()", "tiled", "registers", (1024, 512), "num_warps=32, num_stages=2"),
        ("triton.Kernel(2, 64).run()", "tiled", "block-size", (2048, 1024), "num_warps=64, num_stages=2"),
        ("autotune(8, 9, 10)", "tiled", "shared-memory", (262144, 232448), "num_warps=4, num_stages=8"),
        ("make_launchers(9)", "triton_mm", "shared-memory", (294912, 232448), "num_warps=8, num_stages=9"),
        ("make_launchers(2, 640)", "triton_mm", "tensor-memory", (640, 512), "num_warps=8, num_stages=2"),
    ],
)
def test_a_refusal_that_ends_a_process_is_a_failure(watch, job, statement, kernel, rule, numbers, options):
    # The script hides the status, so only the exception tells.
    report = watch("sh", "-c", '"$@"; true', "sh", *job("triton.Kernel().run()", statement), status=1)
    (failure,) = failures(report)
    (finding,) = failure["findings"]
    assert (failure["kernel"], failure["gpu"], place(failure)) == (kernel, "NVIDIA H100 80GB HBM3", line(1))
    assert (finding["rule"], finding["needed"], finding["limit"]) == (rule, *numbers)
    assert options in finding["message"]
    assert (report["failed_launches"], report["notes"]) == (1, [])


def test_a_dry_run_reports_a_refusal_for_the_emulated_gpu(play, job):
    run = play(*job("triton.Kernel(9).run()"), gpus=["H200"], options=["--launches-only"], text=True)
    assert run.status == 1
    assert "error[shared-memory]: Triton refuses a configuration that needs 294912 bytes" in run.stderr
    assert "`tiled` on H200" in run.stderr
    assert "| triton.Kernel(9).run()\n   = note: lower num_stages or the tile sizes" in run.stderr


def test_a_refused_kernel_of_flex_attention_gets_its_callers_options(play, job):
    run = play(*job("kernel = triton.Kernel(9)", "kernel.name = 'triton_tem_fused_flex_attention_0'", "kernel.run()"))
    assert "kernel_options=dict(BLOCK_M=32, BLOCK_N=32)" in run.failures[0]["findings"][0]["notes"][0]


def test_a_caught_refusal_is_a_failure_if_the_program_then_fails_without_the_kernel(watch, job):
    lines = [
        "triton.Kernel().run()",
        "with caught: triton.Kernel(9).run()",
        "triton.compiler.launch('bounded')",
        "sys.exit(3)",
    ]
    report = watch(*job(*lines), options=["--launches-only"], status=1)
    assert [(rules(failure), place(failure)) for failure in failures(report)] == [(["shared-memory"], line(1))]


@pytest.mark.parametrize(
    "lines",
    [
        ["with caught: triton.Kernel(9).run()"],
        ["triton.Kernel().run()", "with caught: triton.Kernel(9).run()", "triton.Kernel().run()", "1 / 0"],
    ],
)
def test_a_refusal_that_the_program_gets_past_is_a_note(watch, job, lines):
    report = watch(*job(*lines), options=["--launches-only"], status=0)
    (note,) = report["notes"]
    assert "needs 294912 bytes of shared memory (num_warps=4, num_stages=9), and the limit is 232448" in note


def test_skipped_configurations_make_one_note(watch, job):
    report = watch(*job("autotune(2, *range(8, 20))", "autotune(8, 3)"), status=0)
    (note,) = report["notes"]
    assert note.startswith("the autotuner skipped 12 Triton configurations of `tiled`")
    assert ("262144 bytes" in note, note.endswith("and 9 more")) == (True, True)


def test_triton_may_be_imported_by_another_thread(watch, job):
    work = "def work():\n    import triton\n    triton.Kernel(9).run()"
    command = job(work, "thread = threading.Thread(target=work)", "thread.start()", imports="import threading\n")
    (note,) = watch(*command, status=0)["notes"]
    assert "job.py:4" in note


def test_the_program_behaves_as_it_does_alone(watch, job):
    command = job(
        "try: triton.Kernel(9).run()",
        "except Exception as error: print(repr(error), vars(error), pickle.dumps(error), pickle.loads(pickle.dumps(error)))",
        "print(sorted(set(sys.modules) - {'__future__'}), len(sys.meta_path), sys.excepthook, sys.getprofile())",
        "make_launchers(9)",
    )
    alone = subprocess.run(command, env=os.environ | watch.env, capture_output=True, text=True, check=False)
    watched = watch.text(*command, options=["--output", "report.txt"], status=1)
    assert "No valid triton configs" in alone.stderr
    assert (watched.stdout, watched.stderr) == (alone.stdout, alone.stderr)


def test_a_failure_names_the_operation_that_the_user_called(play, job):
    (failure,) = play(*job("torch.library.log_softmax(2048)"), gpus=["H200"]).failures
    assert (failure["operation"], place(failure), failure.get("python_call")) == ("aten::log_softmax", line(0), None)


@pytest.mark.parametrize(
    ("operations", "index", "call", "words"),
    [
        (["log_sigmoid", "log_softmax"], 1, "forward", "is its forward call"),
        (["log_softmax", "log_softmax"], 2, "backward", "starts that pass, and the forward call is one of"),
        (["log_sigmoid", "log_sigmoid"], 2, "backward", "starts that pass\n"),
    ],
)
def test_a_failure_in_the_backward_pass_gets_a_line(play, job, operations, index, call, words):
    command = job(f"torch.library.{operations[0]}(32)", f"torch.library.{operations[1]}(64)", "backward(2048)")
    (failure,) = play(*command, gpus=["H200"]).failures
    assert (failure["operation"], place(failure), failure["python_call"]) == ("LogSoftmaxBackward0", line(index), call)
    text = play(*command, gpus=["H200"], text=True).stderr
    assert f"in `LogSoftmaxBackward0`, in the backward pass; the line above {words}" in text


def test_a_thread_that_keeps_the_gil_does_not_hang_a_launch(play, job):
    command = job("threading.Thread(target=torch.library.launch_beside_the_gil, args=[2048]).start()")
    assert [rules(failure) for failure in play(*command, gpus=["H200"]).failures] == [["block-size"]]
