"""Launches whose outcome depends on the process's settings, and other tests that need the GPU to themselves."""

import pytest
from conftest import rules
from settings_cases import CASES
from watching import built, execute, watch


@pytest.mark.parametrize(("steps", "env", "errors", "causes"), CASES)
def test_each_failure_has_its_cause(steps, env, errors, causes):
    run = watch(built("settings-13"), *steps.split(), env=env, status=[1 if causes else 0])
    assert run.errors == errors
    assert [rules(failure)[0] for failure in run.failures] == causes


def test_cuda_12_has_its_own_error_for_a_host_function():
    run = watch(built("settings-12"), "plain", "host-function")
    assert run.errors == [0, 98]
    assert "no kernel" in run.failures[0]["findings"][0]["message"]


@pytest.mark.parametrize("name", ["memory", "streams"])
def test_a_program_that_checks_dry_runs_passes_on_the_gpu(name):
    result = execute(built(name))
    assert (result.stdout, result.returncode) == ("", 0)
