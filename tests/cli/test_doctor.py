"""What `doctor` finds wrong with packages, and its cures."""

import ctypes.util
import json

import pytest
from conftest import EMULATED, FRAMEWORKS_PYTHON, rules
from crafted import windows_library, zipped
from environments import distribution, for_arm, installed, venv, write_tree

pytest_plugins = ["environments"]

INDEX = "--index-url https://download.pytorch.org/whl/"
NO_CUDA_12 = pytest.mark.skipif(
    "so.12" in (ctypes.util.find_library("cudart") or ""), reason="this machine's loader would find CUDA 12"
)


@pytest.fixture
def doctor(launchcheck, tmp_path):
    """Gives the entries of an active environment with these packages, by name."""

    def run(*packages, gpu="A100", driver="580.65.06", status=None, env=()):
        prefix = venv(tmp_path / f"env{len(list(tmp_path.iterdir()))}", *packages)
        options = ["--gpu", gpu] + (["--driver", driver] if driver else [])
        env = {"VIRTUAL_ENV": prefix, "LD_LIBRARY_PATH": "", "PYTHONPATH": "", **dict(env)}
        report = launchcheck.json("doctor", *options, env=env, status=status)
        return {entry["name"]: entry for entry in report["packages"]}

    return run


def cure(entry, rule):
    return next(finding for finding in entry["findings"] if finding["rule"] == rule)["fixes"][0]


@pytest.mark.parametrize(
    ("version", "cuda", "targets", "gpu", "driver", "rule", "release", "index"),
    [
        ("2.11.0+cpu", None, "", "4090", "580.65.06", "cpu-only", "2.11.0", "cu130"),
        ("2.11.0+cpu", None, "", "4090", "570.124", "cpu-only", "2.11.0", "cu128"),
        ("2.6.0", "12.4", "sm_80 sm_90", "5090", "570.124", "no-image", "2.7.*", "cu128"),
        ("2.11.0", "13.0", "sm_80 sm_90", "A100", "550.54.15", "driver-version", "2.11.0", "cu126"),
        ("2.16.0", "13.2", "sm_80 sm_90", "A100", "535", "driver-version", "2.14.*", "cu126"),
        ("2.11.0", "13.0", "sm_80 sm_90", "GTX 1080", None, "no-image", "2.11.0", "cu126"),
        ("2.10.0", "12.8", "sm_80 sm_90", "Tesla K80", "470.256", "no-image", "2.7.*", "cu118"),
    ],
)
def test_the_first_cure_suits_gpu_and_driver(doctor, maker, version, cuda, targets, gpu, driver, rule, release, index):
    torch = doctor(maker.torch(version, cuda, targets), gpu=gpu, driver=driver, status=1)["torch"]
    assert (torch["status"], rules(torch)[0]) == ("fails", rule)
    command = cure(torch, rule)["command"].replace('"', "")
    assert command == f"pip install --force-reinstall torch=={release} {INDEX}{index}"


def test_a_cure_may_need_a_newer_driver_too(doctor, maker):
    fix = cure(doctor(maker.torch("2.6.0", "12.4"), gpu="5090", driver="550.54")["torch"], "no-image")
    assert fix["change"]["driver"] == "570" and fix["command"].endswith("cu128")


def test_where_no_build_can_work_it_says_so(doctor, maker):
    fix = cure(doctor(maker.torch("2.6.0", "12.4"), gpu="GTX 680", driver=None)["torch"], "no-image")
    assert "no published build" in fix["message"] and "command" not in fix


def test_pytorchs_companions_change_with_it(doctor, maker):
    vision = distribution("torchvision", "0.26.0", {"torchvision/_C.so": maker.library()}, "uv")
    found = doctor(maker.torch("2.11.0+cpu", installer="uv"), vision, status=1)
    expected = f"uv pip install --reinstall torch==2.11.0 torchvision==0.26.0 {INDEX}cu130"
    assert [cure(found[name], "cpu-only")["command"] for name in ("torch", "torchvision")] == [expected] * 2


def test_a_jetson_is_sent_to_jetpack(doctor, maker):
    torch = doctor(maker.torch("2.8.0", "12.8", "sm_87"), gpu="Jetson AGX Orin", driver=None, status=1)["torch"]
    assert rules(torch) == ["host-cpu"]
    assert "JetPack" in cure(torch, "host-cpu")["message"]
    for_jetson = distribution("ops", "1", {"ops/k.so": for_arm(maker.library("sm_87"))})
    assert doctor(for_jetson, gpu="Jetson AGX Orin", driver=None, status=0)["ops"]["status"] == "ok"


