"""Pasted errors, in the shapes that libraries print them."""

import shlex
import textwrap

import pytest
from conftest import DATA, ROOT

RESOURCES = "too many resources requested for launch"
NO_IMAGE = "no kernel image is available for execution on the device"
BAD_SIZE = "invalid configuration argument"
TRITON = "OutOfResources: out of resource: shared memory, Required: 122880, Hardware limit: 101376."
SMI = """| NVIDIA-SMI 535.10.01    Driver Version: 535.10.01   CUDA Version: 12.2     |
|   0  NVIDIA GeForce RTX 3060 ...  WDDM  | 00000000:01:00.0 Off |   N/A |
| N/A   41C    P4     9W /  80W |
"""
TORCH = """NVIDIA GeForce RTX 5080 with CUDA capability sm_120 is not compatible with the current PyTorch installation.
The current PyTorch install supports CUDA capabilities sm_60 sm_70 sm_75 sm_80 sm_86 sm_90.
"""
WHOLE = f"""ptxas info    : Compiling entry function '_Z4blurPfi' for 'sm_75'
ptxas info    : Used 72 registers, 364 bytes cmem[0]
Device 0: "Tesla T4"
grid=(8,1,1),  block=(1024,1,1)
RuntimeError: the filter could not be applied to the image: CUDA error: {RESOURCES}
"""

FIRST_CAUSES = {
    "registers": [
        f"RuntimeError: cuda runtime error (7) : {RESOURCES} at /src/blur.cu:40",
        f"THCudaCheck FAIL file=/src/blur.cu line=40 error=7 : {RESOURCES}",
        f"pycuda._driver.LaunchError: cuLaunchKernel failed: {RESOURCES}",
        "pycuda._driver.LaunchError: cuLaunchGrid failed: launch out of resources",
        f"ERROR: CUDA error: {RESOURCES} (code #701, ERROR_LAUNCH_OUT_OF_RESOURCES)",
        f"cudaGetLastError() error( cudaErrorLaunchOutOfResources): {RESOURCES} /src/blur.hpp:40",
        f"Program hit cudaErrorLaunchOutOfResources (error 701) due to “{RESOURCES}” on CUDA API call",
        "triton.runtime.errors.OutOfResources: out of resource: threads, Required: 512, Hardware limit: 384.",
        "Number of threads per block exceeds kernel limit (1024 > 640).",
        "TVMError: CUDALaunch Error: CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES\n grid=(8,1,1),  block=(1024,1,1)",
        "CUDA error 7 at blur.cu:40",
        "701",
    ],
    "grid-size": [
        f"CUDA error 9 at /src/blur.cu:40: {BAD_SIZE}",
        "CUDA error 9 at blur.cu:40",
        "blur_rows: CUDA ERROR: Invalid configuration",
        "warning: Cuda API error detected: cudaLaunchKernel returned (0x9)",
        "RuntimeError: Triton Error [CUDA]: invalid argument",
        "numba: Call to cuLaunchKernel results in CUDA_ERROR_INVALID_VALUE\ngrid=(1,70000,1), block=(32,1,1)",
    ],
    "block-size": [
        "pycuda._driver.LogicError: cuLaunchKernel failed: invalid argument",
        "numba.cuda.cudadrv.driver.CudaAPIError: Call to cuLaunchKernel results in CUDA_ERROR_INVALID_VALUE",
        "CUDADriverError: CUDA_ERROR_INVALID_VALUE: invalid argument",
        "cudaGraphAddKernelNode(...) failed: invalid argument",
        f"Grid [120x1x1] | Block [2048x1x1]\n{BAD_SIZE}",
    ],
    "shared-memory": [
        "CUDA error: invalid argument\n  current device: 0, in function blur_rows at /src/blur.cu:40",
        "RuntimeError: CUDA: Error- invalid value",
        "Got cutlass error: Error Internal at: 40",
        "triton.code_gen.OutOfResources: out of resource: shared memoryRequired: 73728Hardware limit: 49152",
        TRITON,
        "it stops with Required: 81920, Hardware limit: 65536",
        "RuntimeError: Failed to set maximum shared memory size (requested 120832 bytes), try lowering tile_size.",
        (
            "Error: kernel 'blur_rows' launch shared memory exceeds current GPU\n"
            "arch sm_86 allowed. Allocated: 122880 bytes. Max: 101376 bytes."
        ),
        (
            'ERROR: CUDA RT call "cudaFuncSetAttribute(&blur_rows<8>, cudaFuncAttributeMaxDynamicSharedMemorySize, '
            '110592)" in line 40 of file blur.cu failed with invalid argument (1).'
        ),
        "XlaRuntimeError: Shared memory requested exceeds device resources",
    ],
    "no-image": [
        f"Error {NO_IMAGE} at line 40 in file D:\\src\\blur.cu",
        "cudaCheckError() failed : invalid device function",
        "Error: invalid device function 8",
        "blur.cu:40] Check failed. Error == cudaSuccess (8 vs.0) invalid device function",
        "CUDA_ERROR_INVALID_IMAGE: device kernel image is invalid",
        TORCH,
    ],
    "ptx-version": [
        "numba.cuda.cudadrv.driver.LinkerError: [222] Call to cuLinkAddData results in UNKNOWN_CUDA_ERROR",
        "CUDA error 218 at blur.cu:40",
    ],
    "driver-version": ["CUDA error: 35 (0x23) cudaErrorInsufficientDriver : CUDA driver version is insufficient"],
    "cluster": ["CUDA_ERROR_INVALID_CLUSTER_SIZE: a kernel launch error has occurred due to cluster misconfiguration"],
    "cooperative": ["CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"],
}


