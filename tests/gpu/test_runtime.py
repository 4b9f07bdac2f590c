"""The ways to launch through the runtime API."""

import pytest
from conftest import PROGRAM, rules
from watching import SOURCES, TOOLKITS, built, execute, is_unchecked, line_of, place, watch

SOURCE = SOURCES / "runtime.cu"


@pytest.fixture(params=[f"{toolkit}-{build}" for toolkit in TOOLKITS for build in ["static", "shared", "per-thread"]])
def program(request):
    return built(f"runtime-{request.param}")


def test_a_good_program_gets_one_line(program):
    result = execute(PROGRAM, "run", "--", program, "good")
    assert (result.returncode, result.stdout) == (0, "error 0\n")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("method", ["auto", "cupti"])
def test_only_an_error_that_is_never_fetched_is_unchecked(program, method):
    run = watch(program, "checked", options=["--method", method])
    assert {place(verdict): is_unchecked(verdict) for verdict in run.failures} == {
        line_of(SOURCE, "// fetched"): False,
        line_of(SOURCE, "// peeked"): False,
        line_of(SOURCE, "// ignored"): True,
    }
    assert run.totals == (3, 3)
    assert run.errors[0] == 701


@pytest.mark.parametrize(
    ("scenario", "rule", "errors", "launches"),
    [
        ("direct", "registers", [701], 1),
        ("cooperative", "cooperative", [0, 720], 2),
        ("cluster", "cluster", [0, 912], 2),
        ("capture", "registers", [0, 701], 2),
    ],
)
def test_a_failure_that_the_program_sees_is_explained(program, scenario, rule, errors, launches):
    run = watch(program, scenario)
    assert run.errors == errors
    (failure,) = run.failures
    assert (rules(failure), failure["runtime_error"]) == ([rule], errors[-1])
    assert place(failure) == line_of(SOURCE, f"// {scenario}")
    assert not is_unchecked(failure)
    assert run.totals == (launches, 1)


@pytest.mark.parametrize(
    ("scenario", "kernel", "rule"), [("node-registers", "hungry", "registers"), ("node-block", "small", "block-size")]
)
def test_a_graph_kernel_node_is_explained(program, scenario, kernel, rule):
    run = watch(program, scenario)
    (failure,) = run.failures
    assert (failure["kernel"], rules(failure)[0]) == (kernel, rule)
    assert run.errors == [0, failure["runtime_error"]]
    assert place(failure)[0] == SOURCE.name
    assert not is_unchecked(failure)
    assert [(verdict["kernel"], verdict["block"]) for verdict in run.verdicts if verdict["launches"]] == [
        ("small", "32")
    ]


def test_an_accepted_opt_in_raises_the_limit(program):
    run = watch(program, "opt-in", status=[0])
    assert run.errors == [0, 0]
    assert [(verdict["launches"], verdict["dynamic_smem"]) for verdict in run.verdicts] == [(True, 80000)]


def test_a_refused_opt_in_is_reported_and_leaves_the_limit(program):
    run = watch(program, "refused-opt-in")
    assert run.errors == [1, 1]
    (refusal,) = [verdict for verdict in run.verdicts if verdict["grid"] is None]
    assert (refusal["kernel"], refusal["opt_in_error"]) == ("small", 1)
    (launch,) = [verdict for verdict in run.verdicts if verdict["grid"] is not None]
    assert (launch["launches"], rules(launch)) == (False, ["shared-memory"])
