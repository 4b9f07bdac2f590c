"""A fix suits the Python, the system, the CPU and the project's tool, and names only packages that exist."""

import json

import pytest
from conftest import FRAMEWORKS_PYTHON
from environments import SITE, distribution, installed, venv, write_tree

pytest_plugins = ["environments"]

INDEX = "https://download.pytorch.org/whl/"
SOURCE = f"torch-cu130 {INDEX}cu130"
JAX = distribution("jax", "0.10.2", {})
TENSORFLOW = distribution(
    "tensorflow", "2.21.0", {"tensorflow/python/platform/build_info.py": "('is_cuda_build', False)"}
)


def onnxruntime(version):
    return distribution("onnxruntime", version, {})


def torch(version, installer="pip"):
    return distribution("torch", version, {"torch/version.py": "cuda = None"}, installer)


@pytest.fixture
def fixes(launchcheck, tmp_path):
    """Gives the fixes for the first fault of an active environment."""

    def run(*packages, gpu="A100", driver="580", site=SITE, prefix="env", cwd=tmp_path):
        write_tree(tmp_path / prefix, {"pyvenv.cfg": "", **installed(*packages, site=site)})
        env = {"VIRTUAL_ENV": tmp_path / prefix, "PYTHONPATH": ""}
        report = launchcheck.json("doctor", "--gpu", gpu, "--driver", driver, env=env, cwd=cwd)
        return next(entry for entry in report["packages"] if entry["findings"])["findings"][0]["fixes"]

    return run


def command(fixes):
    return fixes[0]["command"].replace('"', "")