@pytest.fixture
def explain(launchcheck):
    return lambda text, *options, **more: launchcheck.json("explain", *options, input=text, **more)


def test_each_shape_gets_its_first_cause(explain):
    expected = {text: rule for rule, texts in FIRST_CAUSES.items() for text in texts}
    assert {text: explain(text)["causes"][0]["rule"] for text in expected} == expected


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("RuntimeError: CUDA error: an illegal memory access was encountered", "compute-sanitizer"),
        ("CUDA error 77 at blur.cu:40", "compute-sanitizer"),
        ("CUDA error: device-side assert triggered", "compute-sanitizer"),
        ("cudaMemcpy(out, in, n, kind) failed: invalid argument", "compute-sanitizer"),
        ("the launch timed out and was terminated", "Nsight Systems"),
        ("cudaMalloc failed: out of memory", "nvidia-smi"),
    ],
)
def test_what_is_no_launch_failure_is_called_that(explain, text, tool):
    first = explain(text, status=0)["causes"][0]
    assert first["rule"] == ("device-memory" if "out of memory" in text else "other")
    assert "not a launch failure" in first["message"]
    assert tool in first["message"]


@pytest.mark.parametrize("text", ["", SMI, "OSError: [Errno 22] Invalid argument: 'gpu.txt'", "make: [a.cu.o] Error 1"])
def test_text_with_no_cuda_error_is_refused(launchcheck, text):
    assert "holds no CUDA error" in launchcheck("explain", input=text, status=2).stderr


def test_a_paste_gives_the_same_verdict_however_it_was_saved(explain):
    clean = explain(WHOLE, status=1)
    assert (clean["verdicts"][0]["max_block"], clean["causes"][0]["certain"], clean["command"]) == (896, True, None)
    lines = WHOLE.splitlines()
    for saved in (
        WHOLE.replace("\n", "\r\n").encode("utf-16"),
        "".join(f"2025-03-01T10:20:30.123Z \x1b[31m{line}\x1b[0m\n" for line in lines),
        WHOLE.replace('"Tesla T4"', "“Tesla T4”"),
        "\n".join(line[at : at + 80] for line in lines for at in range(0, len(line), 80)),
        "\n".join(lines[:-1] + textwrap.wrap(lines[-1], 30)),
    ):
        assert explain(saved, status=1) == clean


def test_options_add_what_the_paste_lacks(launchcheck):
    words = RESOURCES.split()
    guess = launchcheck.json("explain", *words, "--gpu", "T4", "--block", "32x32", status=0)
    assert (guess["causes"][0]["certain"], guess["verdicts"]) == (False, [])
    assert any("fits up to 64 registers" in note for note in guess["notes"])
    assert guess["command"] == "launchcheck run -- YOUR_PROGRAM"
    launchcheck("explain", *words, "--gpu", "T4", "--block", "32x32", "--regs", "72", status=1)
    assert "do not explain" in launchcheck("explain", *words, "--gpu", "T4", "--block", "64", "--regs", "72").stdout