def test_ptx_that_is_too_new_fails_the_kernels_that_need_it(doctor, maker):
    def status(driver, *modules):
        library = maker.library(*modules, needs=["libcudart.so.12"])
        package = distribution("ops", "1", {"ops/k.so": library, "ops/__init__.py": "import torch"})
        ops = doctor(package, maker.runtime("12.8"), gpu="H100", driver=driver)["ops"]
        return ops["status"], [(each["rule"], each["fixes"][0]["change"]) for each in ops["findings"]]

    ptx = ("compute_80", "scale", "8.7")
    assert status("570.124", ptx) == ("jit", [])
    assert status("550.54", ptx) == ("fails", [("ptx-version", {"driver": "570"})])
    assert status("550.54", "sm_80 sm_90", ptx) == ("partial", [("ptx-version", {"driver": "570"})])


def test_a_gap_names_its_kernels_and_fails_nothing(doctor, maker):
    package = distribution("ops", "1", {"ops/k.so": maker.library("sm_75 sm_80", ("sm_80", "attend"))})
    ops = doctor(package, gpu="T4", status=0)["ops"]
    assert ops["status"] == "partial" and "`attend`" in ops["findings"][0]["notes"][0]


@NO_CUDA_12
def test_a_missing_library_is_named_with_the_package_that_has_it(doctor, maker):
    torch = distribution("torch", "2.8.0", maker.torch_files("12.8", "sm_80"))
    assert cure(doctor(torch, status=1)["torch"], "missing-library")["command"] == "pip install torch==2.8.0"
    ops = distribution("ops", "1", {"ops/k.so": maker.library("sm_80", needs=["libcufft.so.11", "libcudnn.so.8"])})
    command = cure(doctor(ops, status=1)["ops"], "missing-library")["command"]
    assert command == 'pip install "nvidia-cudnn-cu12==8.*" nvidia-cufft-cu12'


@NO_CUDA_12
def test_a_library_may_be_the_systems(doctor, maker, tmp_path):
    system = write_tree(tmp_path / "system", {"libcudart.so.12": maker.library()})
    torch = distribution("torch", "2.8.0", maker.torch_files("12.8", "sm_80"))
    assert str(system) in doctor(torch, env={"LD_LIBRARY_PATH": system}, status=0)["torch"]["notes"][0]


@NO_CUDA_12
def test_an_extension_for_another_cuda_is_blamed_and_not_pytorch(doctor, maker):
    packages = maker.torch("2.11.0", "13.0"), maker.extension("old", 12, "sm_80"), maker.extension("new", 13, "sm_80")
    found = doctor(*packages, status=1)
    assert [found[name]["status"] for name in ("torch", "new", "old")] == ["ok", "ok", "fails"]
    assert cure(found["old"], "mixed-cuda")["command"].startswith("TORCH_CUDA_ARCH_LIST=8.0 pip install")
    with_both = doctor(*packages, maker.runtime("12.8"), status=0)["old"]
    assert rules(with_both, "warning") == ["mixed-cuda"]
    assert rules(doctor(maker.torch("2.11.0+cpu"), packages[2], status=1)["new"]) == ["cpu-only"]


def test_a_library_counts_only_for_the_packages_that_load_it(doctor, maker):
    cudnn = maker.nvidia("nvidia-cudnn-cu12", "9.12", "libcudnn.so.9", code=["sm_90"])
    sparse = maker.nvidia("nvidia-cusparselt-cu12", "0.7", "libcusparseLt.so.0", code=["sm_90"])
    assert "nvidia-cudnn-cu12" not in doctor(maker.torch("2.8.0", "12.8"), cudnn, status=0)
    doctor(maker.torch("2.8.0", "12.8", needs=["libcusparseLt.so.0"]), sparse, status=0)
    torch = doctor(maker.torch("2.8.0", "12.8", needs=["libcudnn.so.9"]), cudnn, status=1)["torch"]
    assert torch["findings"][0]["message"].startswith("in nvidia-cudnn-cu12 9.12, which it loads, there is no code")


