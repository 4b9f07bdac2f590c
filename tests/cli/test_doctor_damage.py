"""What `doctor` and `compat` cannot read is never a pass."""

import gzip
import lzma
import tarfile
import zipfile

import pytest
from crafted import zipped
from environments import SITE, conda_package, distribution, oci_files, tarred, venv, write_tree

pytest_plugins = ["environments"]


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


@pytest.fixture
def good(maker):
    return distribution("good", "1.0", {"good/libgood.so": maker.library("sm_75")})


@pytest.fixture
def on_t4(launchcheck, tmp_path):
    return lambda command, place, status: launchcheck(command, place, "--gpu", "T4", cwd=tmp_path, status=status)


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_a_tar_gz_that_fails_its_checksum(on_t4, good, tmp_path, padding):
    whole = gzip.compress(tarred({**good, "notes": "some text"}) + bytes(padding), compresslevel=0)
    write_tree(tmp_path, {"whole.tgz": whole, "damaged.tgz": flipped(whole, whole.index(b"some text"))})
    on_t4("compat", "whole.tgz", 0)
    assert "damaged.tgz: damaged" in on_t4("compat", "damaged.tgz", 2).stderr


def test_a_gzip_file_may_hold_several_streams_and_padding(on_t4, good, tmp_path):
    plain = tarred(good)
    write_tree(tmp_path, {"a.tgz": gzip.compress(plain[:700]) + gzip.compress(plain[700:]) + bytes(100)})
    on_t4("compat", "a.tgz", 0)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
def test_a_tar_archive_that_stops_between_two_members(on_t4, maker, tmp_path, compress):
    member = tarfile.TarInfo("libgood.so")
    content = maker.library("sm_75") + bytes(1024)
    member.size = len(content)
    write_tree(tmp_path, {"a": compress(member.tobuf() + content + bytes(-len(content) % 512))})
    assert "no mark at its end" in on_t4("compat", "a", 2).stderr


def test_an_empty_layer(on_t4, good, tmp_path):
    files = oci_files({f"usr/{SITE}/{path}": content for path, content in good.items()}, {"top": "layer"})
    top = next(path for path, content in files.items() if content[:2] == b"\x1f\x8b" and len(content) < 300)
    on_t4("doctor", write_tree(tmp_path, files), 0)
    assert "is empty or cut short" in on_t4("doctor", write_tree(tmp_path, {top: ""}), 2).stderr


@pytest.mark.parametrize("name", ["a-1.0-0.conda", "a-1.0-0.tar.bz2", "test/a.whl"])
def test_a_package_in_a_folder_that_cannot_be_read(on_t4, good, tmp_path, name):
    write_tree(tmp_path, {**good, name: zipped(good)[:-100] if name.endswith(".whl") else ""})
    assert name in on_t4("compat", ".", 2).stderr


def test_a_conda_package_that_fails_its_checksum(on_t4, maker, tmp_path):
    packages = [conda_package(name, "1.0", {f"lib/lib{name}.so": maker.library("sm_75")}) for name in "ab"]
    write_tree(tmp_path, {"a.conda": packages[0], "b.conda": flipped(packages[1], 9000)})
    assert "b.conda" in on_t4("doctor", ".", 2).stderr


def test_a_wheel_whose_metadata_fails_its_checksum(on_t4, good, tmp_path):
    whole = zipped(good, zipfile.ZIP_STORED)
    write_tree(tmp_path, {"a.whl": flipped(whole, whole.index(b"Version: 1.0"))})
    assert "METADATA" in on_t4("doctor", "a.whl", 2).stderr


@pytest.mark.parametrize("leaves_link", [False, True])
def test_a_recorded_library_that_is_gone(launchcheck, maker, good, tmp_path, leaves_link):
    ops = distribution("ops", "1.0", {"ops/libops.so": maker.library("sm_90"), "ops/tests/libk.so": maker.library()})
    library = venv(tmp_path, good, ops) / SITE / "ops/libops.so"
    library.unlink()
    if leaves_link:
        library.symlink_to("/cleaned/cache")
    (_, entry) = launchcheck.json("doctor", tmp_path, "--gpu", "T4", status=2)["packages"]
    assert entry["status"] == "unknown" and "ops/libops.so" in entry["findings"][0]["notes"][0]
    assert entry["findings"][0]["fixes"][0]["command"].endswith("install --force-reinstall --no-deps ops==1.0")


def test_tests_and_optional_libraries_may_be_deleted(on_t4, maker, tmp_path):
    spare = ["ops/tests/libk.so", "ops/libcusparseLt.so.0"]
    venv(tmp_path, distribution("ops", "1.0", dict.fromkeys(["ops/_C.so", *spare], maker.library("sm_75"))))
    for path in spare:
        (tmp_path / SITE / path).unlink()
    on_t4("doctor", ".", 0)


def test_a_pytorch_without_its_cuda_library(on_t4, maker, tmp_path):
    (venv(tmp_path, maker.torch("2.11.0", "13.0", "sm_75")) / SITE / "torch/lib/libtorch_cuda.so").unlink()
    assert "install torch again" in on_t4("doctor", ".", 2).stdout


def test_two_builds_of_one_package_are_judged_apart(launchcheck, maker, tmp_path):
    for build, target in {"cu118": "sm_90", "cu128": "sm_75"}.items():
        wheel = zipped(distribution("ops", f"1.0+{build}", {"ops/libops.so": maker.library(target)}))
        write_tree(tmp_path, {f"ops-{build}.whl": wheel})
    report = launchcheck.json("doctor", tmp_path, "--gpu", "T4", status=1)
    assert [(each["version"], each["status"]) for each in report["packages"]] == [
        ("1.0+cu118", "fails"),
        ("1.0+cu128", "ok"),
    ]
    assert "ops-cu118.whl" in report["packages"][0]["environment"]
