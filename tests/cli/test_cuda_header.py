"""<launchcheck/cuda.hpp> in a program that nvcc builds, with a dry run for its GPU. tests/gpu has it on a real one."""

import os
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT, tool
from doubles import line_of
from header_sweep import check_sweep

SOURCE = ROOT / "tests" / "gpu" / "programs" / "header.cu"
INCLUDE = PROGRAM.parents[1] / "include"
FLAGS = ["-std=c++20", "-I", INCLUDE, "-DLAUNCHCHECK_RULES_ELSEWHERE"]


@pytest.fixture(scope="session")
def rules(build_once):
    return build_once(
        "rules.o", *FLAGS, "-DLAUNCHCHECK_RULES_HERE", "-x", "c++", "-c", INCLUDE / "launchcheck/cuda.hpp"
    )


@pytest.fixture(scope="session")
def program(build_once, rules):
    warnings = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
    targets = ["-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_90,code=sm_90"]
    return build_once("header", *FLAGS, *warnings, *targets, "-g", SOURCE, rules)


@pytest.fixture
def play(launchcheck, program, tmp_path):
    return lambda gpu, scenario, status=None: launchcheck(
        "run", "--dry", "--gpu", gpu, "--output", tmp_path / "report", "--", program, scenario, status=status
    )


@pytest.mark.parametrize("gpu", ["H200", "T4"])
def test_the_header_tells_from_the_runtime_what_the_binary_shows(play, gpu):
    check_sweep(play(gpu, "sweep").stdout)


def test_a_failure_is_reported_at_the_callers_line(play, tmp_path):
    result = play("H200", "report")
    place = f"header.cu:{line_of(SOURCE, '// report')}"
    assert result.stdout == "error 701\n"
    assert result.stderr.startswith("error[registers]: a block of 1024 threads needs ")
    assert "`hungry` on " in result.stderr
    assert place in result.stderr
    assert "add `__launch_bounds__(1024)`" in result.stderr
    assert place in (tmp_path / "report").read_text()


@pytest.mark.parametrize(
    ("scenario", "output", "status"),
    [
        ("waiting", "fits 1, error 701\n", 1),
        ("capture", "fails 1, error 0\n", 0),
        ("threads", "registers\n" * 8, 2),  # it only asks, and launches nothing
    ],
)
def test_asking_disturbs_nothing(play, scenario, output, status):
    assert play("H200", scenario, status).stdout == output


def test_a_gpu_without_code_gets_the_flags_to_build_with(play):
    output = play("RTX 4090", "ask").stdout
    assert output.startswith("error[no-image]: there is no code that runs on sm_89")
    assert "-gencode arch=compute_89,code=sm_89" in output
    assert output.endswith("left over 0\n")


def test_cpp17_finds_the_rules_wherever_they_are_and_never_guesses(launchcheck, nvcc, rules, tmp_path):
    prefix = tmp_path / "prefix"
    shutil.copytree(INCLUDE, prefix / "include")
    (library,) = (INCLUDE.parent / "lib").glob("liblaunchcheck.so.*")
    flags = ["-std=c++17", "-arch=sm_80", "-Werror=all-warnings", "-I", prefix / "include"]
    source = ROOT / "tests/data/light_header.cu"
    # The other ABI of std::string shows that no C++ type crosses to the library.
    nvcc(*flags, "-D_GLIBCXX_USE_CXX11_ABI=0", "-c", source, "-o", tmp_path / "light.o")

    def link(name, *inputs):
        nvcc(*flags, *inputs, "-o", tmp_path / name)
        return tmp_path / name

    def output(program, *setting):
        dry = ["run", "--dry", "--gpu", "A100", "--output", tmp_path / "report"]
        return launchcheck(*dry, "--", "env", *setting, program).stdout

    alone = link("alone", tmp_path / "light.o")
    plain = output(alone)
    assert plain.startswith("unknown fails fails fails unknown\nerror: CUDA gives error 1, ")
    assert "allows 1024 threads and 49152 bytes" in plain

    full = output(link("with_rules", source, rules))
    assert full.startswith("fits fails fails fails fails\nerror[shared-memory]: ")
    assert "shared-memory error opt_in=65536 safe" in full
    with_library = f"-Xlinker=--no-as-needed,{library},-rpath,{library.parent}"
    assert output(link("with_library", tmp_path / "light.o", with_library)) == full
    assert output(alone, f"LD_LIBRARY_PATH={library.parent}") == full
    for place in ["lib", "libexec/launchcheck"]:
        (prefix / place).mkdir(parents=True)
        (prefix / place / library.name).symlink_to(library)
        assert output(alone) == full
        (prefix / place / library.name).unlink()


def test_the_lightest_header_stands_alone_and_needs_no_slow_one(launchcheck, nvcc, tmp_path):
    (tmp_path / "k.cu").write_text(
        "#include <launchcheck/try_launch.hpp>\n__global__ void nothing() {}\n"
        "int main() { return launchcheck::try_launch(nothing, {1, 1025}) == cudaSuccess; }\n"
    )
    nvcc("-arch=sm_80", "-I", INCLUDE, "-MD", "-MF", tmp_path / "k.d", tmp_path / "k.cu", "-o", tmp_path / "k")
    assert not {"string", "vector", "map", "memory"} & {
        path.split("/")[-1] for path in (tmp_path / "k.d").read_text().split()
    }
    result = launchcheck("run", "--dry", "--gpu", "A100", "--output", tmp_path / "report", "--", tmp_path / "k")
    assert result.stderr.startswith("error[block-size]: ")


@pytest.mark.parametrize(
    ("standard", "line", "complaint"),
    [
        ("c++14", "", "needs C++17"),
        ("c++17", "static_assert(launchcheck::fits(75, {32}));", "needs C++20"),
        ("c++20", "static_assert(launchcheck::fits(75, {.block = 1024, .regs = 65}));", "static assertion failed"),
        ("c++20", "static_assert(!launchcheck::fits(750, {.block = 32}));", "write 86 for sm_86"),
    ],
)
def test_a_wrong_claim_does_not_compile(nvcc, standard, line, complaint):
    cuda = os.environ.get("LAUNCHCHECK_CUDA_INCLUDE", nvcc.path.resolve().parents[1] / "include")
    command = [tool("c++").path, *FLAGS, f"-std={standard}", "-isystem", cuda, "-fsyntax-only", "-x", "c++", "-"]
    source = f"#include <launchcheck/cuda.hpp>\n{line}\n"
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert complaint in result.stderr
