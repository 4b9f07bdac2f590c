"""Memory in a dry run: the bytes really move, and the GPU's size is the limit."""

import pytest
from conftest import DATA

SOURCE = DATA / "dry" / "memory.cu"


@pytest.fixture
def program(build_once):
    return build_once("dry_memory", "-arch=sm_75", SOURCE)


def printed(launchcheck, gpu, *command, status=2):  # the program launches nothing
    return launchcheck("run", "--dry", "--gpu", gpu, "--", *command, status=status).stdout


@pytest.mark.parametrize("gpu", ["T4", "H100 80GB HBM3"])
def test_memory_calls_do_what_cuda_does(launchcheck, program, gpu):
    assert printed(launchcheck, gpu, program) == ""


def test_initial_values_come_from_ptx_where_there_is_no_cubin(launchcheck, build_once):
    assert printed(launchcheck, "T4", build_once("dry_memory_ptx", "-arch=compute_75", SOURCE)) == ""


@pytest.mark.parametrize(("gpu", "expected", "status"), [("H100 80GB HBM3", 0, 2), ("T4", 2, 1)])
def test_70_gb_cost_nothing_and_fit_only_a_gpu_that_has_them(launchcheck, program, gpu, expected, status):
    error, peak_megabytes = map(int, printed(launchcheck, gpu, program, 70, status=status).split())
    assert error == expected
    assert peak_megabytes < 200
