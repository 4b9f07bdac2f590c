"""`check` on source judges each launch in it, for one file or a whole project."""

import json
import os
import re

import pytest
from conftest import DATA, PROGRAM, ROOT, rules, tool
from package.installed import finished

SITES = DATA / "source" / "sites.cu"
PLAIN = "__global__ void plain(float* data) { data[threadIdx.x] = 1; }\n"
STAGED = "__global__ void staged(float* data) { extern __shared__ float tile[]; data[0] = tile[threadIdx.x]; }\n"
HUNGRY = """{
  float kept[96];
  for (int i = 0; i < 96; ++i) kept[i] = ((volatile float*)data)[i];
  for (int i = 0; i < 96; ++i) ((volatile float*)data)[i] = kept[95 - i];
}
"""


def write_project(folder, files, flags="-arch=sm_75", compiler="nvcc"):
    entries = []
    for name, text in files.items():
        (folder / name).write_text(text)
        command = "g++" if name.startswith("host") else f"{compiler} {flags}"
        if not name.endswith(".h"):
            entries.append({"directory": str(folder), "file": name, "command": f"{command} -c {name} -o {name}.o"})
    (folder / "compile_commands.json").write_text(json.dumps(entries))


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def outcome(verdict):
    if verdict["launches"] is False:
        return f"error:{rules(verdict)[0]}"
    if verdict["launches"]:
        return "ok"
    if verdict["findings"]:
        return f"warning:{rules(verdict, 'warning')[0]}"
    return "accepted" if verdict.get("accepted") else "unjudged"


def outcomes(report):
    placed = [verdict for verdict in report["verdicts"] if "location" in verdict]
    return sorted((v["location"]["file"], v["location"]["line"], v["arch"], outcome(v)) for v in placed)


@pytest.mark.parametrize("host", ["g++", "clang++"])
def test_each_launch_gets_the_verdict_in_its_comment(launchcheck, host):
    flags = f"--flags=--extended-lambda -ccbin {tool(host).path}"
    report = launchcheck.json("check", SITES.name, "--gpu", "T4", flags, cwd=SITES.parent, status=1)
    expected = {}
    for number, line in enumerate(SITES.read_text().splitlines(), 1):
        if comment := re.search(r"[;}/]  // (.*)", line):
            verdicts, _, inputs = comment[1].partition("?")
            expected[number] = ({*verdicts.split()}, {*inputs.split()})
    found = {site["location"]["line"]: ({"unjudged"}, set()) for site in report["sites"]["not_judged"]}
    for verdict in report["verdicts"]:
        if "location" in verdict:
            verdicts, inputs = found.setdefault(verdict["location"]["line"], (set(), set()))
            verdicts.add(outcome(verdict))
            inputs.update(verdict["depends_on_input"])
    assert found == expected
    assert report["sites"]["count"] == len(expected)


def test_the_text_sums_up_what_depends_on_the_input(launchcheck):
    flags = f"--flags=--extended-lambda -ccbin {tool('g++').path}"
    text = launchcheck("check", SITES.name, "--gpu", "T4", flags, cwd=SITES.parent, status=1).stdout
    assert re.search(r"sites.cu:\d+ +plain\S* +65535 blocks in y\n", text) and "launchcheck sweep" in text
    assert re.search(r"sites.cu:\d+ +its kernel is chosen at run time", text)
    assert re.search(r"\d+ launch sites: \d+ with a constant block, 4 not judged", text)


