"""From Python's values to a command line, and from its JSON to a report."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._paths import program
from .reports import CheckReport, CompatReport, DoctorReport, Explanation, RunReport

if TYPE_CHECKING:
    File = str | os.PathLike[str]
    Names = str | Sequence[str] | None
    Size = int | str | tuple[int, ...] | None
    Value = bool | float | File | Sequence[File] | Size

_SIZES = ("grid", "block", "cluster", "required_cluster")


class LaunchcheckError(Exception):
    """Bad usage or unreadable input, so that there is no report."""


def _flags(options: Mapping[str, Value]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, (list, tuple)):
            words = ["x".join(map(str, value))] if name in _SIZES else value
            flags += [f"{flag}={word}" for word in words]
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


@dataclass
class _Ended:
    data: dict[str, Any]
    status: int
    stdout: str | None
    stderr: str | None


def _call(
    command: str, operands: Sequence[File], options: Mapping[str, Value], capture: bool = True, **process: Any
) -> _Ended:
    with tempfile.TemporaryDirectory() as folder:
        # `run` fills in placeholders, and under a launcher adds the rank to a name that has none.
        report = os.path.join(folder.replace("%", "%%"), "%p.json") if command == "run" else Path(folder, "0.json")
        words = [program(), command, "--format=json", f"--output={report}", *_flags(options), "--", *operands]
        # These are files, since a pipe would keep us waiting for any child that outlives the program.
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        with streams[0].open("ab") as stdout, streams[1].open("ab") as stderr:
            if capture:
                process.update(stdout=stdout, stderr=stderr)
            status = subprocess.run(words, check=False, **process).returncode
        printed, said = (path.read_text("utf-8", "replace") if capture else None for path in streams)
        for written in Path(folder).glob("*.json"):
            return _Ended(json.loads(written.read_bytes()), status, printed, said)
        raise LaunchcheckError((said or f"launchcheck {command} ended with status {status}").strip())


def check(
    *inputs: File, gpu: Names = None, kernel: Names = None, grid: Size = None, block: Size = None, **options: Value
) -> CheckReport:
    """Will these launches succeed? Any other option of the command is a keyword, as in `dynamic_smem="64K"`."""
    done = _call("check", inputs, {"gpu": gpu, "kernel": kernel, "grid": grid, "block": block, **options})
    return CheckReport(done.data, done.status)


def doctor(*environment: File, gpu: Names = None, driver: str | None = None, **options: Value) -> DoctorReport:
    """Will its GPU packages work? By default the environment is the one that this Python runs in."""
    done = _call("doctor", environment or [sys.executable], {"gpu": gpu, "driver": driver, **options})
    return DoctorReport(done.data, done.status)


def compat(*inputs: File, gpu: Names = None, driver: str | None = None, **options: Value) -> CompatReport:
    """Which GPUs and drivers do these binaries or wheels support?"""
    done = _call("compat", inputs, {"gpu": gpu, "driver": driver, **options})
    return CompatReport(done.data, done.status)


def explain(error: str | BaseException, *, gpu: Names = None, **options: Value) -> Explanation:
    """What does this message, traceback or exception mean?"""
    text = (
        error
        if isinstance(error, str)
        else "".join(traceback.format_exception(type(error), error, error.__traceback__))
    )
    done = _call("explain", ["-"], {"gpu": gpu, **options}, input=text.encode(errors="replace"))
    return Explanation(done.data, done.status)


def run(
    command: Sequence[File],
    *,
    dry: bool = False,
    gpu: Names = None,
    capture: bool = True,
    cwd: File | None = None,
    env: Mapping[str, str] | None = None,
    **options: Value,
) -> RunReport:
    """Watch a program's launches. With `capture=False` its output goes where ours does."""
    if isinstance(command, str):
        raise TypeError("the command is a list of words, as for subprocess.run")
    done = _call("run", command, {"dry": dry, "gpu": gpu, **options}, capture, cwd=cwd, env=env)
    return RunReport(done.data, done.status, done.stdout, done.stderr)
