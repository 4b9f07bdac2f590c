"""Dry runs of programs that call cuBLAS and NVIDIA's other libraries."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import rules, tool
from dry_runs import PROGRAMS, TURING, library

pytest_plugins = ["dry_runs"]

ALL = ["cublas", "cublasLt", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl"]


def scenario(name, *libraries):
    files = [each if isinstance(each, Path) else library(each) for each in libraries]
    return [sys.executable, PROGRAMS / "libraries.py", name, *files]


def test_a_dry_run_gets_past_cublas(play, build_once):
    blas = library("cublas")
    flags = [f"-I{blas.parents[1] / 'include'}", f"-Xlinker={blas},-rpath,{blas.parent}"]
    result = play(build_once("dry_blas", TURING, PROGRAMS / "blas.cu", *flags))
    (failure,) = result.failures
    assert (failure["kernel"], rules(failure)) == ("activate(float*)", ["block-size"])
    assert (result.status, result.report["exit_status"], result.warnings) == (1, 0, "")
    assert result.report["runs"][0]["unseen_libraries"] == ["cuBLAS"]
    assert any("kernels of cuBLAS were not seen" in note for note in result.report["notes"])


def test_later_arguments_and_returned_numbers(play, build_once):
    files = [library("cublas"), library("curand")]
    flags = [f"-I{files[0].parents[1] / 'include'}", *(f"-Xlinker={file},-rpath,{file.parent}" for file in files)]
    result = play(build_once("dry_convention", TURING, PROGRAMS / "calling_convention.cu", *flags))
    assert (result.stdout, result.report["exit_status"], result.warnings) == ("", 0, "")


@pytest.mark.parametrize(
    ("name", "libraries", "unseen"),
    [
        ("blas", ["cublas"], ["cuBLAS"]),
        ("dnn", ["cudnn"], ["cuDNN"]),
        ("fft_and_sparse", ["cufft", "cusparse"], ["cuFFT", "cuSPARSE"]),
        ("solver", ["cusolver"], ["cuSOLVER"]),
        ("three_ranks", ["nccl"], ["NCCL"]),
    ],
)
def test_a_program_is_told_what_it_expects(play, name, libraries, unseen):
    result = play(*scenario(name, "cudart", *libraries), options=["--launches-only", "--devices", "3"])
    assert (result.stderr, result.status, result.warnings) == ("", 0, "")
    assert result.report["runs"][0]["unseen_libraries"] == unseen


def test_a_run_with_only_library_calls_says_so(play):
    result = play(*scenario("blas", "cudart", "cublas"), text=True)
    assert "no launch was made outside cuBLAS" in result.stderr
    assert "checked nothing" not in result.stderr


def test_every_size_query_in_the_headers_gives_0_for_no_data_and_writes_nothing_else(play):
    result = play(*scenario("size_queries", "cudnn", "cufft", "cusolver", "cusparse"))
    assert (result.stderr, result.warnings) == ("", "")
    assert result.stdout.split() == ["12", "17", "176", "93"]  # all that CUDA 13.0 and cuDNN 9 declare


def test_outputs_never_read_as_stale_bytes_and_inputs_keep_their_data(play):
    result = play(*scenario("outputs_are_forgotten_and_inputs_kept", "cudart", "cublas", "cusolver"))
    assert (result.stderr, result.warnings) == ("", "")
    assert int(result.stdout) > 300


def test_host_generators_give_their_real_numbers(play):
    alone = subprocess.run(scenario("random_numbers", "curand"), capture_output=True, text=True, check=True)
    result = play(*scenario("random_numbers", "curand"))
    assert (result.stdout, result.report["runs"][0]["unseen_libraries"]) == (alone.stdout, [])
    result = play(*scenario("random_numbers", "curand", "cudart"))
    assert (result.stderr, result.report["runs"][0]["unseen_libraries"]) == ("", ["cuRAND"])


def test_the_libraries_support_todays_gpus(play):
    gpus = ["T4", "A100", "RTX 4090", "H100", "B200", "RTX 5090"]
    result = play(*scenario("statuses_of_starting", *ALL), gpus=gpus)
    assert (result.status, result.report["verdicts"]) == (2, [])
    assert (result.report["exit_status"], result.warnings) == (0, "")
    assert result.stdout.split() == ["0"] * len(ALL) * len(gpus)


@pytest.mark.parametrize(
    ("gpu", "options", "rule", "statuses", "cure"),
    [
        ("V100", [], "no-image", "8 3007 204", "a release of the library that has code for sm_70"),
        ("V100", ["--keep-going"], "no-image", "0 0 0", "CUDA 12.9 or earlier"),
        ("T4", ["--driver", "550.54"], "driver-version", "1 1001 203", "install driver 580"),
    ],
)
def test_a_gpu_or_driver_that_a_library_does_not_support_fails(play, gpu, options, rule, statuses, cure):
    result = play(*scenario("statuses_of_starting", "cublas", "cudnn", "curand"), gpus=[gpu], options=options)
    assert (result.status, result.stdout.split()) == (1, statuses.split())
    assert [each["kernel"] for each in result.failures] == ["cublasCreate_v2", "cudnnCreate", "curandCreateGenerator"]
    for failure in result.failures:
        assert rules(failure)[0] == rule
        assert cure in failure["findings"][0]["fixes"][0]["message"]


def test_a_later_release_needs_no_change(play, tmp_path):
    for folder in ("lib", "include"):
        (tmp_path / folder).mkdir()
    (tmp_path / "include" / "cusolverDn.h").write_text(
        "int cusolverDnXnew_bufferSize(void* handle, /* (a, b) */ double tolerance, size_t *bytes, int* lwork);"
    )
    names = ("Xnew_bufferSize", "Xnew", "Xhidden_bufferSize")
    source = "".join(f"int cusolverDn{name}() {{ return 99; }}" for name in names)
    later = tmp_path / "lib" / "libcusolver.so.99"
    tool("cc")("-shared", "-fPIC", "-xc", "-", "-o", later, input=source)
    result = play(*scenario("later_release", "cudart", later))
    assert result.stdout == "0 0 0 9\n"
    assert "does not emulate cusolverDnXhidden_bufferSize" in result.warnings
    assert "whether cuSOLVER supports this GPU is not known" in result.warnings


def test_a_linked_copy_is_taken_over_and_the_programs_own_functions_are_not(play, tmp_path):
    (tmp_path / "copy.c").write_text(
        "int cublasCreate_v2() { return 1; } int cublasSscal_v2(void* handle, int n) { return 2 * n; }"
    )
    (tmp_path / "app.c").write_text("""
        int cublasCreate_v2(void**), cublasSscal_v2(void*, int, float*, float*, int);
        int cublasHelperOfMine() { return 4; }
        int cudnnConvolutionForward() { return 8; }
        int main() {
          void* handle;
          const int status = cublasCreate_v2(&handle);
          return status + cublasSscal_v2(handle, 1, 0, 0, 1) + cublasHelperOfMine() + cudnnConvolutionForward();
        }
    """)
    tool("cc")("app.c", "copy.c", "-o", "app", cwd=tmp_path)
    result = play(tmp_path / "app")
    assert (result.status, result.report["runs"][0]["unseen_libraries"]) == (4 + 8, ["cuBLAS"])
