"""Puts our kernels in place of PyTorch's CUDA kernels."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from . import CPU, SHOWS_FAILURES, budget, guest, tensors
from .calls import Call
from .guest import TRUE
from .operators import Operator, kernels_to_wrap

_KEY = torch._C.DispatchKey
_ONLY_KERNELS = torch._C.DispatchKeySet(_KEY.BackendSelect)
_NOTHING_ABOVE = functools.reduce(
    lambda keys, key: keys | torch._C.DispatchKeySet(key),
    [
        _KEY.AutogradFunctionality,
        _KEY.AutogradOther,
        _KEY.AutogradNestedTensor,
        _KEY.ADInplaceOrView,
        _KEY.AutocastCPU,
        _KEY.AutocastCUDA,
        _KEY.Python,
    ],
    torch._C.DispatchKeySet(_KEY.PythonTLSSnapshot),
)
_EXACT_TYPES = {float: torch.float64, complex: torch.complex128}
_operator = functools.cache(Operator)
_wrapped: set[tuple[str, str]] = set()


def _unseen(work: Callable[..., Any], *arguments: Any) -> Any:
    """Runs our own work where no mode of the program's sees it. Gives None if it fails, as that is no fault of theirs."""
    try:
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():  # noqa: SIM117 (Python 3.9)
            with torch._C._ForceDispatchKeyGuard(_ONLY_KERNELS, _NOTHING_ABOVE):
                return work(*arguments)
    except Exception:  # noqa: BLE001
        if SHOWS_FAILURES:
            traceback.print_exc(limit=-2)
        return None


def _as_tensors(operator: Operator, arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """PyTorch hands us the 2 of `x * 2` as a number, and wants it back as a tensor.

    Gives the arguments for the real kernel, where that tensor must promote as the number does, and those for the CPU.
    """
    promoted, exact = list(arguments), list(arguments)
    for place in operator.plain_tensors:
        if place < len(exact) and isinstance(number := exact[place], (int, float, complex)):
            other = next((each for each in arguments if isinstance(each, Tensor) and each.is_cuda), number)
            exact[place] = torch.tensor(number, dtype=_EXACT_TYPES.get(type(number)), device=CPU)
            promoted[place] = exact[place].to(torch.result_type(other, number))
    return tuple(promoted), tuple(exact)


def _prepare(name: str, positional: tuple[Any, ...], named: dict[str, Any]) -> Call:
    call = Call(_operator(name), positional, named)
    if call.operator.counts:
        call.count_ahead()
    return call


def _finish(call: Call, results: Any) -> tuple[bool, str | None]:
    """Whether the results are true, and what the kernel would assert."""
    outputs = call.outputs(results)
    has_launched = guest.has_launched()
    # A kernel that only copies, or only calls other operators, may have left nothing for us to do.
    if not has_launched and outputs and all(tensors.snapshot(each).truth == TRUE for each in outputs):
        return False, None
    try:
        fault = call.fault()
        is_true = not fault and call.settle(results, outputs)
        if SHOWS_FAILURES and call.truth == TRUE and not is_true:
            print("not computed in full:", call.operator.name, file=sys.stderr)
        return is_true, fault
    finally:
        for each in outputs if has_launched else ():
            tensors.forget(each)


def _kernel(name: str, original: Any, keys: Any, /, *positional: Any, **named: Any) -> Any:
    given = positional
    if any(type(each) in (int, float, bool, complex) for each in positional):
        given, positional = _unseen(lambda: _as_tensors(_operator(name), given)) or (given, given)
    if not guest.enter():  # a graph is being captured, so nothing runs now
        return original.call_boxed(keys, *given, **named)
    is_true, fault = False, None
    try:
        call = _unseen(_prepare, name, positional, named)
        if call is None:
            guest.unprotect()
        results = original.call_boxed(keys, *given, **named)
        if call is not None:
            is_true, fault = _unseen(_finish, call, results) or (False, None)
    except Exception as error:
        # The error is PyTorch's, so its traceback ends in the program, as it does on a GPU.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise
    finally:
        guest.leave(is_true)
    if fault and guest.device_assert(f"{call.operator.name} stops with a device-side assert: {fault}".encode()):
        raise getattr(torch, "AcceleratorError", RuntimeError)(f"CUDA error: device-side assert triggered\n{fault}")
    return results if call is None or call.answer is None else call.answer


def _wrap_new() -> None:
    libraries = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of overriding a kernel
        for name, key in kernels_to_wrap(_wrapped):
            space = name.partition("::")[0]
            if space not in libraries:
                # torch.library would refuse the program's own override later, and costs half a second more.
                libraries[space] = torch._C._dispatch_library("IMPL", space, "", "<launchcheck>", 0)
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(libraries[space]))  # its end would undo the wrapping
            original = torch._C._dispatch_get_computed_kernel_for_dispatch_key(name, getattr(_KEY, key))
            libraries[space].impl(name, key, functools.partial(_kernel, name, original), True)


def _wait_for_autograd() -> None:
    """After a backward pass has failed, its thread still frees tensors. Those that we have seen need Python for that, and
    would abort the process once Python has begun to end."""
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            calm = 0 if (thread / "comm").read_text().startswith("pt_autograd") else 3
            for _ in range(1000):
                if calm == 3:
                    break
                time.sleep(0.001)
                calm = calm + 1 if ") S " in (thread / "stat").read_text() else 0


def wrap_all() -> None:
    atexit.register(_wait_for_autograd)
    # torch.compile must not take our kernel for code of the program's.
    frames = torch._C._dynamo.eval_frame
    frames.set_code_exec_strategy(_kernel.__code__, frames._FrameExecStrategy(*[frames._FrameAction.SKIP] * 2))
    guest.make_room(budget.HOST_BYTES)
    _wrap_new()
    load_library = torch._ops._Ops.load_library

    @functools.wraps(load_library)
    def load_and_wrap(*arguments: Any, **named: Any) -> None:
        load_library(*arguments, **named)
        _wrap_new()

    torch._ops._Ops.load_library = load_and_wrap