@pytest.mark.parametrize(
    ("name", "gpu", "failing", "working"),
    [
        ("added_sine", "RTX 5090", "-DSINE", ["", "-DSINE -DBLOCK=512"]),
        ("one_more_store", "RTX 4090", "-DSTORE_MASK", [""]),
        ("removed_if", "RTX 2080", "-DNO_BOUNDS_TEST", [""]),
        ("unrolled_loop", "RTX 4090", "-DUNROLL", ["", "-DUNROLL -DSIDE=16"]),
    ],
)
def test_an_example_is_judged_from_its_source_alone(launchcheck, name, gpu, failing, working):
    question = [ROOT / "examples" / f"{name}.cu", "--gpu", gpu]
    assert rules(launchcheck.verdict(*question, f"--flags=-w {failing}", status=1)) == ["registers"]
    for flags in working:
        assert launchcheck.verdict(*question, f"--flags=-w {flags}", status=0)["launches"]


@pytest.fixture(scope="module")
def project(tmp_path_factory, nvcc):
    """Its nvcc is a script that counts its runs."""
    folder = tmp_path_factory.mktemp("project")
    own = script(folder / "toolkit/nvcc", f'echo >>"{folder}/runs"; exec "{nvcc.path}" -DOWN=512 "$@"')
    files = {
        "sizes.h": "#define THREADS (OWN * 3)\n",
        "kernels.cpp": PLAIN + STAGED + STAGED.replace("staged", "forgotten") + STAGED.replace("staged", "large"),
        "launches.cu": '#include "sizes.h"\n'
        "__global__ void plain(float*), staged(float*), forgotten(float*), large(float*);\n"
        "void wide(float* data) { plain<<<1, THREADS>>>(data); }\n"
        "void tiled(float* data) { staged<<<1, 32, 60000>>>(data); }\n"
        "void untiled(float* data) { forgotten<<<1, 32, 60000>>>(data); }\n"
        "void modern(float* data) { large<<<1, 32, 90000>>>(data); }\n"
        "void prepare() { cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000); }\n",
        "host.cpp": "#include <cuda_runtime.h>\nvoid pick(const cudaDeviceProp& gpu) { if (gpu.major >= 9) modern(0); }\n",
    }
    write_project(folder, files, "-gencode arch=compute_80,code=sm_80 -x cu", own)
    return folder


def test_a_project_is_built_its_own_way_and_then_cached_by_content(launchcheck, project, monkeypatch):
    def check():
        return outcomes(launchcheck.json("check", "--compile-commands", ".", cwd=project, status=1))

    verdicts = ["error:block-size", "ok", "error:shared-memory", "warning:shared-memory"]
    first = check()
    assert first == [("launches.cu", line, "sm_80", each) for line, each in enumerate(verdicts, 3)]
    runs = (project / "runs").read_text()
    (project / "sizes.h").touch()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project}/elsewhere")
    assert (check(), (project / "runs").read_text()) == (first, runs)
    (project / "sizes.h").write_text("#define THREADS (OWN * 2)\n")
    assert check()[0][-1] == "ok"
    (project / "sizes.h").write_text("#define THREADS (OWN * 3)\n")