def test_the_cuda_field_of_nvidia_smi_is_no_toolkit(explain):
    document = explain(SMI + NO_IMAGE, status=0)
    gpu = document["picked_up"].pop("gpus")
    assert document["picked_up"] == {"driver": "535.10.01", "driver_supports_cuda": "12.2"}
    assert shlex.split(document["command"])[3:] == ["--driver", "535.10.01", "--gpu", *gpu]
    assert "RTX 3060" in gpu[0]
    too_new = explain(SMI + "Cuda compilation tools, release 13.0, V13.0.48\ncudaErrorInsufficientDriver", status=1)
    assert too_new["verdicts"][0]["runtime_error"] == 35


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("CUDA : ARCHS = 610,750 | USE_GRAPHS = 1 |", "sm_61 compute_61 sm_75 compute_75"),
        ("flags: -gencode;arch=compute_60,code=sm_60;-gencode;arch=compute_70,code=sm_70", "sm_60 sm_70"),
        ("--generate-code=arch=compute_80,code=[compute_80,sm_80]", "sm_80 compute_80"),
        ("compute_35,sm_35;compute_50,compute_50", "sm_35 compute_50"),
        ('TORCH_CUDA_ARCH_LIST="7.5;9.0a;12.0+PTX"', "sm_75 sm_90a sm_120 compute_120"),
    ],
)
def test_architecture_lists(explain, line, targets):
    assert explain(f"{line}\n{NO_IMAGE}")["picked_up"]["compiled_for"].split() == targets.split()


def test_numbers_in_the_message_give_a_verdict(explain):
    assert explain(TORCH, status=1)["verdicts"][0]["runtime_error"] == 209
    assert explain(SMI + TRITON, status=1)["verdicts"][0]["launches"] is False
    assert explain(TRITON, status=1)["command"] == "launchcheck check --gpu all --dynamic-smem 122880 --opt-in max"


def test_versions_decide_with_no_gpu_named(explain):
    versions = "Driver Version: 470.82.01\nCUDA Driver Version: 11040\nCuda compilation tools, release 12.6\n"
    assert "up to CUDA 11.4" in explain(versions + "CUDA error 222", status=1)["causes"][0]["message"]
    assert explain(versions + "CUDA error 35", status=1)["verdicts"][0]["runtime_error"] == 35


def test_numbers_reorder_the_causes(explain):
    assert explain("CUDA error 9, block=(2048,1,1)", status=1)["verdicts"][0]["runtime_error"] == 9
    good_sizes = "CUDA_ERROR_INVALID_VALUE\ngrid=(8,1,1), block=(64,1,1)"
    assert explain(good_sizes, status=0)["causes"][0]["rule"] == "shared-memory"


def test_two_block_sizes_are_not_guessed_between(explain):
    document = explain(f"block=(2048,1,1)\nblock=(64,1,1)\n{BAD_SIZE}", status=0)
    assert "several values for block" in document["notes"][0]


def test_the_five_threads(explain):
    sobel = (DATA / "logs" / "thread_004_after.log").read_text()
    for text, rule in (
        (f"My GT 285 runs blocks of 32x32 into {BAD_SIZE}", "block-size"),
        (f"On a GT 580, with block size 32x32, the unrolled kernel gives {RESOURCES}", "registers"),
        ("Wrong sums on a GeForce 9400 GT with 512 threads per block; it uses 17 registers", "registers"),
        ("A 2x2x2 grid on a Tesla C2050 never has z = 1. CUDA Toolkit 3.2, nvcc -arch sm_20", "grid-size"),
        ("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES on a Tesla D870, yet not on a GeForce 9800 GX2", "registers"),
        (sobel + "\nOnly zeros on a GeForce 9500M GS, with dim3 block(32, 16)", "registers"),
    ):
        assert explain(text)["causes"][0]["rule"] == rule, text
    assert explain("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES")["causes"][1]["rule"] == "parameters"


def test_a_rule_is_explained_in_the_words_of_the_manual(launchcheck):
    for section in (ROOT / "docs" / "rules.md").read_text().split("\n## ")[1:]:
        assert launchcheck("explain", section.split()[0], status=0).stdout.strip() == section.strip()
    assert "the rules are grid-size" in launchcheck("explain", "regsters", status=2).stderr
