"""Where `doctor` finds packages."""

import pytest
from crafted import zipped
from environments import (
    SITE,
    HardLink,
    Link,
    conda_package,
    distribution,
    docker_image,
    installed,
    oci_files,
    tarred,
    venv,
    write_tree,
)

pytest_plugins = ["environments"]


@pytest.fixture
def statuses(launchcheck, tmp_path):
    def run(*places, gpu="A100", driver="580.65.06", **options):
        report = launchcheck.json("doctor", *places, "--gpu", gpu, "--driver", driver, cwd=tmp_path, **options)
        return {entry["name"]: entry["status"] for entry in report["packages"]}

    return run


@pytest.mark.parametrize("place", [".venv", ".venv/", ".", ".venv/bin/python", f".venv/{SITE}"])
def test_an_environment_is_read_and_never_run(statuses, maker, tmp_path, place):
    prefix = venv(tmp_path / ".venv", maker.torch("2.11.0", "13.0"))
    assert statuses(place, status=0) == {"torch": "ok"}
    assert not (prefix / "was-run").exists()


def test_the_command_names_an_environment_that_is_not_active(launchcheck, maker, tmp_path):
    prefix = venv(tmp_path / "it's $here", maker.torch("2.11.0+cpu"))
    text = launchcheck("doctor", prefix, "--gpu", "T4", status=1).stdout
    assert f"'{tmp_path}/it'\\''s $here/bin/python' -m pip install" in text


def test_the_default_is_the_python_on_the_path(statuses, maker, tmp_path):
    prefix = venv(tmp_path / "env", maker.torch("2.11.0", "13.0"))
    assert statuses(env={"VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PATH": prefix / "bin"}) == {"torch": "ok"}


def test_a_venv_may_see_the_systems_packages_and_hide_some(statuses, maker, tmp_path):
    write_tree(tmp_path / "base", installed(maker.torch("2.5.0+cpu"), maker.extension("ops", 13, "sm_80")))
    prefix = venv(tmp_path / "env", maker.torch("2.11.0", "13.0"))
    (prefix / "pyvenv.cfg").write_text(f"home = {tmp_path}/base/bin\r\ninclude-system-site-packages = True\r\n")
    assert statuses(prefix) == {"torch": "ok", "ops": "ok"}


@pytest.mark.parametrize(
    "line", ["{base}", "../../../../base", 'import site; site.addsitedir(__import__("os").fsdecode(b"{base}"))']
)
def test_a_pth_file_adds_a_folder_of_packages(statuses, maker, tmp_path, line):
    base = write_tree(tmp_path / "base", maker.torch("2.11.0", "13.0"))
    venv(tmp_path / "env", {"overlay.pth": f"# a comment\r\n{line.format(base=base)}\r\n"})
    assert statuses("env") == {"torch": "ok"}


@pytest.mark.parametrize(
    ("file", "text"), [("_ops.pth", "{source}"), ("__editable___ops_finder.py", "MAPPING = {{'ops': '{source}/ops'}}")]
)
def test_an_editable_install_is_judged_by_what_python_imports(statuses, maker, tmp_path, file, text):
    files = {"ops/__init__.py": "", "ops/_C.so": maker.library("sm_80"), "build/old.so": maker.library("sm_75")}
    source = write_tree(tmp_path / "source", files)
    venv(tmp_path / "env", distribution("my-ops", "1.0", {file: text.format(source=source)}))
    assert [statuses("env", gpu=gpu) for gpu in ("A100", "T4")] == [{"my-ops": "ok"}, {"my-ops": "fails"}]


@pytest.mark.parametrize(("hidden", "status"), [("", "fails"), ("1", "ok")])
def test_the_users_own_packages_come_first_unless_they_are_hidden(statuses, maker, tmp_path, hidden, status):
    write_tree(tmp_path / "base", {"bin/python3.12": "#!/bin/sh", **installed(maker.torch("2.11.0", "13.0"))})
    write_tree(tmp_path / ".local", installed(maker.torch("2.11.0+cpu")))
    env = {"HOME": tmp_path, "PYTHONNOUSERSITE": hidden}
    assert statuses("base/bin/python3.12", env=env) == {"torch": status}


