"""Dry runs of programs that use the driver API or NVML."""

import sys

import pytest
from conftest import PROGRAM, rules, tool
from dry_runs import HOPPER, PROGRAMS, TURING, library

pytest_plugins = ["dry_runs"]

SOURCE = PROGRAMS / "module.cu"


@pytest.fixture
def program(build_once):
    driver = PROGRAM.parents[1] / "lib" / "launchcheck" / "driver.so"  # not every toolkit has a stub to link with
    include = library("nvrtc").parents[1] / "include"
    return build_once("dry_driver", TURING, HOPPER, f"-I{include}", PROGRAMS / "driver.cu", f"-Xlinker={driver}")


@pytest.fixture
def module(build_once):
    return lambda kind: build_once(f"module.{kind}", f"-{kind}", "-arch=sm_75", SOURCE)


def assert_second_launch_fails(result):
    assert (result.stdout, result.warnings, result.status) == ("", "", 1)
    (failure,) = result.failures
    assert (failure["kernel"], rules(failure), failure["driver_error"]) == ("scale", ["launch-bounds"], 1)
    assert (result.report["launches"], result.report["failed_launches"]) == (2, 1)


@pytest.mark.parametrize("step", ["file", "memory", "library"])
@pytest.mark.parametrize("kind", ["cubin", "ptx", "fatbin"])
def test_launches_of_loaded_code_are_checked(play, program, module, step, kind):
    assert_second_launch_fails(play(program, step, module(kind)))


def test_launches_of_code_that_is_linked_from_several_parts_are_checked(play, program, module):
    assert_second_launch_fails(play(program, "linker", module("ptx")))


def test_without_a_linker_the_part_that_has_the_kernel_is_judged(play, program, module, without_ptxas):
    run = play(program, "linker", module("ptx"), env=without_ptxas)
    assert "no nvlink was found" in run.warnings
    assert [rules(failure) for failure in run.failures] == [["launch-bounds"]]


@pytest.mark.parametrize("step", ["nvrtc-cubin", "nvrtc-ptx"])
def test_launches_of_what_nvrtc_compiled_are_checked(play, program, step):
    assert_second_launch_fails(play(program, step, SOURCE, library("nvrtc")))


@pytest.mark.parametrize(("gpu", "refusal"), [("T4", "need compute capability 9.0"), ("H100 SXM", "1 to 256 elements")])
def test_contexts_copies_tensor_maps_and_graphs(play, program, module, gpu, refusal):
    result = play(program, "rest", module("ptx"), gpus=[gpu])
    assert (result.stdout, result.status, result.report["launches"]) == ("", 0, 1)
    (warning,) = result.report["warnings"]
    assert warning.startswith("`cuTensorMapEncodeTiled`") and warning.endswith(refusal)


def test_the_runtime_can_use_memory_that_the_driver_mapped(play, program):
    result = play(program, "mapped")
    assert (result.stdout, [rules(failure) for failure in result.failures]) == ("", [["block-size"]])


def test_a_module_for_another_gpu_does_not_load(play, program, module):
    result = play(program, "file", module("cubin"), gpus=["H100 SXM"])
    (failure,) = result.failures
    assert (result.stdout, result.status, rules(failure)) == ("error 209\n", 1, ["no-image"])
    assert "sm_75" in str(failure["findings"][0])


def test_a_file_that_is_no_module_does_not_load(play, program, tmp_path):
    (tmp_path / "notes.txt").write_text("no code")
    result = play(program, "file", "notes.txt")
    (failure,) = result.failures
    assert (result.stdout, result.status, rules(failure)) == ("error 200\n", 1, ["no-image"])
    assert "notes.txt" in failure["findings"][0]["message"]


def test_nvml_shows_the_emulated_gpus(play):
    script = """if True:
        from ctypes import *
        nvml, count, device, name = CDLL("libnvidia-ml.so.1"), c_uint(), c_void_p(), create_string_buffer(96)
        memory = (c_uint64 * 3)()
        assert not any([nvml.nvmlInit_v2(), nvml.nvmlDeviceGetCount_v2(byref(count)),
                        nvml.nvmlDeviceGetHandleByIndex_v2(1, byref(device)), nvml.nvmlDeviceGetName(device, name, 96),
                        nvml.nvmlDeviceGetMemoryInfo(device, memory)])
        print(count.value, name.value.decode(), memory[0] >> 30, nvml.nvmlDeviceGetHandleByIndex_v2(2, byref(device)))
    """
    result = play(sys.executable, "-c", script, gpus=["RTX 4090"], options=["--devices", "2"])
    assert result.stdout.endswith("RTX 4090 23 2\n")
    assert result.stdout.startswith("2 ")


def test_a_stripped_runtime_in_a_library_never_passes(play, plugin, tmp_path):
    tool("strip")(plugin, "-o", tmp_path / "stripped.so")
    script = "import ctypes; ctypes.CDLL('./stripped.so').launch(32)"
    result = play(sys.executable, "-c", script, text=True)
    assert result.status == 2
    assert "stripped.so holds a static CUDA runtime whose symbols are stripped" in result.stderr
