"""Runs inside a watched Python process, and tells the guest of each configuration that Triton or Inductor refuses.

They refuse it with no call to CUDA. Only the making of their exceptions is observed, so that no traceback gains a frame.
This must run on Python 3.9, and imports nothing that Triton does not.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

# The guest provides it. The arguments are the members of protocol::RejectedConfig, from `kernel` to `ends_process`.
tell: Callable[[str, str, int, int, int, int, str, bool], None] = globals()["tell"]

# The need and the limit of each refusal, by the text of its exception.
refusals: dict[str, tuple[int, int]] = {}


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def nearest_local(module: str, names: tuple[str, ...], attribute: str) -> Any:
    """The innermost variable with one of these names, in a function of that module, that has the attribute."""
    for frame in callers():
        if str(frame.f_globals.get("__name__")).startswith(module):
            for name in names:
                if attribute in getattr(frame.f_locals.get(name), "__dict__", ()):
                    return frame.f_locals[name]
    return None


def report(error: BaseException, kernel: str, resource: str, need: int, limit: int, options: Any) -> None:
    refusals[str(error)] = need, limit
    # As faulthandler writes it, but with no limit on the depth: Inductor's stacks are deep.
    lines = (f'  File "{at.f_code.co_filename}", line {at.f_lineno} in {at.f_code.co_name}\n' for at in callers())
    traceback = "".join(lines).encode("ascii", "backslashreplace").decode()
    warps, stages = (getattr(options, name, None) or 0 for name in ("num_warps", "num_stages"))
    tell(kernel, resource, need, limit, warps, stages, traceback, False)


def inductors_configuration() -> Any:
    return getattr(nearest_local("torch._inductor.", ("self", "result"), "config"), "config", None)


def triton_refused(error: Any) -> None:
    """With no kernel at hand, it is a copy that came from another process."""
    if (kernel := nearest_local("triton.", ("self", "kernel"), "metadata")) is not None:
        report(error, kernel.name, error.name, error.required, error.limit, kernel.metadata)
    elif (kernel := nearest_local("torch._inductor.", ("self",), "tmem_size")) is not None:
        report(error, kernel.name, error.name, error.required, error.limit, inductors_configuration())


def static_launcher_refused(error: Any) -> None:
    """Its text is "out of resource: KERNEL Required: BYTES Hardware limit:BYTES ..."."""
    words = str(error).replace(":", " ").split()
    if words[:3] == ["out", "of", "resource"]:
        need, limit = (int(words[words.index(label, 4) + 1].rstrip(".,")) for label in ("Required", "limit"))
        report(error, words[3], "shared memory", need, limit, inductors_configuration())


def observe(kind: Any, on_made: Callable[[Any], None]) -> None:
    original = kind.__init__

    def __init__(self: BaseException, *arguments: Any, **named: Any) -> None:
        original(self, *arguments, **named)
        try:
            on_made(self)
        except Exception:  # noqa: BLE001, S110 (our trouble must never be the program's)
            pass

    __init__.__wrapped__ = original  # type: ignore[attr-defined]
    kind.__init__ = __init__


awaited = {
    ("triton.runtime.errors", "OutOfResources"): triton_refused,
    ("torch._C", "OutOfMemoryError"): static_launcher_refused,
}


def before_exec(*_: object) -> None:
    """A module is about to run, so the one that defines an awaited class may have."""
    for module, name in list(awaited):
        kind = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        if kind is not None and (on_made := awaited.pop((module, name), None)):
            observe(kind, on_made)


def before_excepthook(_hook: object, _kind: object, error: BaseException, _traceback: object) -> None:
    """An exception ends the process. Inductor passes on only the text of the one that it wraps."""
    chain = [error] if refusals else []
    for link in chain:
        inner = [link.__cause__, link.__context__, *getattr(link, "exceptions", ())]
        chain += [each for each in inner if each is not None and all(each is not known for known in chain)]
        for text, (need, limit) in refusals.items():
            if text in str(link):
                return tell("", "", need, limit, 0, 0, "", True)
    return None
