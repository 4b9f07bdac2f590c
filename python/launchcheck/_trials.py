"""The program that runs dry for the sweep of a function. It imports once, and forks for each trial.

Its standard input is a socket to launchcheck (src/sweep/worker.cpp). Each order, "load FILE" or "run SIZE", is answered
with an exit status.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import pickle
import platform
import signal
import site
import socket
import struct
import sys
import sysconfig
import traceback
from collections.abc import Callable
from typing import IO, NoReturn

#: Where installed packages and Python's own modules lie.
LIBRARY_FOLDERS = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
is_serving = False

_LENGTH = struct.Struct("=Q")
_CLONE = {"x86_64": 56, "aarch64": 220}
#: Slow work that each trial would otherwise repeat. Triton's key is a hash of its own 400 MB.
_ONCE_IN_A_PROCESS = (
    ("torch", "torch.cuda.init()"),
    ("triton", "triton.runtime.cache.triton_key()"),
    ("triton", "triton.compiler.compiler.triton_key()"),
)


def _fork_unnoticed() -> int:
    """PyTorch, like CUDA, refuses to work in the child of a process that has touched the GPU.

    They hear of a fork through the C library, so the system is asked directly. An emulated GPU is only memory, and each
    child has its own copy.
    """
    python = ctypes.PyDLL(None, use_errno=True)
    python.PyOS_BeforeFork()
    child: int = python.syscall(*map(ctypes.c_long, (_CLONE[platform.machine()], signal.SIGCHLD, 0, 0, 0, 0)))
    (python.PyOS_AfterFork_Parent if child else python.PyOS_AfterFork_Child)()
    if child < 0:
        raise OSError(ctypes.get_errno(), "cannot fork for a trial")
    return child


def _status_of(work: Callable[[], object]) -> int:
    status = 0
    try:
        work()
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
        status = 1
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return status


class _Trials:
    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._file = ""
        self._function: Callable[[int], object]
        #: Libraries that the last trial had to import itself, which the later ones are spared.
        self._late_imports: list[str] = []

    def load(self, file: str) -> None:
        if file != self._file:
            with open(file, "rb") as pickled:
                self._function = pickle.load(pickled)
            self._file = file
        for name in self._late_imports:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        self._late_imports.clear()
        for package, statement in _ONCE_IN_A_PROCESS:
            if package in sys.modules:
                with contextlib.suppress(Exception):  # another release only takes longer
                    exec(statement, {package: sys.modules[package]})  # noqa: S102
        gc.freeze()  # a child's collector would otherwise touch, and so copy, all of our memory

    def run(self, size: int) -> int:
        with open(os.memfd_create("imports"), "w+") as imports:
            child = _fork_unnoticed()
            if child == 0:
                self._be_trial(size, imports)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            imports.seek(0)
            self._late_imports = imports.read().split()
        return status if status >= 0 else 128 - status

    def _be_trial(self, size: int, imports: IO[str]) -> NoReturn:
        status = 1
        try:
            self._line.close()
            known = len(sys.modules)
            status = _status_of(lambda: self._function(size))
            for name, module in list(sys.modules.items())[known:]:
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(LIBRARY_FOLDERS):
                    print(name, file=imports)
            imports.flush()
        finally:
            os._exit(status)


def serve() -> None:
    global is_serving
    is_serving = True
    del sys.argv[1:]
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    trials = _Trials(line)
    while header := line.recv(_LENGTH.size, socket.MSG_WAITALL):
        order, _, word = os.fsdecode(line.recv(_LENGTH.unpack(header)[0], socket.MSG_WAITALL)).partition(" ")
        status = trials.run(int(word)) if order == "run" else _status_of(lambda: trials.load(word))  # noqa: B023
        answer = str(status).encode()
        line.sendall(_LENGTH.pack(len(answer)) + answer)