def test_editors_and_code_scanning_get_the_line_of_the_launch(launchcheck, project):
    question = ["check", "--compile-commands", "compile_commands.json", "--format"]
    said = launchcheck(*question, "gcc", cwd=project, status=1).stdout
    assert re.search(r"^launches\.cu:3: error: .*1024 \[block-size\]$", said, re.MULTILINE)
    result = json.loads(launchcheck(*question, "sarif", cwd=project, status=1).stdout)["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("launches.cu", 3)


def test_a_build_with_no_code_for_the_gpu_fails(launchcheck, project):
    report = launchcheck.json("check", "--compile-commands", ".", "--gpu", "T4", cwd=project, status=1)
    assert {each[-1] for each in outcomes(report)} - {"error:block-size"} == {"error:no-image"}
    verdict = launchcheck.verdict("kernels.cpp", "--kernel", "plain", "--gpu", "T4", "--block", 256, cwd=project)
    assert rules(verdict) == ["no-image"]


def test_the_action_takes_a_project(project, tmp_path):
    runner = {
        "RUNNER_TEMP": tmp_path,
        "INPUT_COMPILE_COMMANDS": project,
        "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
    }
    result = finished(ROOT / "scripts/github-action", "check", env={**os.environ, **runner}, cwd=project)
    assert result.returncode == 1 and "at launches.cu:3" in result.stdout


def test_what_cannot_be_read_is_no_pass(launchcheck, nvcc, tmp_path):
    launchcheck("check", "--compile-commands", "absent.json", "--gpu", "T4", "--block", 32, cwd=tmp_path, status=2)
    write_project(tmp_path, {"host.cpp": ""})
    assert "names no CUDA file" in launchcheck("check", "--compile-commands", tmp_path, status=2).stderr
    other = script(tmp_path / "toolkit/nvcc", f'case "$*" in *marked*) exit 1;; esac; exec "{nvcc.path}" "$@"')
    write_project(tmp_path, {"a.cu": PLAIN + "void go() { plain<<<1, 32>>>(0); }\n", "b.cu": "broken"}, compiler=other)
    said = launchcheck("check", "--compile-commands", ".", cwd=tmp_path, status=2).stderr
    assert "a.cu: its launches cannot be read" in said and "b.cu: nvcc failed" in said


def test_a_gpu_that_no_nvcc_builds_for_is_no_pass(launchcheck):
    question = [ROOT / "examples" / "blur.cu", "--gpu", "RTX 2080", "--gpu", "sm_35"]
    assert [each["launches"] for each in launchcheck.json("check", *question, status=2)["verdicts"]] == [True, None]


def test_a_run_of_a_source_file_points_to_nvcc_and_check(launchcheck):
    said = launchcheck("run", "--dry", "--gpu", "T4", "blur.cu", cwd=ROOT / "examples", status=2).stderr
    assert "build it with nvcc" in said and "`launchcheck check blur.cu`" in said


def test_given_sizes_replace_the_launches_and_point_at_the_kernel(launchcheck, tmp_path):
    files = {"work.cu": "\n" * 40 + "__global__ void work(float* data)" + HUNGRY, "helper.cu": "void helper() {}\n"}
    write_project(tmp_path, files, compiler="/gone/bin/nvcc")
    result = launchcheck("check", *files, "--gpu", "T4", "--block", 1024, "--format", "gcc", cwd=tmp_path, status=1)
    assert result.stdout.startswith("work.cu:41: error:") and "/gone/bin/nvcc, is not an nvcc" in result.stderr


def test_a_whole_program_has_no_opt_in_and_no_caller_elsewhere(launchcheck, tmp_path):
    (tmp_path / "app.cu").write_text(
        STAGED
        + STAGED.replace("staged", "opted")
        + "void go(int threads) { staged<<<1, threads, 60000>>>(nullptr); }\n"
        "void allow(void* kernel) { cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000); }\n"
        "int main() { allow((void*)opted); go(32); opted<<<1, 32, 60000>>>(nullptr); }\n"
    )
    report = launchcheck.json("check", "app.cu", "--gpu", "T4", cwd=tmp_path, status=1)
    assert [each[1::2] for each in outcomes(report)] == [(3, "error:shared-memory"), (5, "ok")]


@pytest.fixture(scope="module")
def separate(tmp_path_factory, nvcc):
    """A program that is compiled with -rdc. One kernel launches another, and one calls into the second file."""
    folder = tmp_path_factory.mktemp("separate")
    files = {
        "callee.cu": "__device__ void heavy(float* data)" + HUNGRY,
        "main.cu": PLAIN + "__device__ void heavy(float*);\n"
        "__global__ void caller(float* data) { heavy(data); }\n"
        "__global__ void parent(float* data) { plain<<<1, 2048>>>(data); }\n"
        "int main(int count, char**) {\n  parent<<<1, 1>>>(nullptr);\n  if (count > 1) caller<<<1, 1024>>>(nullptr);\n}\n",
    }
    write_project(folder, files, "-arch=sm_80 -rdc=true")
    nvcc("-arch=sm_80", "-rdc=true", "-lineinfo", *files, "-lcudadevrt", "-o", "app", cwd=folder)
    return folder


def test_a_launch_from_device_code_is_judged_and_the_files_are_linked(launchcheck, separate):
    report = launchcheck.json("check", "--compile-commands", ".", cwd=separate, status=1)
    assert [each[1::2] for each in outcomes(report)] == [(4, "error:block-size"), (6, "ok"), (7, "error:registers")]


def test_a_run_says_that_a_kernel_launches_from_the_device(launchcheck, separate):
    result = launchcheck("run", "--dry", "--gpu", "A100", "--", "./app", cwd=separate, status=0)
    assert "warning[device-launch]: this kernel makes launches from device code" in result.stderr


def test_bounds_are_no_cure_for_the_registers_of_a_linked_function(launchcheck, separate):
    question = [separate / "app", "--gpu", "A100", "--kernel", "caller", "--block", 1024]
    fixes = launchcheck.verdict(*question)["findings"][0]["fixes"]
    assert [fix["change"] for fix in fixes if fix["safe"]] == [{"regs": "64"}]
    assert "the lines of `heavy(float*)`" in launchcheck("pressure", *question, status=1).stdout


def test_the_cmake_function_reads_a_target_and_a_project(tmp_path):
    (tmp_path / "app.cu").write_text(PLAIN + "int main() { plain<<<1, 2048>>>(nullptr); }\n")
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 75)
set(CMAKE_CUDA_COMPILER_WORKS ON)
project(user CUDA)
enable_testing()
include("{ROOT}/cmake/launchcheck-add-test.cmake")
add_executable(launchcheck::program IMPORTED)
set_target_properties(launchcheck::program PROPERTIES IMPORTED_LOCATION "{PROGRAM}")
add_library(app OBJECT app.cu)
launchcheck_add_test(NAME target TARGET app GPUS T4)
launchcheck_add_test(NAME project PROJECT)
""")
    tool("cmake")("-S", tmp_path, "-B", tmp_path / "build")
    tool("cmake")("--build", tmp_path / "build")
    said = finished("ctest", "--test-dir", tmp_path / "build", "--output-on-failure").stdout
    assert said.count("app.cu:2, in main") == 2 and "2 tests failed out of 2" in said


def test_a_recording_meets_a_kernel_that_has_gained_a_parameter(launchcheck, tmp_path):
    (tmp_path / "work.cu").write_text("__global__ void work(float* data, int count)" + HUNGRY)
    table = "kernel,gpu,grid,block,regs,recorded_arch\n_Z4workPf,T4,1,1024,22,sm_75\n"
    assert rules(launchcheck.verdict(tmp_path / "work.cu", "--launches", "-", input=table)) == ["registers"]


def test_a_baseline_may_have_its_keys_in_any_order(launchcheck):
    saved = launchcheck.json("list", ROOT / "examples" / "blur.fatbin")
    assert launchcheck.json("list", "-", input=json.dumps(dict(reversed(saved.items()))))["kernels"] == saved["kernels"]


def test_a_launch_through_the_header_is_a_site_and_takes_an_int_for_shared_memory(launchcheck, nvcc, tmp_path):
    source = "void go(float* data, int bytes) { launchcheck::try_launch(plain, {4, 2048, bytes}, data); }\n"
    (tmp_path / "app.cu").write_text("#include <launchcheck/try_launch.hpp>\n" + PLAIN + source)
    flags = f"--flags=-std=c++17 -I{PROGRAM.parents[1]}/include"
    report = launchcheck.json("check", "app.cu", flags, "--gpu", "T4", cwd=tmp_path, status=1)
    assert outcomes(report) == [("app.cu", 3, "sm_75", "error:block-size")] and report["sites"]["count"] == 1
    assert nvcc("-std=c++17", "-I", PROGRAM.parents[1] / "include", "-c", "app.cu", cwd=tmp_path).stderr == ""
