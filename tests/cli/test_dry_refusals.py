"""The emulated GPU refuses what a real one refuses, with the same codes, and the report says why."""

import re

import pytest
from conftest import DATA, PROGRAM, ROOT, rules
from doubles import line_of
from dry_runs import HOPPER, PROGRAMS, library
from recorded_calls import differences, groups_in

pytest_plugins = ["dry_runs"]

H100 = "NVIDIA H100 80GB HBM3"
REFUSALS = DATA / "hopper" / "refusals.cu"
CALLS = DATA / "hopper" / "calls.txt"


def linking(*names):
    files = [library(name) for name in names]
    return [f"-I{files[0].parents[1] / 'include'}", *(f"-Xlinker={file},-rpath,{file.parent}" for file in files)]


@pytest.fixture
def refusals(build_once):
    driver = PROGRAM.parents[1] / "lib" / "launchcheck" / "driver.so"
    return build_once("refusals", "-g", "-w", HOPPER, REFUSALS, *linking("cublas"), f"-Xlinker={driver}")


@pytest.fixture
def other_gpus(build_once):
    flags = linking("cublasLt", "curand", "nccl")
    return build_once("other_gpus", "-g", "-std=c++20", HOPPER, PROGRAMS / "other_gpus.cu", *flags)


@pytest.fixture
def calls(build_once):
    source = PROGRAMS / "calls" / "calls.cu"
    return build_once("calls", "-w", "-std=c++20", HOPPER, "-cudart=none", source, *linking("cudart", "cublas"))


def test_every_function_is_called_and_gives_the_codes_that_an_h100_gave(play, calls):
    output = play(calls, gpus=[H100]).stdout
    printed = groups_in(output)
    assert [line for line in output.splitlines() if line.startswith("pass ")] == []
    assert {heading for heading, lines in printed.items() if lines} <= set(groups_in(CALLS.read_text()))
    for heading, recorded in groups_in(CALLS.read_text()).items():
        assert differences(recorded, printed[heading]) == [], heading

    fronts = "".join(path.read_text() for path in (ROOT / "src" / "guest" / "fronts").rglob("*.cpp"))
    emulated = set(re.findall(r'[<{ ]"((?:cu|cuda|nvml)[A-Z]\w+)",', fronts))
    called = set(re.findall(r"^(\w+)\(.*: [0-9x]", output, re.MULTILINE))
    # Forms that CUDA 13.0 has dropped, renamed or not yet got, and functions that return no code.
    absent = "cudaThread|cuda(Bind|Unbind)|cudaGet(Texture|Surface)(Reference|Alignment)|cuda.*_v[23]$|.*_ptsz$"
    absent += "|cuGraphAddNode_v3|cuGraphNodeSetParams_v2|cuLaunchHostFunc_v2|cuGetExportTable"
    absent += "|cudaGetError|nvmlErrorString|cudaCreateChannelDesc"
    assert len(emulated) > 500
    assert sorted(name for name in emulated - called if not re.match(absent, name)) == []


def test_calls_around_a_launch_give_the_codes_that_an_h100_gave(play, refusals):
    assert play(refusals, gpus=[H100]).stdout == REFUSALS.with_suffix(".txt").read_text()


@pytest.mark.parametrize(
    ("case", "text", "cause"),
    [
        ("capture_malloc_host", "cudaMallocHost(&p, 64)", "`cudaMallocHost` at {} gave error 900"),
        ("capture_memset", "cudaMemset(d, 0, 4)", "`cudaMemset` at {} gave error 906"),
        ("capture_cublas_create", "return cublasCreate(&h)", "`cublasCreate_v2` at {} gave error 1"),
        ("capture_bad_launch", "<<<1, 2048, 0, s>>>", "a launch at {} gave error 1"),
    ],
)
def test_a_launch_into_a_broken_capture_names_the_call_that_broke_it(play, refusals, case, text, cause):
    run = play(refusals, case, gpus=[H100])
    failure = run.failures[-1]
    assert (run.status, failure["runtime_error"], rules(failure)) == (1, 901, [])
    assert failure["remark"].startswith(cause.format(f"{REFUSALS}:{line_of(REFUSALS, text)}"))


@pytest.mark.parametrize(
    ("case", "text", "reason"),
    [
        (
            "map_swizzle",
            "cuTensorMapEncodeTiled(",
            "gave error 1: the box's inner side has more bytes than its swizzle",
        ),
        ("gemm_types", "cublasGemmEx(", "gave error 15: cuBLAS has no product for these data types"),
    ],
)
def test_a_refusal_is_explained_at_its_line(play, refusals, case, text, reason):
    assert f"refusals.cu:{line_of(REFUSALS, text)} {reason}" in play(refusals, case, gpus=[H100]).warnings


@pytest.mark.parametrize(
    ("case", "gpu", "printed"),
    [
        ("peer", "A100", "0"),
        ("peer", "RTX 4090", "217"),
        ("peer-twice", "H200", "704"),
        ("peer-off", "H200", "705"),
        ("prefetch", "T4", "0"),
        ("prefetch", "Jetson AGX Orin", "101"),
        ("ranks-0", "T4", "5"),
        ("ranks-1", "T4", "0"),
        ("ranks-5", "T4", "1"),
        ("normals", "T4", "105"),
        ("quasirandom-normals", "T4", "0"),
        ("fp8", "A100", "15"),
        ("fp8", "L4", "0"),
        ("name", "H100 SXM", H100),
        ("name", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB"),
        ("name", "RTX 4090", "NVIDIA GeForce RTX 4090"),
        ("name", "T4", "Tesla T4"),
    ],
)
def test_what_depends_on_the_gpu_or_needs_two(play, other_gpus, case, gpu, printed):
    assert play(other_gpus, case, gpus=[gpu], options=["--devices", "2"]).stdout == printed + "\n"