@pytest.mark.parametrize(("release", "status"), [("312", "fails"), ("311", "ok")])
@pytest.mark.parametrize(("variable", "base"), [("APPDATA", "Roaming"), ("PYTHONUSERBASE", "Roaming/Python")])
def test_the_user_site_of_windows(statuses, maker, tmp_path, variable, base, release, status):
    python = {"python.exe": "", "python3.dll": "", "python312.dll": ""}
    write_tree(tmp_path / "base", {**python, **installed(maker.torch("2.11.0", "13.0"), site="Lib/site-packages")})
    write_tree(tmp_path / "Roaming", installed(maker.torch("2.11.0+cpu"), site=f"Python/Python{release}/site-packages"))
    assert statuses("base", env={variable: tmp_path / base}) == {"torch": status}


def test_a_folder_that_was_moved_to_another_disk(statuses, maker, tmp_path):
    folder = venv(tmp_path / "env", distribution("ops", "1", {"ops/lib/k.so": maker.library("sm_90")})) / SITE
    (folder / "ops/lib").rename(tmp_path / "scratch")
    (folder / "ops/lib").symlink_to(tmp_path / "scratch")
    assert statuses("env") == {"ops": "fails"}


def test_files_that_no_record_owns_are_judged_too(statuses, maker, tmp_path):
    venv(tmp_path / "env", {"ops-1.0-py3.12.egg/ops.so": maker.library("sm_90"), "plain/_c.so": maker.library()})
    assert statuses("env", status=1) == {"ops": "fails"}


def test_a_damaged_file_is_no_pass(launchcheck, maker, tmp_path):
    venv(
        tmp_path,
        distribution("ops", "1", {"ops/a.so": maker.library("sm_80"), "ops/b.so": maker.library("sm_80")[:999]}),
    )
    result = launchcheck("doctor", tmp_path, "--gpu", "A100", status=2)
    assert "ops/b.so: truncated" in result.stderr and "unknown" in result.stdout


def test_wheels_are_judged_without_what_they_would_bring(statuses, maker, tmp_path):
    torch = distribution("torch", "2.11.0", maker.torch_files("13.0", "sm_80"))
    write_tree(tmp_path, {"w/torch.whl": zipped(torch), "w/old.whl": zipped(maker.extension("old", 12, "sm_80"))})
    assert statuses("w/old.whl", status=0) == {"old": "ok"}
    assert statuses("w", status=1) == statuses("w/old.whl", "w/torch.whl") == {"torch": "ok", "old": "fails"}


def test_a_conda_package(statuses, maker, tmp_path):
    write_tree(tmp_path, {"ops.conda": conda_package("ops", "1.0", {"lib/libops.so": maker.library("sm_80")})})
    assert [statuses("ops.conda", gpu=gpu) for gpu in ("A100", "T4")] == [{"ops": "ok"}, {"ops": "fails"}]


@pytest.mark.parametrize("save", [docker_image, lambda *layers: tarred(oci_files(*layers))])
def test_an_image_has_its_own_system(statuses, maker, tmp_path, save):
    torch = installed(distribution("torch", "2.11.0", maker.torch_files("13.0", "sm_80")), site=f"opt/venv/{SITE}")
    toolkit = {
        "etc/ld.so.conf.d/cuda.conf": "/usr/local/cuda/lib64\n",
        "usr/local/cuda": Link("cuda-13.0"),
        "usr/local/cuda-13.0/lib64/libcudart.so.13": Link("libcudart.so.13.0.96"),
        "usr/local/cuda-13.0/lib64/libcudart.so.13.0.96": maker.library(),
    }
    forward = {"usr/local/cuda-13.0/compat/libcuda.so.580.65.06": maker.library()}
    images = {
        "whole": [toolkit, torch],
        "bare": [toolkit, torch, {"usr/.wh.local": ""}],
        "compat": [toolkit, forward, torch],
    }
    write_tree(tmp_path, {name: save(*layers) for name, layers in images.items()})
    cases = [("whole", "580"), ("bare", "580"), ("whole", "535"), ("compat", "535")]
    assert [statuses(name, driver=driver)["torch"] for name, driver in cases] == ["ok", "fails", "fails", "ok"]
    assert statuses("compat", gpu="RTX 3090", driver="535") == {"torch": "fails"}


