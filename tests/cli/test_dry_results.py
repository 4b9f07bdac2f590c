"""What a dry program reads in place of results, and the memory that it holds."""

from pathlib import Path

import pytest
from conftest import rules
from dry_runs import PROGRAMS, TURING

pytest_plugins = ["dry_runs"]

SOURCE = PROGRAMS / "results.cu"


@pytest.fixture
def program(build_once):
    return build_once("dry_results", "-g", TURING, SOURCE)


def line_with(comment):
    (number,) = [number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment)]
    return SOURCE.name, number


def place(location):
    return Path(location["file"]).name, location["line"]


def test_what_a_kernel_may_write_reads_as_zeros_and_the_first_reader_is_named(play, program):
    result = play(program, "outputs")
    assert (result.stdout, result.status) == ("", 0)
    assert place(result.report["runs"][0]["first_read"]) == line_with("the first result")


def test_data_past_the_budget_reads_like_a_result(play, program):
    result = play(program, "budget")
    assert (result.stdout, result.report["runs"][0]["first_read"] is not None) == ("", True)


def test_a_loop_that_waits_for_a_result_is_named_at_the_timeout(play, program):
    result = play(program, "wait", options=["--timeout", "3"])
    assert (result.status, place(result.report["runs"][0]["last_read"])) == (124, line_with("the wait"))
    assert (
        "{}:{} for a result that is never computed".format(*line_with("the wait")) in result.report["runs"][0]["reason"]
    )


@pytest.mark.parametrize("step", ["copies", "sets"])
def test_five_terabytes_are_not_really_written(play, program, step):
    result = play(program, step, options=["--timeout", "60"])
    assert (result.report["timed_out"], [rules(failure) for failure in result.failures]) == (False, [["block-size"]])


@pytest.mark.parametrize(("visible", "count"), [({}, 3), ({"CUDA_VISIBLE_DEVICES": "2,0"}, 2)])
def test_each_emulated_gpu_has_its_own_memory(play, program, visible, count):
    result = play(program, "devices", options=["--devices", "3"], env=visible)
    assert (result.stdout, result.status, result.report["launches"]) == (f"{count}\n", 0, count)
    assert result.report["runs"][0]["memory_use"]["program"] >> 30 == 10


@pytest.mark.parametrize("hidden", ["", "-1"])
def test_a_launch_with_every_gpu_hidden_fails(play, program, hidden):
    result = play(program, "foreign-stream", env={"CUDA_VISIBLE_DEVICES": hidden})
    assert (result.status, [failure["runtime_error"] for failure in result.failures]) == (1, [100])
    assert "CUDA_VISIBLE_DEVICES hides" in result.warnings


@pytest.mark.parametrize("devices", [1, 2])
def test_a_launch_into_another_gpus_stream_gets_a_warning(play, program, devices):
    result = play(program, "foreign-stream", options=["--devices", str(devices)])
    assert (result.status, "a stream of another GPU" in result.warnings) == (0, devices == 2)
