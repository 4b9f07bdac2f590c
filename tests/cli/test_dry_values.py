"""The values that a dry run of PyTorch computes."""

import json
import re
import subprocess
import sys

import pytest
from conftest import DATA, FRAMEWORKS_PYTHON, PROGRAM, ROOT, rules
from dry_runs import Running

pytest_plugins = ["dry_runs"]

CASES = DATA / "values" / "cases.py"


def line_with(comment):
    (number,) = [number for number, line in enumerate(CASES.read_text().splitlines(), 1) if line.endswith(comment)]
    return number


def run_cases(folder, *names, options=()):
    with Running(folder, FRAMEWORKS_PYTHON, CASES, *names, gpus=["H100"], options=options) as running:
        result = running.finish()
    # Some cases have tensors of many gigabytes, which must never reach the host.
    assert int(re.search(r"host MiB (\d+)", result.stderr)[1]) < 2048
    return result


def test_values_are_the_cpus_and_the_program_notices_nothing_else(tmp_path):
    result = run_cases(tmp_path, "differing_from_the_cpu", "what_the_program_sees", "truth", "large_model", "small_sum")
    assert result.status == 0, result.stderr
    found = json.loads(result.stdout)
    assert found["differing_from_the_cpu"] == []
    assert found["what_the_program_sees"] == {
        "generator is kept": True,
        "bytes left over": 0,
        "autocast": ["torch.float16", 64],
        "threads": [0, 800, 1600, 2400],
        "warnings": [True],
        "operators": ["aten.relu.default"],
        "errors": ["IndexError", "_LinAlgError"],
        "raised in": [True, True],
        "cuda by default": 40,
    }
    assert [name for name, is_true in found["truth"].items() if is_true] == [
        "before a replay",
        "overwritten",
        "an input beside an unknown one",
        "its other part",
    ]
    assert (found["large_model"], found["small_sum"]) == ([False, [9, 11], False, True], True)


def test_work_beyond_the_budget_reads_as_zeros_and_is_named(tmp_path):
    result = run_cases(tmp_path, "small_sum", options=["--compute", "0.0001"])
    assert (result.status, json.loads(result.stdout)) == (0, {"small_sum": False})
    assert result.report["runs"][0]["first_read"]["function"] == "small_sum"


def test_a_failure_after_a_guessed_shape_is_unknown(tmp_path):
    result = run_cases(tmp_path, "guessed_shape")
    (run,) = result.report["runs"]
    assert (run["outcome"], run["first_guess"]["line"]) == ("unknown", line_with("a guess"))
    assert "1000 rows" in result.stderr


def test_printing_guesses_no_shape(tmp_path):
    assert run_cases(tmp_path, "printed_and_too_large").report["outcome"] == "fails"


def test_an_index_out_of_range_fails_at_its_line_though_the_table_is_not_computed(tmp_path):
    result = run_cases(tmp_path, "too_long")
    (failure,) = result.failures
    assert (result.report["outcome"], rules(failure), failure["runtime_error"]) == ("fails", ["device-assert"], 710)
    assert failure["location"]["line"] == line_with("beyond the table")
    assert "index 2047 is out of range for a dimension of size 1024" in failure["findings"][0]["message"]


@pytest.mark.parametrize("job", ["asserts", "randoms", "clustering"])
def test_a_job_goes_as_it_went_on_an_h100(job):
    command = [sys.executable, ROOT / "bench" / "following.py", "--launchcheck", PROGRAM, "--python", FRAMEWORKS_PYTHON]
    done = subprocess.run([*command, job], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
