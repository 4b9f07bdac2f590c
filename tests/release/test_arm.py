"""The AArch64 build under qemu-user, with NVIDIA's own libraries for Arm."""

import json
import os
import sys
from pathlib import Path

import pytest
from artefacts import COMPILERS, WHEELS, foreign_packages, launcher, run_command_line_tests, system_root, unpacked
from conftest import DATA, rules, tool
from doubles import SOURCES, UNCHECKED, failures
from package.installed import UNROLLED, finished

pytest_plugins = ["artefacts"]

CXX = COMPILERS / "bin" / "aarch64-conda-linux-gnu-g++"
RUNTIMES = Path(tool(CXX)("-print-file-name=libstdc++.so").stdout.strip()).resolve().parent
# nvcc looks for a cross toolkit, and the headers are the same.
HEADERS = "-I{0},{0}/cccl".format(os.environ["LAUNCHCHECK_CUDA_INCLUDE"])
DRY = DATA / "dry"
DRY_RUN = ("--dry", "--allow-write=/")  # qemu has neither ptrace nor seccomp


def emulated(program):
    qemu = tool("qemu-aarch64-static").path
    # It keeps the name, for the tests that find the program on PATH.
    return launcher(Path(f"{program.parent}-emulated") / program.name, qemu, "-L", system_root("aarch64"), program)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return unpacked("aarch64", tmp_path_factory.mktemp("arm"))


@pytest.fixture(scope="module")
def cuda():
    packages = ["nvidia-cuda-runtime==13.0.96", "nvidia-cublas==13.0.2.14", "nvidia-curand==10.4.0.35"]
    return foreign_packages("aarch64", "cuda", *packages) / "nvidia" / "cu13"


@pytest.fixture
def build(nvcc, cuda, tmp_path):
    def built(*arguments, runtime="libcudart_static.a", libraries=()):
        nvcc("-c", "-ccbin", CXX, HEADERS, f"-I{cuda}/include", *arguments, "-o", tmp_path / "program.o")
        files = [cuda / "lib" / name for name in (runtime, *libraries)]
        link = [f"-Wl,--disable-new-dtags,-rpath,{cuda}/lib:{RUNTIMES}", "-ldl", "-lrt", "-pthread"]
        tool(CXX)(tmp_path / "program.o", *files, *link, "-o", tmp_path / "program")
        return emulated(tmp_path / "program")

    return built


@pytest.fixture
def run(prefix, tmp_path):
    def watch(*arguments, **options):
        report = tmp_path / "report.json"
        result = finished(emulated(prefix / "bin/launchcheck"), "run", "--output", report, *arguments, **options)
        assert result.returncode in (0, 1, 2), result.stderr  # 2 for a program that launches nothing
        return json.loads(report.read_text()) | {"printed": result.stdout}

    return watch


def test_the_command_line_tests(prefix):
    assert run_command_line_tests(emulated(prefix / "bin/launchcheck"), "arm") > 600


@pytest.mark.parametrize("runtime", ["libcudart_static.a", "libcudart.so.13"])
def test_a_dry_run_takes_over_the_runtime(run, build, runtime):
    report = run(*DRY_RUN, "--gpu", "RTX 2080", "--", build(*UNROLLED[1:], runtime=runtime))
    (verdict,) = report["verdicts"]
    assert (rules(verdict), verdict["runtime_error"], report["warnings"]) == (["registers"], 701, [])
    assert Path(verdict["location"]["file"]).name == "unrolled_loop.cu"


def test_the_wheel_holds_the_same(build, tmp_path):
    options = ["--no-index", "--only-binary=:all:", "--platform=manylinux_2_28_aarch64", "--target", tmp_path / "site"]
    tool(sys.executable)("-m", "pip", "install", *options, WHEELS["aarch64"])
    result = finished(
        emulated(tmp_path / "site/bin/launchcheck"), "run", *DRY_RUN, "--gpu", "2080", build(*UNROLLED[1:])
    )
    assert result.returncode == 1 and "error[registers]" in result.stderr


@pytest.mark.parametrize("source", ["memory.cu", "streams.cu"])
def test_programs_that_check_what_they_are_told(run, build, source):
    report = run(*DRY_RUN, "--gpu", "H200", "--", build("-arch=sm_90", DRY / source))
    assert (report["printed"], report["exit_status"], report["failed_launches"]) == ("", 0, 0)


def test_a_dry_run_gets_past_cublas(run, build):
    report = run(*DRY_RUN, "--gpu", "H200", "--", build("-arch=sm_90", DRY / "blas.cu", libraries=["libcublas.so.13"]))
    (failure,) = failures(report)
    assert (failure["kernel"], report["exit_status"], report["warnings"]) == ("activate(float*)", 0, [])
    assert report["runs"][0]["unseen_libraries"] == ["cuBLAS"]


def test_a_library_function_is_told_its_later_arguments_and_can_still_run_itself(run, build):
    program = build("-arch=sm_90", DRY / "calling_convention.cu", libraries=["libcublas.so.13", "libcurand.so.10"])
    report = run(*DRY_RUN, "--gpu", "H200", "--", program)
    assert (report["printed"], report["exit_status"], report["warnings"]) == ("", 0, [])


def test_a_live_run_patches_a_static_runtime(run, nvcc, tmp_path):
    """On the doubles of the driver and the runtime."""
    flags = ["-std=c++20", "-isystem", os.environ["LAUNCHCHECK_CUDA_INCLUDE"], f"-Wl,-rpath,{RUNTIMES}"]
    tool(CXX)(*flags, "-shared", "-fPIC", "-Wl,-Bsymbolic", SOURCES / "driver.cpp", "-o", tmp_path / "libcuda.so.1")
    nvcc("-c", "-g", "-ccbin", CXX, HEADERS, "-arch=sm_90", UNCHECKED, "-o", tmp_path / "program.o")
    link = [f"-Wl,-rpath,{tmp_path}", "-ldl", "-o", tmp_path / "program"]
    tool(CXX)(*flags, tmp_path / "program.o", SOURCES / "runtime.cpp", *link)
    report = run("--", emulated(tmp_path / "program"))
    assert (report["launches"], report["failed_launches"], report["printed"]) == (6, 5, "sync says 0\n")
    assert all("unchecked" in rules(verdict, "warning") for verdict in failures(report))
