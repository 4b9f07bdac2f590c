"""Images are read on all cores, and that must not show in the output."""

import pytest


@pytest.mark.parametrize("form", ["text", "csv", "json"])
def test_a_list_is_the_same_for_any_thread_count(launchcheck, cuda_library, form):
    one, four = (
        launchcheck("list", cuda_library, "--format", form, env={"LAUNCHCHECK_THREADS": threads}, status=0)
        for threads in (1, 4)
    )
    assert "sm_90" in one.stdout
    assert (one.stdout, one.stderr) == (four.stdout, four.stderr)
