"""The Python package, from its source folder, over the program that is being tested."""

import importlib
import os
import subprocess
import sys

import pytest
from conftest import DATA, PROGRAM, ROOT
from dry_runs import PROGRAMS, TURING
from environments import venv

pytest_plugins = ["dry_runs", "environments"]

BLUR = ROOT / "examples" / "blur.fatbin"


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("LAUNCHCHECK_PROGRAM", str(PROGRAM))
    monkeypatch.syspath_prepend(ROOT / "python")
    return importlib.import_module("launchcheck")


def test_check_takes_pythons_values_and_gives_objects(api):
    report = api.check(BLUR, gpu=["RTX 2080", "Jetson TX2"], kernel="blur", block=(32, 32), cooperative=False)
    assert (bool(report), report.status, [each.launches for each in report.verdicts]) == (False, 1, [True, False])
    (finding,) = report.failures[0].findings
    assert (finding.rule, finding.fixes[0].change["block"], finding.data["limit"]) == ("registers", "32x24", 32768)
    assert api.check(gpu="A100", block=256, dynamic_smem="64K", opt_in="max")


def test_bad_input_raises_with_the_cause(api):
    with pytest.raises(api.LaunchcheckError, match="--gone: cannot open"):
        api.check("--gone", gpu="T4")


def test_a_report_is_a_table_in_which_names_stay_text(api):
    report = api.check(gpu="T4", kernel="<b>&", block=2048)
    assert [line.split()[:2] for line in repr(report).splitlines()] == [["kernel", "GPU"], ["<b>&", "Tesla"]]
    page = report._repr_html_()
    assert page.startswith("<table>") and ">&lt;b&gt;&amp;<" in page and "<b>" not in page


def test_doctor_compat_and_explain(api, maker, tmp_path):
    (torch,) = api.doctor(venv(tmp_path, maker.torch("2.11.0+cpu")), gpu="T4").packages
    assert torch.status == "fails" and "pip install" in torch.findings[0].fixes[0].command
    report = api.compat(BLUR, gpu="T4")
    assert report.gpus[0].supported and "supported" in repr(report)
    assert {row.arch: row.status for row in report.support}["sm_75"] == "native"
    explanation = api.explain(RuntimeError("CUDA error: too many resources requested for launch"))
    assert explanation.causes[0].rule == "registers" and "registers" in explanation._repr_html_()


def test_run(api, build_once):
    program = build_once("api_unchecked", "-arch=sm_75", "-g", DATA / "hopper" / "unchecked.cu")
    report = api.run([program], dry=True, gpu="T4")
    assert report.failures[0].location.file.endswith("unchecked.cu") and report.failures[0].count == 1
    assert api.run(["echo", "hello"]).stdout == "hello\n"


SUITE = """
import ctypes, pytest

launch = ctypes.CDLL({plugin!r}).launch

@pytest.mark.parametrize("threads", [32, 2048, 2048, 64])
def test_launch(threads):
    launch(threads)

@pytest.mark.launch_may_fail
def test_on_purpose():
    launch(4096)
"""


@pytest.mark.parametrize("options", [[], ["--numprocesses", "2"]])
def test_pytest_fails_the_tests_that_make_a_failing_launch(api, plugin, tmp_path, options):
    def run_suite(*arguments):
        command = [sys.executable, "-m", "pytest", "-p", "launchcheck.pytest_plugin", "-rA", *options, *arguments]
        env = os.environ | {"PYTHONPATH": str(ROOT / "python")}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300, check=False)
        return done.returncode, done.stdout

    (tmp_path / "test_kernels.py").write_text(SUITE.format(plugin=str(plugin)))
    status, output = run_suite("--launchcheck-gpu", "H100")
    assert status == 1 and "2 failed, 3 passed" in output
    assert output.count("FAILED test_kernels.py::test_launch[2048") == 2
    assert "error[block-size]" in output and "test_kernels.py:8" in output
    assert run_suite("--launchcheck-gpu", "H100", "-k", "not 2048")[0] == 0
    assert run_suite("--launchcheck-gpu", "H100", "--launchcheck-gpu", "T4", "-k", "not 2048")[0] == 1


def test_pytest_fails_a_test_whose_child_goes_on_without_its_memory(api, build_once, tmp_path):
    program = build_once("dry_results", "-g", TURING, PROGRAMS / "results.cu")
    suite = (
        f"import subprocess\ndef test_child(): subprocess.run([{str(program)!r}, 'no-memory'])\ndef test_next(): pass\n"
    )
    (tmp_path / "test_memory.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "-p", "launchcheck.pytest_plugin", "--launchcheck-gpu", "T4"]
    env = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, "1 failed, 1 passed" in done.stdout, "error[device-memory]" in done.stdout) == (
        1,
        True,
        True,
    )