@pytest.mark.parametrize("save", [docker_image, lambda *layers: tarred(oci_files(*layers))])
@pytest.mark.parametrize(
    ("cache", "later"), [("root/.cache/uv/a", {"root/.cache/.wh.uv": ""}), (f"opt/conda/pkgs/ops/{SITE}", {})]
)
def test_a_hard_link_is_a_file(statuses, launchcheck, maker, tmp_path, save, cache, later):
    ops = distribution("ops", "1", {"ops/k.so": maker.library("sm_90")})
    links = {f"venv/{SITE}/{path}": HardLink(f"{cache}/{path}") for path in ops}
    write_tree(tmp_path, {"image": save(installed(ops, site=cache) | links, later)})
    assert [statuses("image", gpu=gpu) for gpu in ("H100", "A100")] == [{"ops": "ok"}, {"ops": "fails"}]
    assert len(launchcheck("list", tmp_path / "image", "--format", "csv").stdout.splitlines()) == 2


def test_a_folder_replaces_the_link_of_a_lower_layer(statuses, maker, tmp_path):
    lower = {"src/k.so": maker.library("sm_80"), f"{SITE}/ops": Link("/src")}
    upper = installed(distribution("ops", "1", {"ops/k.so": maker.library("sm_90")}))
    write_tree(tmp_path, {"image": docker_image(lower, upper)})
    assert statuses("image") == {"ops": "fails"}


@pytest.mark.parametrize(("variables", "status"), [([], "unknown"), (["LD_LIBRARY_PATH=/none:/opt/cuda"], "ok")])
def test_an_images_loader_looks_where_its_variables_say(statuses, maker, tmp_path, variables, status):
    ops = distribution("ops", "1", {"ops/k.so": maker.library("sm_80", needs=["libcudart.so.13"])})
    files = installed(ops) | {"opt/cuda/libcudart.so.13": maker.library()}
    write_tree(tmp_path, {"image": docker_image(files, variables=variables)})
    assert statuses("image", status=0) == {"ops": status}


@pytest.mark.parametrize(
    ("gpu", "driver", "more", "starts"),
    [
        ("RTX 4090", "550.144", [], False),
        ("RTX 4090", "535.230", [], False),
        ("RTX 4090", "570.124", [], True),
        ("RTX 4090", "550.144", ["NVIDIA_DISABLE_REQUIRE=true"], True),
        ("A100", "535.230", [], True),
        ("A100", "550.144", [], False),
    ],
)
def test_an_image_may_refuse_the_driver(statuses, maker, tmp_path, gpu, driver, more, starts):
    variables = ["NVIDIA_REQUIRE_CUDA=cuda>=12.8 brand=tesla,driver>=535,driver<536", *more]
    write_tree(tmp_path, {"image": docker_image(installed(maker.torch("2.8.0", "12.8")), variables=variables)})
    found = statuses("image", gpu=gpu, driver=driver, status=int(not starts))
    assert found == {"torch": "ok"} | ({} if starts else {"(the image)": "fails"})


@pytest.mark.parametrize(("sees_them", "status"), [("true", "ok"), ("false", "fails")])
def test_a_venv_in_an_image_may_see_the_systems_packages(statuses, maker, tmp_path, sees_them, status):
    files = installed(maker.torch("2.11.0", "13.0"), site=f"usr/local/{SITE}")
    files |= installed(maker.extension("ops", 13, "sm_80"), site=f"opt/venv/{SITE}")
    files["opt/venv/pyvenv.cfg"] = f"home = /usr/local/bin\ninclude-system-site-packages = {sees_them}\n"
    write_tree(tmp_path, {"image": docker_image(files)})
    assert statuses("image") == {"torch": "ok", "ops": status}


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("absent", "absent: cannot open"),
        ("empty", "is no Python environment"),
        ("notes.txt", "is no environment"),
        ("env", "holds no package that uses a GPU"),
        ("shims/python", "is a shim"),
        ("data.tar", "holds no Python environment"),
    ],
)
def test_what_is_no_environment_is_an_error(launchcheck, tmp_path, place, cause):
    venv(tmp_path / "env", distribution("six", "1.16", {}))
    write_tree(
        tmp_path, {"empty/a": "", "notes.txt": "text", "shims/python": "#!/bin/sh", "data.tar": tarred({"a": "b"})}
    )
    assert cause in launchcheck("doctor", place, "--gpu", "T4", cwd=tmp_path, status=2).stderr