@pytest.mark.parametrize(
    ("package", "python", "gpu", "driver", "expected"),
    [
        (onnxruntime("1.23.2"), "3.10", "A100", "570", "onnxruntime-gpu[cuda,cudnn]==1.23.2"),
        (onnxruntime("1.22.1"), "3.12", "A100", "570", "onnxruntime-gpu[cuda,cudnn]==1.22.*"),
        (onnxruntime("1.32.0"), "3.12", "GH200", "580", "onnxruntime-gpu[cuda,cudnn]==1.32.0"),
        (JAX, "3.11", "V100", "570", "jax[cuda12]==0.10.2 nvidia-cudnn-cu12<9.11"),
        (TENSORFLOW, "3.12", "GTX 1080", "570", "tensorflow[and-cuda]==2.21.0 nvidia-cudnn-cu12<9.11"),
        (torch("2.8.0"), "3.12", "GH200", "570", f"torch==2.8.0 --index-url {INDEX}cu129"),
        (torch("2.7.1"), "3.12", "GH200", "560", f"torch==2.7.1 --index-url {INDEX}cu128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_build_exists(fixes, package, python, gpu, driver, expected):
    assert command(fixes(package, gpu=gpu, driver=driver, site=f"lib/python{python}/site-packages")).endswith(expected)


@pytest.mark.parametrize(
    ("package", "site", "gpu", "words"),
    [
        (distribution("jax", "0.4.30", {}), "lib/python3.9/site-packages", "A100", "environment with Python 3.10"),
        (torch("2.4.1"), "lib/python3.8/site-packages", "5090", "environment with Python 3.9"),
        (torch("2.9.0"), "lib/python3.14/site-packages", "Tesla K80", "environment with Python 3.13"),
        (JAX, "Lib/site-packages", "4090", "WSL"),
        (TENSORFLOW, "Lib/site-packages", "4090", "WSL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_python_or_system_may_have_the_build(fixes, package, site, gpu, words):
    (fix,) = fixes(package, site=site, gpu=gpu)
    assert words in fix["message"] and "command" not in fix


@pytest.mark.parametrize(
    ("lock", "expected"),
    [
        ("uv.lock", f"uv add torch==2.11.0 --index torch-cu130={INDEX}cu130"),
        (
            "poetry.lock",
            f"poetry source add --priority explicit {SOURCE} && poetry add torch==2.11.0 --source torch-cu130",
        ),
    ],
)
def test_a_project_is_changed_through_its_own_tool(fixes, tmp_path, lock, expected):
    write_tree(tmp_path, {lock: "", "pyproject.toml": 'dependencies = ["torch"]'})
    assert command(fixes(torch("2.11.0+cpu"), prefix=".venv")) == expected
    assert str(tmp_path) in command(fixes(prefix=".venv", cwd="/"))
    assert command(fixes(torch("2.11.0+cpu"), prefix="other")).startswith("pip install")


@pytest.mark.parametrize(("declared", "removal"), [("onnxruntime>=1", "uv remove onnxruntime && "), ("other", "")])
def test_a_project_removes_only_what_it_asks_for(fixes, tmp_path, declared, removal):
    write_tree(tmp_path, {"uv.lock": "", "pyproject.toml": f'dependencies = ["{declared}"]'})
    expected = f"{removal}uv add onnxruntime-gpu[cuda,cudnn]==1.32.0"
    assert command(fixes(onnxruntime("1.32.0"), prefix=".venv")) == expected


def test_poetry_and_pdm_sign_their_records(fixes):
    assert command(fixes(distribution("jax", "0.10.2", {}, "Poetry 2.1"))) == "poetry add jax[cuda13]==0.10.2"
    assert command(fixes(distribution("jax", "0.10.2", {}, "pdm"))) == "pdm add jax[cuda13]==0.10.2"
    (fix,) = fixes(torch("2.11.0", "pdm"), prefix="other")
    assert "tool.pdm.source" in fix["message"] and "command" not in fix


@pytest.mark.parametrize(
    ("prefix", "site", "driver", "expected"),
    [
        ("env", SITE, "570", "conda install -c conda-forge pytorch=2.13.0=cuda129*"),
        ("env", SITE, "580", "conda install -c conda-forge pytorch=2.13.0=cuda130*"),
        ("env", "Lib/site-packages", "570", "conda install -c conda-forge pytorch=2.13.0=cuda128*"),
        (
            ".pixi/envs/default",
            SITE,
            "570",
            "pixi workspace system-requirements add cuda 12 && pixi add pytorch=2.13.0=cuda129*",
        ),
    ],
)
def test_conda_and_pixi(fixes, tmp_path, prefix, site, driver, expected):
    record = {"name": "pytorch", "version": "2.13.0", "files": list(installed(torch("2.13.0"), site=site))}
    write_tree(tmp_path / prefix, {"conda-meta/pytorch.json": json.dumps(record)})
    assert command(fixes(torch("2.13.0"), prefix=prefix, site=site, driver=driver)) == expected


@pytest.mark.parametrize(
    ("caller", "program"),
    [("micromamba", "micromamba"), ("/opt/conda/bin/mamba", "mamba"), ("/opt/mambaforge/bin/conda", "conda")],
)
def test_the_command_is_for_the_conda_that_made_the_environment(fixes, tmp_path, caller, program):
    record = {"name": "pytorch", "version": "2.13.0", "files": list(installed(torch("2.13.0")))}
    history = f"# cmd: conda create -n a\n+python\n# cmd: {caller} install /tmp/mamba\n"
    write_tree(tmp_path / "env", {"conda-meta/pytorch.json": json.dumps(record), "conda-meta/history": history})
    assert command(fixes(torch("2.13.0"))).startswith(f"{program} install")


def test_an_environment_in_uvs_cache_is_changed_where_it_was_asked_for(fixes):
    (fix,) = fixes(onnxruntime("1.32.0"), prefix="uv/archive-v0/h4pR")
    assert "onnxruntime-gpu[cuda,cudnn]==1.32.0 in place of onnxruntime" in fix["message"] and "command" not in fix


def test_flash_attn_is_built_and_not_downloaded(fixes, maker):
    packages = maker.torch("2.11.0", "13.0", "sm_75 sm_120"), maker.extension("flash-attn", 13, "sm_80 sm_90")
    variables = "FLASH_ATTENTION_FORCE_BUILD=TRUE FLASH_ATTN_CUDA_ARCHS=120 pip install"
    assert command(fixes(*packages, gpu="5090")).startswith(variables)
    (fix,) = fixes(gpu="T4")
    assert "is written for sm_80 and later" in fix["message"] and "command" not in fix


def test_a_library_with_releases_of_its_own_is_pinned(fixes, maker):
    library = maker.library("sm_80", needs=["libcudart.so.13", "libnvinfer.so.10"])
    assert "tensorrt-cu13-libs==10.*" in command(fixes(distribution("ops", "1", {"ops/k.so": library})))


@pytest.mark.parametrize(
    ("origin", "ending"),
    [
        ({"url": "file:///my%20src", "dir_info": {"editable": True}}, "-e /my src"),
        ({"url": "https://example.com/ops", "vcs_info": {"vcs": "git", "commit_id": "1a"}}, "example.com/ops@1a"),
        ({"url": "https://example.com/ops.whl", "archive_info": {}}, None),
    ],
)
def test_a_package_from_elsewhere_is_not_sought_in_the_index(fixes, maker, origin, ending):
    ops = maker.extension("ops", 13, "sm_75") | {"ops-1.0.dist-info/direct_url.json": json.dumps(origin)}
    commands = [fix["command"] for fix in fixes(maker.torch("2.11.0", "13.0"), ops) if "command" in fix]
    assert [each.replace('"', "")[-len(ending) :] for each in commands] == [ending] * bool(ending)


def test_a_folders_name_is_no_packages(launchcheck, maker, tmp_path):
    leftover = {"~orch/lib/libtorch_cuda.so": maker.library("sm_75")}
    venv(tmp_path, maker.torch("2.11.0", "13.0"), leftover, {"ops/k.so": maker.library("sm_75")})
    ops, _ = launchcheck.json("doctor", tmp_path, "--gpu", "A100", status=1)["packages"]
    assert ops["name"] == "ops" and "pip" not in json.dumps(ops["findings"])


def test_every_command_names_the_same_wheel(launchcheck):
    library = next(FRAMEWORKS_PYTHON.parent.parent.glob("lib/*/site-packages/torch/lib/libtorch_cuda.so"))
    program = [FRAMEWORKS_PYTHON, "-c", "import torch; torch.ones(1, device='cuda')"]
    where = ["--gpu", "V100", "--format", "json"]
    for arguments in (["doctor", FRAMEWORKS_PYTHON, *where], ["compat", library, *where]):
        assert f"torch==2.11.0 --index-url {INDEX}cu126" in launchcheck(*arguments).stdout
    result = launchcheck("run", "--dry", "--gpu", "V100", "--", *program)
    assert f"torch==2.11.0 --index-url {INDEX}cu126" in result.stderr
