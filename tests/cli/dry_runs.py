"""Dry runs in a process group and a folder of their own, and the programs for them.

The tests import this before pytest loads it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import DATA, PROGRAM

PROGRAMS = DATA / "dry"
TURING, AMPERE, HOPPER = (f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (75, 80, 90))
TURING_PTX = "-gencode=arch=compute_75,code=compute_75"
PATIENCE = 90


def library(name):
    """It lies in the toolkit, or in a wheel's folder beside the toolkit's."""
    homes = [Path(folder).resolve().parent for folder in os.environ["PATH"].split(os.pathsep)]
    homes = [home for home in homes if home.name == "cu13" or (home / "bin" / "nvcc").exists()]
    found = [path for home in homes for at in (home, home.parent / name) for path in at.glob(f"lib*/lib{name}.so.*")]
    assert found, f"lib{name} is not beside nvcc; `make test` fetches it"
    return min(found, key=lambda path: len(path.name))


@dataclass
class Ended:
    status: int
    stdout: str
    stderr: str
    report: dict | None

    @property
    def failures(self):
        return [verdict for verdict in self.report["verdicts"] if verdict["launches"] is False]

    @property
    def warnings(self):
        return "\n".join(self.report["warnings"])


class Running:
    def __init__(self, folder, *command, gpus=("T4",), options=(), text=False, env=(), stdin=None, prepare=None):
        self.folder, self.temporary = folder, folder / "tmp"
        self.temporary.mkdir(exist_ok=True)
        (folder / "report.json").unlink(missing_ok=True)
        arguments = [word for gpu in gpus for word in ("--gpu", gpu)] + list(options)
        arguments += [] if text else ["--format", "json", "--output", "report.json"]

        def before_exec():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # which a background job ignores
                signal.signal(number, signal.SIG_DFL)
            if prepare:
                prepare()

        with open(folder / "stdout", "w") as stdout, open(folder / "stderr", "w") as stderr:
            self.process = subprocess.Popen(
                [PROGRAM, "run", "--dry", *arguments, "--", *command],
                cwd=folder,
                env=os.environ | {"TMPDIR": str(self.temporary)} | dict(env),
                stdin=subprocess.DEVNULL if stdin is None else stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                preexec_fn=before_exec,  # noqa: PLW1509
            )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait(timeout=PATIENCE)

    def text(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def wait_for(self, word, name="stdout"):
        deadline = time.monotonic() + PATIENCE
        while word not in self.text(name):
            assert time.monotonic() < deadline, self.text("stderr")
            time.sleep(0.01)

    def finish(self):
        status = self.process.wait(timeout=PATIENCE)
        return Ended(status, self.text("stdout"), self.text("stderr"), json.loads(self.text("report.json") or "null"))


@pytest.fixture
def start(tmp_path):
    return lambda *command, **more: Running(tmp_path, *command, **more)


@pytest.fixture
def play(start):
    def run(*command, **more):
        with start(*command, **more) as running:
            return running.finish()

    return run


@pytest.fixture(scope="session")
def steps_object(build_once):
    return build_once("dry_steps.o", "-g", TURING, TURING_PTX, "-c", PROGRAMS / "steps.cu")


@pytest.fixture(scope="session")
def steps(build_once, steps_object):
    """It has machine code for a T4. Later GPUs compile its PTX."""
    return build_once("dry_steps", "--no-device-link", steps_object)


@pytest.fixture(scope="session")
def plugin(build_once):
    return build_once("plugin.so", "-arch=sm_90", "-shared", "-Xcompiler=-fPIC", PROGRAMS / "plugin.cu")


@pytest.fixture(scope="session")
def reads_object(build_once):
    return build_once("reads.o", "-g", TURING, TURING_PTX, "-Xcompiler=-fPIC", "-c", PROGRAMS / "reads.cu")


@pytest.fixture(scope="session")
def reads(build_once, reads_object):
    return build_once("reads", "--no-device-link", reads_object)


@pytest.fixture(scope="session")
def reads_library(build_once, reads_object):
    return build_once("libreads.so", "--no-device-link", "-shared", reads_object)


@pytest.fixture(scope="session")
def sizes(build_once):
    return build_once("sizes", "-g", HOPPER, PROGRAMS / "sizes.cu")
