"""Each example, patched by `fit`, launches and computes what it does with a block that fitted."""

import shutil

import pytest
from conftest import ROOT, tool
from watching import SOURCES, execute


@pytest.mark.parametrize(
    ("example", "flags", "block", "smaller", "fails_on"),
    [
        ("unrolled_loop", ["-DUNROLL", "-DTABLE=patterns"], "32x32", "-DSIDE=16", "RTX 4090"),
        ("one_more_store", ["-DSTORE_MASK", "-DTABLE=waves"], "1024", "-DBLOCK=256", "RTX 4090"),
        ("removed_if", ["-DNO_BOUNDS_TEST"], "32x32", "-DSIDE=16", "RTX 2080"),
    ],
)
def test_a_patched_example_gives_the_same_results(
    launchcheck, nvcc, tmp_path, example, flags, block, smaller, fails_on
):
    source = shutil.copy(ROOT / "examples" / f"{example}.cu", tmp_path)
    question = [source, f"--flags={flags[0]}", "--block", block]

    def output(*more):
        program = tmp_path / "app"
        nvcc("-arch=native", *flags, *more, f'-DEXAMPLE="{source}"', SOURCES / "example_checksums.cu", "-o", program)
        return execute(program).stdout

    expected = output(smaller)
    assert expected.startswith("error 0\nchecksum ")
    fits_here = launchcheck("check", *question).returncode == 0
    assert (output() == expected) == fits_here

    # Where this GPU has room for the example, the patch is the one for a GPU that has not.
    gpu = ["--gpu", fails_on] if fits_here else []
    print(launchcheck("fit", *question, *gpu, "--patch", tmp_path / "fit.patch", status=0).stdout)
    tool("git")("apply", "fit.patch", cwd=tmp_path)
    assert output() == expected
