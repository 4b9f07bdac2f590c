"""Prints where the package tables in data/ differ from the registries, and exits with 1 if they do.

It has `launchcheck doctor` write its fixes for each platform, Python and kind of GPU, and resolves them. Then it has
`doctor` read the newest wheel of each package. It needs pip and uv, and micromamba for conda-forge.
"""

import argparse
import csv
import fnmatch
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "data"
UV = [sys.executable, "-m", "uv"]
PIP = [sys.executable, "-m", "pip"]
REGISTRIES = ("pypi", "pytorch", "conda-forge")
CONDA_PYTHON = "3.12"
# Between them these choose each CUDA that is still in use.
MACHINES = (("sm_70", "570"), ("sm_90", "550"), ("sm_90", "570"), ("sm_90", "580"), ("sm_120", "580"))


@dataclass(frozen=True)
class Platform:
    cpu: str
    for_uv: str
    for_conda: str


LINUX = Platform("x86_64", "x86_64-manylinux_2_35", "linux-64")
WINDOWS = Platform("x86_64", "x86_64-pc-windows-msvc", "win-64")
PLATFORMS = (LINUX, Platform("aarch64", "aarch64-manylinux_2_35", "linux-aarch64"), WINDOWS)


def table(name: str) -> list[dict[str, str]]:
    with (DATA / name).open() as file:
        return list(csv.DictReader(file))


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def run(*command: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def resolve(requirements: list[str], platform: Platform, python: str, *options: str) -> dict[str, str] | str:
    """The version of each distribution that uv would install, or its complaint."""
    where = ["--python-platform", platform.for_uv, "--python-version", python, "--only-binary", ":all:"]
    plain = ["--quiet", "--native-tls", "--no-annotate", "--no-header"]
    result = run(*UV, "pip", "compile", "-", *where, *plain, *options, text="\n".join(requirements))
    if result.returncode != 0:
        return " ".join(result.stderr.split())[:300]
    return dict(re.findall(r"^([\w.-]+)==(\S+)", result.stdout, re.MULTILINE))


@cache
def conda_builds(name: str, platform: Platform) -> list[tuple[str, str]]:
    """The version and build string of each package of that name on conda-forge."""
    found = run("micromamba", "search", "--json", "-c", "conda-forge", "--platform", platform.for_conda, name)
    found.check_returncode()
    return [(each["version"], each["build"]) for each in json.loads(found.stdout)["result"]["pkgs"] or []]


def conda_has(requirement: str, platform: Platform) -> bool:
    """Takes `name=version=build`. A bound, as in `name<version`, is not checked."""
    name, version, build = [*re.split("[<>]", requirement)[0].split("="), "*", "*"][:3]
    return any(
        fnmatch.fnmatch(f"{own}.", f"{version.removesuffix('.*')}.*") and fnmatch.fnmatch(own_build, build)
        for own, own_build in conda_builds(name, platform)
    )


class Comparison:
    def __init__(self, program: str, registries: list[str], folder: Path) -> None:
        self.program, self.registries, self.folder = program, registries, folder
        self.tried: set[tuple[str, Platform, str]] = set()
        self.resolved = self.skipped = self.wheels = 0

    def doctor(self, place: Path, *options: str) -> list[dict[str, Any]]:
        result = run(self.program, "doctor", place, "--format", "json", *options)
        return list(json.loads(result.stdout)["packages"]) if result.stdout else []

    def broken_environment(self, name: str, version: str, platform: Platform, python: str, conda: bool) -> Path:
        """The package's one library is for a CPU that no platform has, so `doctor` asks for a published build."""
        prefix = Path(tempfile.mkdtemp(dir=self.folder))
        site = "Lib/site-packages" if platform == WINDOWS else f"lib/python{python}/site-packages"
        interpreter = Path(sys.executable).read_bytes()
        files = {f"{site}/own/own.so": interpreter[:18] + b"\x15\0" + interpreter[20:]}
        if conda:
            files["conda-meta/own.json"] = json.dumps({"name": name, "version": version, "files": [*files]}).encode()
        else:
            files[f"{site}/own.dist-info/METADATA"] = f"Name: {name}\nVersion: {version}\n".encode()
            files[f"{site}/own.dist-info/RECORD"] = b"own/own.so,,\n"
            files["pyvenv.cfg"] = f"version = {python}\n".encode()
        for path, content in files.items():
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            (prefix / path).write_bytes(content)
        return prefix

    def commands(self, name: str, version: str, platform: Platform, python: str, conda: bool) -> Iterator[str]:
        prefix = self.broken_environment(name, version, platform, python, conda)
        for gpu, driver in MACHINES:
            (entry,) = self.doctor(prefix, "--gpu", gpu, "--driver", driver, "--host-cpu", platform.cpu)
            if command := entry["findings"][0]["fixes"][0].get("command"):
                yield command.split(" && ")[-1].replace(f" --prefix {prefix}", "")
        shutil.rmtree(prefix)

    def complaint(self, command: str, platform: Platform, python: str) -> str:
        """Empty if the command resolves, was tried before, or is for a registry that was not asked for."""
        words = [word for word in shlex.split(command)[2:] if word != "--force-reinstall"]
        registry = "conda-forge" if words[0] == "-c" else "pytorch" if "--index-url" in words else "pypi"
        key = (command, platform, python)
        if key in self.tried:
            return ""
        self.tried.add(key)
        if registry not in self.registries:
            self.skipped += 1
            return ""
        self.resolved += 1
        if registry != "conda-forge":
            requirements, index = (words[:-2], words[-2:]) if registry == "pytorch" else (words, [])
            outcome = resolve(requirements, platform, python, *index)
            return outcome if isinstance(outcome, str) else ""
        missing = [wanted for wanted in words[2:] if not conda_has(wanted, platform)]
        return f"conda-forge has no {missing[0]}" if missing else ""

    def complaints(self, name: str, version: str, platform: Platform, python: str, conda: bool) -> Iterator[str]:
        for command in self.commands(name, version, platform, python, conda):
            if complaint := self.complaint(command, platform, python):
                yield f"package_builds.csv: {platform.for_conda}, Python {python}: {command}: {complaint}"

    def fixes(self, package: str, name: str) -> Iterator[str]:
        """For the newest release that each Python can have, as that is the one which users get."""
        rows = [row for row in table("package_pythons.csv") if row["package"] == package]
        pythons = sorted({row["python"] for row in table("package_pythons.csv")}, key=release)
        for python, platform in product(pythons, PLATFORMS):
            known = [row for row in rows if release(row["python"]) <= release(python)]
            newest = resolve([name], platform, python, "--no-deps") if known else ""
            if isinstance(newest, str):
                continue
            version = newest[name]
            if platform == LINUX and known[-1]["to_release"] and release(version) > release(known[-1]["to_release"]):
                yield f"package_pythons.csv: {name} {version} has a wheel for Python {python}"
            yield from self.complaints(name, version, platform, python, conda=False)
        conda_name = "pytorch" if package == "torch" else package
        for platform in PLATFORMS if "conda-forge" in self.registries else ():
            if versions := [version for version, _ in conda_builds(conda_name, platform)]:
                yield from self.complaints(conda_name, max(versions, key=release), platform, CONDA_PYTHON, conda=True)

    def newest_wheel(self, facts: dict[str, str], requirement: str, builds: list[dict[str, str]]) -> Iterator[str]:
        pins = resolve([requirement], LINUX, "3.13")
        if isinstance(pins, str):
            yield f"packages.csv: {requirement}: {pins}"
            return
        patterns = facts["distributions"].split("|")
        own = [f"{name}=={pins[name]}" for name in pins if any(fnmatch.fnmatch(name, each) for each in patterns)]
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        plain = ["--no-deps", "--no-cache-dir", "--only-binary", ":all:", "--python-version", "3.13"]
        run(*PIP, "download", *plain, "--dest", folder, *own).check_returncode()
        self.wheels += 1
        for entry in self.doctor(folder, "--gpu", "sm_90"):
            label, own_release = f"{entry['name']} {entry['version']}", release(entry["version"])
            if entry["status"] not in ("ok", "jit"):
                yield f"packages.csv: {label} is `{entry['status']}` on sm_90: {entry['summary']}"
            rows = [
                row
                for row in builds
                if release(row["from_release"]) <= own_release <= release(row["to_release"] or entry["version"])
                and row["cuda"].split(".")[0] == (entry["cuda"] or row["cuda"]).split(".")[0]
            ]
            if builds and not rows:
                yield f"package_builds.csv: no row has {label} for CUDA {entry['cuda']}"
            for target in re.findall(r"sm_\d+", rows[-1]["targets"]) if rows else []:
                if any(other["status"] == "fails" for other in self.doctor(folder, "--gpu", target)):
                    yield f"package_builds.csv: {label} has no code for {target}"
        shutil.rmtree(folder)

    def differences(self, facts: dict[str, str]) -> Iterator[str]:
        builds = [
            row
            for row in table("package_builds.csv")
            if (row["package"], row["installer"]) == (facts["package"], "pip")
            and any(fnmatch.fnmatch("linux-x86_64", pattern) for pattern in row["platforms"].split("|"))
        ]
        requirement = builds[-1]["requirement"].replace("{pin}", "") if builds else facts["package"]
        if builds:
            name = requirement.split("[")[0]
            # Most who need onnxruntime-gpu start from its CPU edition.
            yield from self.fixes(facts["package"], name.removesuffix("-gpu"))
        yield from self.newest_wheel(facts, requirement, builds)


def main() -> int:
    known = {row["package"]: row for row in table("packages.csv")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launchcheck", default="build/bin/launchcheck")
    parser.add_argument("--package", action="append", choices=known, help="repeatable (default: all)")
    parser.add_argument("--registry", action="append", choices=REGISTRIES, help="whose fixes to resolve (default: all)")
    options = parser.parse_args()
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(options.launchcheck, options.registry or list(REGISTRIES), Path(folder))
        for package in options.package or known:
            for difference in comparison.differences(known[package]):
                print(difference, flush=True)
                count += 1
    print(
        f"{count} differences in {comparison.resolved} fixes and the newest wheels of {comparison.wheels} packages; "
        f"{comparison.skipped} fixes are for other registries"
    )
    return 1 if count else 0
