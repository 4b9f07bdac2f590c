import shutil
import zipfile

import pytest
from environments import write_tree

pytest_plugins = ["environments"]


def ptx(kernel, target):
    return f".version 8.7\n.target sm_{target}\n.address_size 64\n.visible .entry {kernel}() {{ ret; }}\n"


@pytest.fixture(scope="module")
def library(nvcc, tmp_path_factory):
    """Builds one file with a module for each (kernel, targets)."""
    folder = tmp_path_factory.mktemp("modules")

    def module(kernel, targets):
        output = folder / f"{kernel}-{targets}.fatbin"
        if not output.exists():
            (folder / "k.ptx").write_text(ptx(kernel, 75))
            codes = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in targets.split()]
            nvcc("-fatbin", "--compress-mode=none", *codes, folder / "k.ptx", "-o", output)
        return output.read_bytes()

    def build(*modules):
        path = tmp_path_factory.mktemp("library") / "libmine.fatbin"
        path.write_bytes(b"".join(module(*described) for described in modules))
        return path

    return build


def statuses(launchcheck, path, *options):
    support = launchcheck.json("compat", path, *options)["support"]
    assert len(support) == 32
    return {row["arch"]: row["status"] for row in support}


GENERAL = ("add", "sm_80 sm_90")


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ([("add", "sm_80 compute_90")], "none native native jit jit"),
        ([("add", "sm_90a")], "none none none native none"),
        ([GENERAL, ("scale", "sm_80")], "none native native partial none"),
        ([GENERAL, ("scale", "sm_80 compute_80")], "none native native jit partial"),
        ([GENERAL, ("wgmma", "sm_90a")], "none native native native none"),
        ([GENERAL, ("gemm_sm90", "sm_90")], "none native native native none"),
        ([("add", "sm_80"), ("wgmma", "sm_90a")], "none native native partial none"),
        ([("add", "sm_80"), ("add", "sm_90")], "none native native native none"),
        # Two static kernels of one name.
        ([("add", "sm_75 sm_80"), ("add", "sm_80")], "partial native native none none"),
    ],
)
def test_support_is_judged_for_each_module(launchcheck, library, modules, expected):
    found = statuses(launchcheck, library(*modules))
    assert [found[f"sm_{sm}"] for sm in (75, 80, 89, 90, 120)] == expected.split()


@pytest.mark.parametrize(("kernel", "target"), [("attend", "90a"), ("gemm_sm90", "90"), ("attend", "90")])
def test_the_empty_module_of_nvccs_link_step_supports_no_gpu(launchcheck, nvcc, tmp_path, kernel, target):
    (tmp_path / "k.cu").write_text(f"__global__ void {kernel}() {{}}")
    nvcc("-c", "-Xcompiler=-fPIC", f"-gencode=arch=compute_{target},code=sm_{target}", "k.cu", cwd=tmp_path)
    nvcc("-shared", "-cudart=none", "-arch=sm_75", "k.o", "-o", "libk.so", cwd=tmp_path)
    found = statuses(launchcheck, tmp_path / "libk.so")
    assert (found["sm_75"], found["sm_90"]) == ("none", "native")
    assert "set aside" not in launchcheck("compat", tmp_path / "libk.so", "--gpu", "H100", status=0).stdout


def test_a_gap_is_named_and_can_be_accepted(launchcheck, library):
    path = library(GENERAL, ("scale", "sm_80"))
    lines = launchcheck("compat", path, "--gpu", "H100", "--kernels", status=1).stdout.splitlines()
    assert lines[0].startswith("H100 (sm_90): only partly supported")
    assert lines[1].endswith("libmine.fatbin: no code for sm_90 in 1 of 2 modules")
    assert lines[2].strip() == "scale"
    assert "code=sm_90" in lines[3]
    assert "TORCH" not in "".join(lines)
    for pattern, status in [("scale", 0), ("sc*@sm_90", 0), ("libmine", 0), ("scale@sm_75", 1), ("add", 1), ("x@y", 2)]:
        launchcheck("compat", path, "--gpu", "H100", "--accept", pattern, status=status)