def cuda_12_libraries(maker):
    files = ["libcublas.so.12", "libcufft.so.11", "libcusolver.so.11", "libcusparse.so.12", "libcudart.so.12"]
    return maker.nvidia("nvidia-cublas-cu12", "12.9", *files)


def tensorflow(maker, *modules):
    files = {"tensorflow/python/platform/build_info.py": "[('is_cuda_build', True), ('is_rocm_build', False)]"}
    return distribution("tensorflow", "2.22.1", files | {"tensorflow/libtensorflow_cc.so.2": maker.library(*modules)})


def test_a_cuda_build_need_not_state_its_cuda(doctor, maker):
    cudnn = maker.nvidia("nvidia-cudnn-cu12", "9.29", "libcudnn.so.9")
    entry = doctor(tensorflow(maker, "sm_80"), cudnn, cuda_12_libraries(maker), status=0)["tensorflow"]
    assert (entry["status"], entry["cuda"]) == ("ok", "12.5")


def test_a_librarys_gap_is_one_of_the_package_that_loads_it(doctor, maker):
    files = {"libcudnn.so.9": (), "libcudnn_ops.so.9": ["sm_80"], "libcudnn_adv.so.9": ["sm_75 sm_80"]}
    cudnn = distribution("nvidia-cudnn-cu12", "9.29", {name: maker.library(*code) for name, code in files.items()})
    entry = doctor(tensorflow(maker, "sm_75"), cudnn, cuda_12_libraries(maker), gpu="T4")["tensorflow"]
    assert entry["status"] == "partial" and "libcudnn_ops.so.9" in entry["findings"][0]["notes"][0]


@pytest.mark.parametrize(("version", "commands"), [("9.10.2.21", []), ("9.29.0", ['"nvidia-cudnn-cu12<9.11"'])])
def test_cudnn_has_dropped_volta(doctor, maker, version, commands):
    cudnn = maker.nvidia("nvidia-cudnn-cu12", version, "libcudnn.so.9")
    entry = doctor(tensorflow(maker), cudnn, cuda_12_libraries(maker), gpu="V100", status=len(commands))["tensorflow"]
    assert [finding["fixes"][0]["command"].split()[-1] for finding in entry["findings"]] == commands


@NO_CUDA_12
def test_a_library_must_be_where_the_loader_looks(doctor, maker, tmp_path):
    def ops(*options, start="", env=()):
        library = maker.library("sm_80", needs=["libcudart.so.12"], options=options)
        package = distribution("ops", "1", {"ops/k.so": library, "ops/__init__.py": start})
        return doctor(package, maker.runtime("12.9"), env=env, status=0)["ops"]

    path = "-Wl,-rpath,$ORIGIN/../nvidia/nvidia-cuda-runtime-cu12/lib"
    assert [each["status"] for each in (ops(), ops(path), ops(start="import torch"))] == ["unknown", "ok", "ok"]
    assert "nvidia-cuda-runtime-cu12/lib` on `LD_LIBRARY_PATH`" in cure(ops(), "missing-library")["message"]
    other = {"LD_LIBRARY_PATH": write_tree(tmp_path / "other", {"libcudart.so.12": maker.library()})}
    assert "makes it load" in ops(path, "-Wl,--enable-new-dtags", env=other)["notes"][0]
    assert ops(path, "-Wl,--disable-new-dtags", env=other)["notes"] == []


@NO_CUDA_12
def test_onnxruntime_has_to_be_told_to_load_its_libraries(doctor, maker):
    provider = {"onnxruntime/capi/providers_cuda.so": maker.library("sm_80", needs=["libcudart.so.12"])}
    cudnn = maker.nvidia("nvidia-cudnn-cu12", "9.29", "libcudnn.so.9")
    entry = doctor(distribution("onnxruntime-gpu", "1.26.0", provider), cudnn, maker.runtime("12.9"))["onnxruntime-gpu"]
    assert entry["status"] == "unknown" and "preload_dlls()" in cure(entry, "missing-library")["message"]


@pytest.mark.parametrize(
    ("version", "cuda", "commands"),
    [("2.11.0", "13.2", ["pip install --upgrade torchaudio"]), ("2.11.0", "13.0", []), ("2.11.1", "13.2", [])],
)
def test_an_older_torchaudio_needs_pytorchs_minor_cuda(doctor, maker, version, cuda, commands):
    audio = distribution("torchaudio", version, {"torchaudio/version.py": f"__version__ = '{version}+cu130'"})
    entry = doctor(maker.torch("2.16.0", cuda), audio, status=len(commands))["torchaudio"]
    assert [finding["fixes"][0]["command"] for finding in entry["findings"]] == commands


