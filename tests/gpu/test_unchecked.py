"""The five silent failures of unchecked.cu, however it is built and watched."""

import pytest
from conftest import PROGRAM, rules
from watching import TOOLKITS, UNCHECKED, built, execute, is_unchecked, line_of, place, watch

# By grid, block and dynamic shared memory: the launch as written, its rule, and each runtime's error.
FAILURES = {
    ("1", "32x32", 0): ("heavy<<<1, dim3(32, 32)>>>(p, 3);", "registers", {12: 701, 13: 701}),
    ("1", "2048", 0): ("light<<<1, 2048>>>(p);", "block-size", {12: 9, 13: 1}),
    ("1x70000", "32", 0): ("light<<<dim3(1, 70000), 32>>>(p);", "grid-size", {12: 9, 13: 1}),
    ("0", "32", 0): ("light<<<0, 32>>>(p);", "grid-size", {12: 9, 13: 1}),
    ("1", "32", 65536): ("light<<<1, 32, 65536>>>(p);", "shared-memory", {12: 1, 13: 1}),
}


def five_failures(run):
    """Pairs each failure with its row of FAILURES."""
    shapes = [(verdict["grid"], verdict["block"], verdict["dynamic_smem"]) for verdict in run.failures]
    assert sorted(shapes, key=str) == sorted(FAILURES, key=str)
    assert run.totals == (6, 5)
    assert run.process.stdout == "sync says 0\n"
    return [(verdict, *FAILURES[shape]) for verdict, shape in zip(run.failures, shapes, strict=True)]


@pytest.mark.parametrize("toolkit", TOOLKITS)
@pytest.mark.parametrize(
    ("build", "method"),
    [
        ("static", None),
        ("shared", None),
        ("optimised", None),
        ("static", "preload"),
        ("shared", "preload"),
        ("static", "cupti"),
        ("shared", "cupti"),
    ],
)
def test_each_failure_has_its_rule_and_line(toolkit, build, method):
    run = watch(built(f"unchecked-{toolkit}-{build}"), options=["--method", method] if method else [])
    for verdict, launch, rule, errors in five_failures(run):
        assert verdict["kernel"].startswith(launch.partition("<")[0] + "(")
        assert (rules(verdict)[0], verdict["runtime_error"], verdict["count"]) == (rule, errors[toolkit], 1)
        assert place(verdict) == line_of(UNCHECKED, launch)
        assert "main" in verdict["location"]["function"]
        assert is_unchecked(verdict)


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_a_stripped_program_still_gets_the_rules(toolkit):
    for verdict, _, rule, _ in five_failures(watch(built(f"unchecked-{toolkit}-stripped"))):
        assert rules(verdict)[0] == rule


def test_a_method_that_misses_failures_names_the_one_that_does_not():
    run = watch(built("unchecked-12-stripped"), options=["--method", "preload"])
    assert [rules(verdict)[0] for verdict in run.failures] == ["registers", "shared-memory"]
    assert any("--method cupti" in warning for warning in run.report["warnings"])


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_a_build_for_another_architecture_names_its_kernels(toolkit):
    run = watch(built(f"unchecked-{toolkit}-wrong-arch"))
    assert run.totals == (6, 6)
    assert {verdict["kernel"] for verdict in run.failures} == {"light(float*)", "heavy(float*, int)"}
    assert all("no-image" in rules(verdict) for verdict in run.failures)


def test_the_text_report_goes_to_standard_error():
    result = execute(PROGRAM, "run", "--", built("unchecked-13-static"))
    assert (result.returncode, result.stdout) == (1, "sync says 0\n")
    for launch, rule, _ in FAILURES.values():
        name, line = line_of(UNCHECKED, launch)
        assert f"{name}:{line}" in result.stderr
        assert rule in result.stderr


def test_abort_stops_at_the_first_failure():
    result = execute(PROGRAM, "run", "--abort", "--", built("unchecked-13-static"))
    assert result.returncode != 0
    assert result.stdout == ""
    assert "heavy" in result.stderr
    assert "block-size" not in result.stderr


def test_the_launch_loop_is_counted_exactly():
    run = watch(built("unchecked-13-optimised"), 10000, status=[0])
    assert run.totals == (50000, 0)
    assert [verdict["count"] for verdict in run.verdicts] == [50000]