def test_a_driver_must_compile_the_ptx_that_a_gpu_needs(launchcheck, library):
    path = library(("add", "sm_80 compute_80"))
    report = launchcheck.json("compat", path, "--gpu", "A100", "--gpu", "H100", "--driver", "550.54", status=1)
    assert [(gpu["supported"], gpu["cures"][:1]) for gpu in report["gpus"]] == [
        (True, []),
        (False, ["install driver 570 or later"]),
    ]
    assert report["oldest_driver_for_ptx"] == "570"


def test_of_alternatives_in_a_wheel_the_best_counts(launchcheck, library, tmp_path):
    def wheel(second_name):
        with zipfile.ZipFile(tmp_path / "a.whl", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(library(("add", "sm_80")), "pkg/libops_cuda118.so")
            archive.write(library(GENERAL), second_name)
        return statuses(launchcheck, tmp_path / "a.whl")["sm_90"]

    assert wheel("pkg/libops_cuda128.so") == "native"
    assert wheel("pkg/libother.so") == "partial"
    assert wheel("pkg.libs/libnvjpeg.so.12") == "none"


def test_one_small_file_for_more_gpus_is_no_partial_support(launchcheck, library, tmp_path):
    shutil.copy(library(*[GENERAL] * 30), tmp_path / "libmain.so")
    shutil.copy(library(("probe", "sm_75 sm_80 sm_90")), tmp_path / "libprobe.so")
    found = statuses(launchcheck, tmp_path)
    assert (found["sm_75"], found["sm_80"]) == ("none", "native")
    assert "Too little of the code is built for sm_75 to count" in launchcheck("compat", tmp_path).stdout


def test_nvidias_libraries_are_judged_by_their_general_modules(launchcheck, library, cuda_library, tmp_path):
    shutil.copy(library(GENERAL, GENERAL, ("scale", "sm_80"), ("old", "sm_75")), tmp_path / "libcublas.so.13")
    found = statuses(launchcheck, tmp_path / "libcublas.so.13")
    assert [found[arch] for arch in ("sm_75", "sm_80", "sm_90")] == ["none", "native", "native"]
    report = launchcheck.json("compat", cuda_library, "--gpu", "T4", "--gpu", "5090", "--driver", "580.65.06", status=0)
    assert report["oldest_driver"] == "580"
    launchcheck("compat", cuda_library, "--gpu", "V100", status=1)


@pytest.mark.parametrize(
    ("name", "module", "reason"),
    [
        ("nvidia/libcufftw.so.12", ("sm_75", None), "no kernels"),
        ("numba/tests/data/libjitlink.so", ("compute_90",), "test data"),
        ("nvidia/libcusparseLt.so.0", ("sm_90",), "optional"),
    ],
)
def test_what_is_no_gap_is_set_aside_and_named(launchcheck, maker, tmp_path, name, module, reason):
    folder = write_tree(tmp_path / "tests", {"libmain.so": maker.library("sm_80"), name: maker.library(module)})
    report = launchcheck.json("compat", folder, "--gpu", "A100", status=0)
    assert report["gpus"][0]["status"] == "native"
    assert report["set_aside"] + report["gpus"][0]["set_aside"] == [
        {"file": str(folder / name), "modules": 1, "reason": reason}
    ]
    assert f"{name.split('/')[-1]} ({reason})" in launchcheck("compat", folder, "--gpu", "A100").stdout


@pytest.mark.parametrize(("other", "status"), [("_Z6MarlinILi2EEvv", "native"), ("_Z5OtherILi2EEvv", "partial")])
def test_a_template_may_have_other_instances_for_each_generation(launchcheck, maker, tmp_path, other, status):
    modules = ["sm_75 sm_80 sm_90", ("sm_75", "_Z6MarlinILi1EEvv"), ("sm_80", other)]
    write_tree(tmp_path, {"libops.so": maker.library(*modules)})
    assert statuses(launchcheck, tmp_path)["sm_80"] == status


def test_the_table_knows_which_gpus_a_file_is_written_for(launchcheck, maker, tmp_path):
    files = {
        "_C.so": maker.library("sm_75 sm_80 compute_80"),
        "flash_attn_3/_C.so": maker.library(*["sm_80 compute_80"] * 9),
    }
    write_tree(tmp_path / "xformers", files)
    old, new = launchcheck.json("compat", tmp_path, "--gpu", "T4", "--gpu", "5090", status=1)["gpus"]
    assert (old["status"], old["set_aside"][0]["modules"], new["status"]) == ("native", 9, "partial")
    assert "Hopper kernels" in launchcheck("compat", tmp_path, "--gpu", "5090").stdout


@pytest.mark.parametrize("name", ["libcheckpointing_ops.so", "libcheckpoint.so", "cufile_ops.so", "libnvshmem_ops.so"])
def test_a_name_like_nvidias_excuses_no_gap(launchcheck, maker, tmp_path, name):
    write_tree(tmp_path, {"ops/_C.so": maker.library("sm_75 sm_80"), f"ops/{name}": maker.library("sm_80")})
    assert statuses(launchcheck, tmp_path)["sm_75"] == "partial"


def test_a_specific_target_beside_plain_ones_excuses_no_gap(launchcheck, library):
    path = library(("add", "sm_75 sm_80 sm_90"), ("attend", "sm_80 sm_90a"))
    assert statuses(launchcheck, path)["sm_75"] == "partial"


def test_an_alternative_that_would_fail_is_named(launchcheck, maker, tmp_path):
    write_tree(tmp_path, {"ops_sm75.so": maker.library("sm_75"), "ops_sm80.so": maker.library(("sm_80", "attend"))})
    assert (
        "ops_sm80.so (would fail, so the program must load"
        in launchcheck("compat", tmp_path, "--gpu", "T4", status=0).stdout
    )


def test_only_a_pytorch_extension_is_told_of_pytorchs_variable(launchcheck, maker, tmp_path):
    write_tree(tmp_path, {"_C.so": maker.library("sm_90", needs=["libtorch_cuda.so"])})
    assert "`TORCH_CUDA_ARCH_LIST`: add `7.5`" in launchcheck("compat", tmp_path, "--gpu", "T4", status=1).stdout


GUARDED = """
#include <cassert>
#include <cstdio>
#if __CUDA_ARCH__ >= 900
#define GUARDED(name, ...) extern "C" __global__ void name(float* x) { x[threadIdx.x] *= 2; }
GUARDED(absent)
#else
#define GUARDED(name, ...) extern "C" __global__ void name(float* x) { __VA_ARGS__; }
#endif
GUARDED(traps, __trap())
#ifndef ALONE
GUARDED(asserts, assert(false))
GUARDED(prints, printf("needs Hopper"))
GUARDED(prints_and_traps, printf("%s needs Hopper", __func__); __trap())
GUARDED(gemm_sm90)
GUARDED(checks, assert(x))
GUARDED(prints_its_data, printf("%f", *x))
__global__ void idle() {}
__global__ void hello() { printf("hello"); }
#endif
"""
COMPILED_OUT = ["absent", "asserts", "prints", "prints_and_traps", "traps"]


@pytest.fixture(scope="module")
def guarded(nvcc, tmp_path_factory):
    def build(*flags):
        folder = tmp_path_factory.mktemp("guarded")
        (folder / "k.cu").write_text(GUARDED)
        nvcc("-fatbin", "-gencode=arch=compute_90,code=sm_90", *flags, "k.cu", "-o", "k.fatbin", cwd=folder)
        return folder / "k.fatbin"

    return build


def test_a_kernel_that_is_compiled_out_is_a_gap(launchcheck, guarded):
    path = guarded("-gencode=arch=compute_75,code=[sm_75,sm_87,compute_75]")
    gpus = ["--gpu", "sm_75", "--gpu", "sm_80", "--gpu", "sm_87", "--gpu", "sm_90"]
    answers = launchcheck.json("compat", path, *gpus, status=1)["gpus"]
    assert [[gap["kernels"] for gap in answer["gaps"]] for answer in answers] == [[COMPILED_OUT]] * 3 + [[]]
    assert answers[0]["answer"] == "only partly supported: 5 kernels are compiled out for sm_75"
    launchcheck("compat", path, "--gpu", "T4", "--accept", "*s", "--accept", "absent", status=0)


def test_a_file_whose_kernels_are_all_compiled_out_supports_nothing(launchcheck, guarded):
    assert statuses(launchcheck, guarded("-DALONE", "-gencode=arch=compute_75,code=sm_75"))["sm_75"] == "none"