@NO_CUDA_12
def test_ctranslate2_opens_a_cublas_that_nothing_installs_or_loads(doctor, maker):
    library = maker.library("sm_80", needs=["libcudart.so.12"])
    packages = distribution("ctranslate2", "4.9.5", {"ctranslate2.libs/libctranslate2.so": library})
    packages |= maker.torch("2.11.0", "13.0") | maker.runtime("12.9")
    entry = doctor(packages, status=1)["ctranslate2"]
    assert cure(entry, "missing-library")["command"] == "pip install nvidia-cublas-cu12"
    entry = doctor(packages, maker.nvidia("nvidia-cublas-cu12", "12.9", "libcublas.so.12"), status=0)["ctranslate2"]
    assert entry["status"] == "unknown" and "LD_LIBRARY_PATH" in cure(entry, "missing-library")["message"]


@pytest.mark.parametrize(("gpu", "driver", "cuda"), [("V100", "580", "12.9"), ("A100", "570", "12.8")])
def test_a_package_of_no_table_is_sent_to_an_older_cuda(doctor, maker, gpu, driver, cuda):
    ops = distribution("ops", "1", {"ops/k.so": maker.library("sm_80", needs=["libcudart.so.13"])})
    fix = doctor(ops, maker.runtime("13.0"), gpu=gpu, driver=driver, status=1)["ops"]["findings"][0]["fixes"][-1]
    assert f"a build of it for CUDA {cuda} or earlier" in fix["message"] and "command" not in fix


def cupy(maker, nvrtc=None):
    files = {
        "cupy/.data/_wheel.json": '{"cuda": "12.x"}',
        "cupy/cutensor.so": maker.library(needs=["libcutensor.so.2"]),
    }
    compiler = maker.nvidia("nvidia-cuda-nvrtc-cu12", nvrtc, "libnvrtc.so.12") if nvrtc else {}
    return distribution("cupy-cuda12x", "14.2.0", files) | compiler


def test_nvrtc_must_know_the_gpu(doctor, maker):
    assert doctor(cupy(maker, "12.8.93"), gpu="5090", status=0)["cupy-cuda12x"]["summary"] == "NVRTC 12.8"
    old = doctor(cupy(maker, "12.4.127"), gpu="5090", status=1)["cupy-cuda12x"]
    assert cure(old, "runtime-compiler")["command"] == 'pip install "nvidia-cuda-nvrtc-cu12>=12.8"'
    too_old_a_cuda = doctor(cupy(maker, "12.9.86"), gpu="sm_107", driver=None, status=1)["cupy-cuda12x"]
    assert rules(too_old_a_cuda) == ["runtime-compiler"]


@NO_CUDA_12
def test_cupy_needs_an_nvrtc_of_its_own_cuda(doctor, maker):
    command = cure(doctor(cupy(maker), status=1)["cupy-cuda12x"], "missing-library")["command"]
    assert command == 'pip install "cupy-cuda12x[ctk]==14.2.0"'
    beside_torch = doctor(cupy(maker), maker.torch("2.11.0", "13.0"), status=1)["cupy-cuda12x"]
    command = cure(beside_torch, "mixed-cuda")["command"]
    assert command == 'pip uninstall -y cupy-cuda12x && pip install "cupy-cuda13x[ctk]==14.2.0"'


@pytest.mark.parametrize(
    ("version", "gpu", "driver", "status", "summary"),
    [
        ("3.9.0", "A100", "535", "ok", "ptxas 12.8"),
        ("3.9.0", "H100", "535", "fails", "driver 535 is too old for the CUDA 13.4 runtime"),
        ("3.6.0", "H100", "535", "ok", "ptxas 12.8"),
        ("3.6.0", "B200", "580", "ok", "ptxas 13.4"),
        ("3.6.0", "GTX 1080", "580", "partial", "it compiles for sm_70 and later"),
    ],
)
def test_triton_picks_its_ptxas_by_the_gpu(doctor, version, gpu, driver, status, summary):
    releases = {"ptxas": "12.8", "ptxas-blackwell": "13.4"}
    files = {f"triton/bin/{name}": f"Cuda compilation tools, release {each}, V" for name, each in releases.items()}
    triton = doctor(distribution("triton", version, files), gpu=gpu, driver=driver)["triton"]
    assert (triton["status"], triton["summary"]) == (status, summary)


