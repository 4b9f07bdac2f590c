"""Sweeps of a command, or of a function. A function's trials run in workers that are kept for the next sweep."""

from __future__ import annotations

import atexit
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _trials
from ._commands import LaunchcheckError, _call, _flags
from ._paths import program
from ._pickling import Pickler
from .reports import SweepReport

if TYPE_CHECKING:
    from ._commands import File, Value

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from launchcheck._trials import serve; serve()"
#: The threads of a pool would be missing in a forked trial.
_NO_THREAD_POOLS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
#: These options steer the search, so they may differ between the sweeps of one worker.
_OF_THE_SEARCH = ("gpu", "from", "to", "step", "timeout", "host_memory")
_MOST_IDLE = 4
#: Less than a command gets, whose start alone takes seconds.
_COMPUTE_SECONDS = 0.2


def _last_edit() -> float:
    """When the user last changed a module of their own."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    own = [file for file in files if isinstance(file, str) and not file.startswith(_trials.LIBRARY_FOLDERS)]
    return max((os.stat(file).st_mtime for file in own if os.path.exists(file)), default=0)


class _Worker:
    """A dry run of _trials.py as one GPU. It ends when its line is closed."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.started = time.time()
        self.line, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                **setup, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )

    def close(self) -> None:
        self.line.close()
        self._process.wait()


class _IdleWorkers:
    def __init__(self) -> None:
        self._forget()
        atexit.register(lambda: self.give_back([], 0))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        for worker in getattr(self, "_workers", ()):
            worker.line.close()
        self._workers: list[_Worker] = []
        self._lock = threading.Lock()

    def take(self, setup: dict[str, Any]) -> _Worker:
        last_edit = _last_edit()
        with self._lock:
            for worker in reversed(self._workers):
                if worker.setup == setup and worker.started > last_edit:
                    self._workers.remove(worker)
                    return worker
        return _Worker(setup)

    def give_back(self, workers: list[_Worker], most: int) -> None:
        with self._lock:
            self._workers += workers
            while len(self._workers) > most:
                self._workers.pop(0).close()


_idle = _IdleWorkers()


def _sweep_function(
    function: Callable[[int], object], options: dict[str, Any], capture: bool, cwd: File | None, env: Mapping[str, str]
) -> SweepReport:
    if _trials.is_serving:
        raise LaunchcheckError("its module starts a sweep when it is imported; put that into a function")
    options = {"compute": _COMPUTE_SECONDS, **options}
    of_trials = _flags({name: value for name, value in options.items() if name not in _OF_THE_SEARCH})
    python = [sys.executable, "-c", _SERVE, *map(os.path.abspath, sys.path)]
    environment = {**env, **_NO_THREAD_POOLS, "LAUNCHCHECK_SWEEP_WORKER": "function"}
    environment.pop("PYTEST_CURRENT_TEST", None)
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "function").open("wb") as file:
            try:
                Pickler(file).dump(function)
            except (pickle.PickleError, TypeError, AttributeError, RuntimeError) as error:
                raise LaunchcheckError(
                    f"the function uses something that cannot be copied to its trials ({error}); make that inside the "
                    "function, or in a module that it imports"
                ) from error
        workers = []
        try:
            for gpu in options["gpu"]:
                words = [program(), "sweep", f"--gpu={gpu}", *of_trials, "--", *python]
                workers.append(_idle.take({"args": words, "cwd": os.path.abspath(cwd or "."), "env": environment}))
            lines = [worker.line.fileno() for worker in workers]
            env = {**env, "LAUNCHCHECK_SWEEP_KEPT_WORKERS": ",".join(map(str, lines))}
            done = _call("sweep", [file.name, "{}"], options, capture, cwd=cwd, env=env, pass_fds=lines)
            if not done.data["interrupted"]:
                _idle.give_back(workers, max(_MOST_IDLE, len(workers), threading.active_count()))
                workers = []
        finally:
            for worker in workers:
                worker.close()
    return SweepReport(done.data, done.status)


def sweep(
    target: Callable[[int], object] | Sequence[File],
    *,
    gpu: str | Sequence[str],
    from_: int | None = None,
    to: int | None = None,
    step: int | None = None,
    progress: bool = False,
    cwd: File | None = None,
    env: Mapping[str, str] | None = None,
    **options: Value,
) -> SweepReport:
    """For which sizes does this work? `target` is a function of the size, or a command with "{}" in the size's place.

    With `to`, the report is true only if every size up to it passes. With `progress`, each trial prints a line.
    """
    if isinstance(target, str):
        raise TypeError("the command is a list of words, as for subprocess.run")
    options = {"gpu": [gpu] if isinstance(gpu, str) else list(gpu), "from": from_, "to": to, "step": step, **options}
    if callable(target) and sys.platform == "linux":
        return _sweep_function(target, options, not progress, cwd, os.environ if env is None else env)
    done = _call("sweep", ["{}"] if callable(target) else target, options, not progress, cwd=cwd, env=env)
    return SweepReport(done.data, done.status)
