"""Tiny packages, environments and container images, laid out as pip, conda and Docker lay out real ones.

It is also a plugin, which tests import from: PYTEST_DONT_REWRITE.
"""

import gzip
import hashlib
import io
import json
import struct
import tarfile
import zipfile

import pytest
from conftest import tool
from crafted import zipped

SITE = "lib/python3.12/site-packages"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(as_bytes(content))
    return root


class Link(str):
    """In a tar archive, a symbolic link to this path."""


class HardLink(Link):
    """Another name of the earlier member with this path."""


def tarred(files, compression=""):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Link):
                member.type = tarfile.LNKTYPE if isinstance(content, HardLink) else tarfile.SYMTYPE
                member.linkname = content
                archive.addfile(member)
            else:
                member.size = len(as_bytes(content))
                archive.addfile(member, io.BytesIO(as_bytes(content)))
    return output.getvalue()


def zstd_stored(content):
    """A frame of raw blocks (RFC 8878)."""
    blocks = [content[start : start + 65536] for start in range(0, len(content), 65536)]
    headers = [(len(block) << 3 | (block is blocks[-1])).to_bytes(3, "little") for block in blocks]
    return b"\x28\xb5\x2f\xfd\0\x38" + b"".join(map(bytes.__add__, headers, blocks))


def conda_package(name, version, files):
    info = {"info/index.json": json.dumps({"name": name, "version": version})}
    parts = {f"pkg-{name}.tar.zst": zstd_stored(tarred(files)), f"info-{name}.tar.zst": zstd_stored(tarred(info))}
    return zipped({"metadata.json": "{}", **parts}, zipfile.ZIP_STORED)


def docker_image(*layers, variables=()):
    members = {f"{number:064}/layer.tar": tarred(files) for number, files in enumerate(layers)}
    manifest = json.dumps([{"Config": "c.json", "Layers": list(members)}])
    return tarred({**members, "c.json": json.dumps({"config": {"Env": variables}}), "manifest.json": manifest})


def oci_files(*layers):
    """With an index within the index, an attestation, and a platform that was not saved, as buildx makes them."""
    files = {"oci-layout": "{}"}

    def blob(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": kind, "digest": f"sha256:{digest}"}

    image = blob("manifest", {"layers": [blob("layer.v1.tar+gzip", gzip.compress(tarred(each))) for each in layers]})
    attestation = blob("manifest", {"layers": [blob("in-toto+json", {})]})
    index = blob("index", {"manifests": [{"digest": "sha256:0"}, image, attestation]})
    return {**files, "index.json": json.dumps({"manifests": [index]})}


def for_arm(library):
    return library[:18] + struct.pack("<H", 183) + library[20:]


def distribution(name, version, files, installer="pip"):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    record = "".join(f"{path},,{len(content)}\n" for path, content in files.items())
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {**files, f"{info}/METADATA": metadata, f"{info}/RECORD": record, f"{info}/INSTALLER": installer}


def installed(*packages, site=SITE):
    return {f"{site}/{path}": content for package in packages for path, content in package.items()}


def venv(prefix, *packages):
    """Its interpreter leaves a mark if it is run."""
    write_tree(prefix, {"pyvenv.cfg": "home = /nowhere\n", "bin/python": f"#!/bin/sh\ntouch '{prefix}/was-run'\n"})
    (prefix / "bin/python").chmod(0o755)
    return write_tree(prefix, installed(*packages))


class Maker:
    """Builds libraries, and the packages that hold them."""

    def __init__(self, make_once, nvcc):
        self.make_once, self.nvcc = make_once, nvcc

    def _made(self, description, make):
        return self.make_once("package-" + hashlib.sha256(repr(description).encode()).hexdigest()[:16], make)

    def fatbin(self, targets, kernel="scale", ptx="7.0"):
        def make(path):
            body = f".visible .entry {kernel}() {{ ret; }}" if kernel else ".visible .func idle() { ret; }"
            path.with_suffix(".ptx").write_text(f".version {ptx}\n.target sm_75\n.address_size 64\n{body}\n")
            codes = [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in targets.split()]
            self.nvcc("-fatbin", "--compress-mode=none", *codes, path.with_suffix(".ptx"), "-o", path)

        return self._made((targets, kernel, ptx), make)

    def _library(self, soname, needs, fatbins, options=()):
        def make(path):
            source = "".join(f'.section .nv_fatbin, "a"\n.balign 8\n.incbin "{each}"\n' for each in fatbins)
            needed = [self._library(name, (), ()) for name in needs]
            flags = ["-shared", "-nostdlib", f"-Wl,-soname,{soname},--no-as-needed,-z,noexecstack", *options, *needed]
            tool("cc")(*flags, "-x", "assembler", "-", "-o", path, input=source)

        return self._made((soname, needs, fatbins, options), make)

    def library(self, *modules, needs=(), options=()):
        """Each module is its targets, or the arguments of `fatbin`."""
        fatbins = [self.fatbin(*([module] if isinstance(module, str) else module)) for module in modules]
        return self._library("lib.so", tuple(needs), tuple(fatbins), tuple(options)).read_bytes()

    def nvidia(self, name, version, *files, code=()):
        return distribution(name, version, {f"nvidia/{name}/lib/{file}": self.library(*code) for file in files})

    def runtime(self, cuda):
        major = cuda.split(".")[0]
        return self.nvidia("nvidia-cuda-runtime" + ("-cu12" if major == "12" else ""), cuda, f"libcudart.so.{major}")

    def torch_files(self, cuda, *modules, needs=()):
        files = {"torch/version.py": f"__all__ = ['cuda', 'hip']\ncuda: Optional[str] = {cuda!r}\n"}
        if cuda:
            files["torch/lib/libtorch_cuda.so"] = self.library(*modules, needs=[f"libcudart.so.{cuda[:2]}", *needs])
        return files

    def torch(self, version, cuda=None, targets="sm_80 sm_90", needs=(), installer="pip"):
        """With its runtime."""
        own = distribution("torch", version, self.torch_files(cuda, targets, needs=needs), installer)
        return own | (self.runtime(cuda) if cuda else {})

    def extension(self, name, major, *modules):
        library = self.library(*modules, needs=[f"libcudart.so.{major}", "libtorch_cuda.so"])
        return distribution(name, "1.0", {f"{name.replace('-', '_')}/_C.so": library})


@pytest.fixture(scope="session")
def maker(make_once, nvcc):
    return Maker(make_once, nvcc)