def test_numba_follows_its_bindings_and_links_for_the_gpu_itself(doctor, maker):
    def numba(linker, gpu):
        parts = {"cuda-nvcc": "libnvvm.so", "cuda-nvrtc": "libnvrtc.so.12"}
        packages = [maker.nvidia(f"nvidia-{name}-cu12", "12.4.1", file) for name, file in parts.items()]
        packages.append(maker.nvidia("nvidia-nvjitlink-cu12", linker, "libnvJitLink.so.12"))
        packages += [distribution("numba-cuda", "0.30.4", {}), distribution("cuda-bindings", "12.9.4", {})]
        return rules(doctor(*packages, gpu=gpu)["numba-cuda"])

    assert [numba("12.4.1", "H100"), numba("12.9.1", "5090"), numba("12.4.1", "5090")] == [[], [], ["runtime-compiler"]]


@pytest.mark.parametrize(
    ("numba", "numpy", "fails"),
    [("0.30.4", "2.5.2", True), ("0.21.1", "2.5.0", True), ("0.30.4", "2.4.6", False), ("0.20.1", "2.5.2", False)],
)
def test_numba_beside_a_numpy_that_it_cannot_use(doctor, maker, numba, numpy, fails):
    parts = {"cuda-nvcc": "libnvvm.so", "cuda-nvrtc": "libnvrtc.so.12", "nvjitlink": "libnvJitLink.so.12"}
    packages = [maker.nvidia(f"nvidia-{name}-cu12", "12.4.1", file) for name, file in parts.items()]
    versions = {"numba-cuda": numba, "numpy": numpy, "cuda-bindings": "12.9.4"}
    entry = doctor(*packages, *(distribution(*pin, {}) for pin in versions.items()), status=int(fails))["numba-cuda"]
    commands = [finding["fixes"][0]["command"] for finding in entry["findings"]]
    assert commands == ['pip install "numpy<2.5"'] * fails
    assert ("no attribute 'row_stack'" in str([finding["notes"] for finding in entry["findings"]])) == fails


def test_loose_code_for_one_architecture_fails_no_package(doctor, maker):
    ptx = ".version 8.7\n.target sm_100a\n.address_size 64\n.visible .entry k() { ret; }\n"
    compiling = distribution("compiling", "1.0", {"compiling/k.ptx": ptx})
    linked = distribution("linked", "1.0", {"linked/_C.so": maker.library(("sm_100a", "k", "8.7"))})
    entries = doctor(compiling, linked)
    assert (entries["compiling"]["status"], entries["linked"]["status"]) == ("unknown", "fails")


def test_bitsandbytes_loads_the_file_for_pytorchs_cuda(doctor, maker):
    targets = {118: "sm_90", 124: "sm_80", 128: "sm_90", 130: "sm_90"}
    files = {f"bitsandbytes/libbitsandbytes_cuda{cuda}.so": maker.library(each) for cuda, each in targets.items()}
    package = distribution("bitsandbytes", "0.51.0", files)
    statuses = [
        doctor(maker.torch("2.8.0", cuda), package)["bitsandbytes"]["status"] for cuda in ("12.1", "12.6", "12.8")
    ]
    assert statuses == ["ok", "ok", "fails"]


def test_bitsandbytes_alone_is_judged_by_one_file_and_names_the_cudas_that_work(doctor, maker):
    targets = {118: "sm_80", 124: "sm_80", 128: "sm_90", 130: "sm_90"}
    files = {f"bitsandbytes/libbitsandbytes_cuda{cuda}.so": maker.library(each) for cuda, each in targets.items()}
    alone = doctor(distribution("bitsandbytes", "0.51.0", files), gpu="H100")["bitsandbytes"]
    assert (alone["status"], alone["cuda"]) == ("ok", "12.8")
    assert "it loads the file for torch's CUDA, and this holds only with those for CUDA 12.8 and 13.0" in alone["notes"]


