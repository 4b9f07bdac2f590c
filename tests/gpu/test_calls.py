"""The GPU still gives what the recordings hold."""

import pytest
from conftest import DATA, PROGRAM
from recorded_calls import differences, groups_in
from watching import built, execute

REFUSALS = DATA / "hopper" / "refusals.cu"


@pytest.mark.parametrize("api", ["runtime", "driver"])
@pytest.mark.parametrize("group", ["start", "streams"])
def test_calls_give_the_recorded_codes(group, api):
    """The whole recording takes minutes, as each crash starts CUDA again."""
    recorded = groups_in((DATA / "hopper" / "calls.txt").read_text())
    ((heading, printed),) = groups_in(execute(built("calls"), group, *["driver"] * (api == "driver")).stdout).items()
    assert differences(recorded[heading], printed) == []


@pytest.mark.parametrize(
    ("case", "text"),
    [
        ("capture_malloc_host", "cudaMallocHost(&p, 64)"),
        ("capture_free", "return cudaFree(d)"),
        ("capture_memset", "cudaMemset(d, 0, 4)"),
        ("capture_device_sync", "return cudaDeviceSynchronize()"),
        ("capture_cublas_create", "return cublasCreate(&h)"),
        ("capture_bad_launch", "<<<1, 2048, 0, s>>>"),
    ],
)
def test_a_launch_into_a_broken_capture_names_the_call_that_broke_it(case, text):
    (line,) = [number for number, each in enumerate(REFUSALS.read_text().splitlines(), 1) if text in each]
    result = execute(PROGRAM, "run", "--", built("refusals"), case)
    assert result.stdout in REFUSALS.with_suffix(".txt").read_text()
    assert f"refusals.cu:{line} gave error" in result.stderr
    assert ("no-image" in result.stderr, result.returncode) == (False, 1)
