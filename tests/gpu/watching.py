"""Runs a program under `launchcheck run`. All that is seen is printed, which pytest shows when a test fails."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import DATA, PROGRAM, ROOT, rules

BUILT = Path(os.environ.get("GPU_PROGRAMS", ROOT / "build" / "gpu-programs")).resolve()
SOURCES = Path(__file__).resolve().parent / "programs"
UNCHECKED = DATA / "hopper" / "unchecked.cu"
TOOLKITS = [12, 13]


def built(name):
    if not (BUILT / name).exists():
        pytest.skip(f"{name} is not built; `make gpu-programs` needs CUDA 13's nvcc, and NVCC12 for CUDA 12")
    return BUILT / name


def execute(*command, env=None):
    command = list(map(str, command))
    print("$", shlex.join(command))
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        env={**os.environ, **(env or {})},
        check=False,
    )
    print(f"status: {result.returncode}\nstdout: {result.stdout[-2000:]}\nstderr: {result.stderr[-4000:]}")
    return result


def read_report(path):
    """The JSON report, once the model has been found to agree with the GPU on each launch in it."""
    assert path.exists(), f"{path.name} was not written"
    print(f"{path.name}:")
    try:
        report = json.loads(path.read_text())
    except json.JSONDecodeError:
        pytest.fail(f"the report is not JSON: {path.read_text()[:4000]!r}")
    print({key: value for key, value in report.items() if key != "verdicts"})
    for verdict in report["verdicts"]:
        print(" ", describe(verdict))
    assert report["format"] == 1
    observed = [verdict for verdict in report["verdicts"] if verdict.get("observed")]
    assert observed, "nothing was seen on the GPU"
    assert [verdict["kernel"] for verdict in observed if verdict.get("model_agrees") is not True] == []
    return report


def describe(verdict):
    """A good launch in brief, and any other in full."""
    if verdict["launches"] and verdict.get("model_agrees") and not verdict.get("opt_in_error"):
        keys = ["kernel", "count", "grid", "block", "regs", "static_smem", "dynamic_smem"]
        return " ".join(f"{key}={str(verdict.get(key))[:60]}" for key in keys)
    return json.dumps({key: value for key, value in verdict.items() if value not in (None, [])})


@dataclass
class Watched:
    process: subprocess.CompletedProcess
    report: dict

    @property
    def verdicts(self):
        return self.report["verdicts"]

    @property
    def failures(self):
        return [verdict for verdict in self.verdicts if verdict["launches"] is False]

    @property
    def totals(self):
        return self.report["launches"], self.report["failed_launches"]

    @property
    def errors(self):
        """What the program's own CUDA calls returned."""
        return [int(code) for code in re.findall(r"^error (\d+)$", self.process.stdout, re.MULTILINE)]

    def printed(self, label):
        found = re.search(rf"^{re.escape(label)} (\S+)$", self.process.stdout, re.MULTILINE)
        assert found, f"the program did not print {label!r}"
        return found[1]


def watch(*command, options=(), status=(1,), env=None):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "report.json"
        process = execute(PROGRAM, "run", "--format", "json", "--output", output, *options, "--", *command, env=env)
        report = read_report(output)
    assert process.returncode in status
    return Watched(process, report)


def line_of(source, ending):
    """The file's name and the number of its one line that ends so."""
    (line,) = [number for number, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(ending)]
    return source.name, line


def place(verdict, key="location"):
    location = verdict.get(key) or {}
    return Path(location.get("file") or "").name, location.get("line")


def is_unchecked(verdict):
    return "unchecked" in rules(verdict, "warning")