def test_cpu_editions(doctor, maker):
    jax = doctor(distribution("jax", "0.10.2", {}), distribution("jaxlib", "0.10.2", {}), driver="550", status=1)["jax"]
    assert cure(jax, "cpu-only")["command"] == 'pip install "jax[cuda12]==0.10.2"'
    tensorflow = distribution(
        "tensorflow", "2.20.0", {"tensorflow/python/platform/build_info.py": "('is_cuda_build', False)"}
    )
    assert rules(doctor(tensorflow, status=1)["tensorflow"]) == ["cpu-only"]
    onnx = distribution("onnxruntime", "1.32.0", {"onnxruntime/capi/build_and_package_info.py": "package_name = 'x'"})
    assert "onnxruntime" not in doctor(onnx, maker.torch("2.11.0", "13.0"), status=0)
    gpu_edition = distribution(
        "onnxruntime-gpu", "1.32.0", {"onnxruntime/capi/providers_cuda.so": maker.library("sm_80")}
    )
    command = cure(doctor(gpu_edition, onnx, status=1)["onnxruntime-gpu"], "cpu-only")["command"]
    assert command.startswith("pip uninstall -y onnxruntime onnxruntime-gpu && pip install")


def test_conda_gets_its_own_words(launchcheck, maker, tmp_path):
    own = installed(distribution("torch", "2.10.0", {"torch/version.py": "cuda = '13.0'"}, "conda"))
    records = {
        "pytorch": own,
        "libtorch": {"lib/libtorch_cuda.so": maker.library("sm_80", needs=["libcudart.so.13"])},
        "cuda-cudart": {"lib/libcudart.so.13": maker.library()},
    }
    prefix = tmp_path / "my env"
    for name, files in records.items():
        record = json.dumps({"name": name, "version": "2.10.0", "files": list(files)})
        write_tree(prefix, {**files, f"conda-meta/{name}.json": record})
    (entry,) = launchcheck.json("doctor", prefix, "--gpu", "A100", "--driver", "580", status=0)["packages"]
    assert (entry["name"], entry["status"]) == ("pytorch", "ok")
    (entry,) = launchcheck.json("doctor", prefix, "--gpu", "A100", "--driver", "550", status=1)["packages"]
    expected = f'conda install --prefix "{prefix}" -c conda-forge "pytorch=2.10.0=cuda129*"'
    assert cure(entry, "driver-version")["command"] == expected


def test_a_name_cannot_become_an_option_or_a_command(doctor, maker):
    files = {"x/_C.so": maker.library("sm_75"), "x-1.dist-info/METADATA": "Name: --x; $(rm)\nVersion: `1`\n"}
    (entry,) = doctor(files | {"x-1.dist-info/RECORD": "x/_C.so,,"}, status=1).values()
    assert entry["name"] == "xrm" and "command" not in cure(entry, "no-image")


def test_a_real_environment_of_pytorch_triton_and_cupy(launchcheck):
    gpus = [word for gpu in ("T4", "A100", "4090", "H100", "5090") for word in ("--gpu", gpu)]
    report = launchcheck.json("doctor", FRAMEWORKS_PYTHON, *gpus, "--driver", "580.65.06", status=0)
    (gap,) = [entry for entry in report["packages"] if entry["status"] not in ("ok", "jit")]
    # PyTorch 2.11 builds its copy of MAGMA for sm_80 and later.
    assert (gap["arch"], gap["findings"][0]["notes"][0].split()[0]) == ("sm_75", "libtorch_cuda_linalg.so")
    assert {entry["name"] for entry in report["packages"] if not entry["library"]} == {
        "torch",
        "triton",
        "cupy-cuda13x",
    }
    for where in (["--gpu", "GTX 1080"], ["--gpu", "A100", "--driver", "535"]):
        text = launchcheck("doctor", FRAMEWORKS_PYTHON, *where, status=1).stdout
        assert f"torch==2.11.0 {INDEX}cu126" in text and '"cupy-cuda12x[ctk]==14.2.0"' in text


def test_a_windows_package_names_its_dlls_and_is_not_failed_for_a_system_that_is_not_seen(launchcheck, tmp_path):
    package = distribution("ops", "1.0", {"ops/_C.pyd": windows_library(b"CUBLAS64_12.dll")})
    (tmp_path / "ops.whl").write_bytes(zipped(package))
    places = [tmp_path / "ops.whl"] + [venv(tmp_path / "env", package)] * (EMULATED != "windows")
    for place in places:
        (entry,) = launchcheck.json("doctor", place, "--gpu", "H100", status=0)["packages"]
        assert (entry["cuda"], entry["notes"]) == ("12", ["it needs cublas64_12.dll, which these files do not hold"])
