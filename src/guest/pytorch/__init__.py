"""Computes PyTorch's operators on the CPU during a dry run, so that the values which steer a program are right.

Each operator's CUDA kernel is wrapped. That is below autograd, autocast and the composite operators, so the launches stay
those of a real run, and it also sees the operators that a kernel calls itself, such as the `nonzero` within `x[mask]`.
The real kernel runs first, against the emulated device: it checks the arguments, launches, and makes the outputs. The
same operator then runs on the CPU, and its results are stored as what the device holds.

No value is kept here. The guest has the bytes, and knows of each whether it is true, a guess or unknown.

The guest library embeds these modules and runs them inside the user's process, with whatever Python that is from 3.9 on.
It runs this one while PyTorch is being imported, and the others only when CUDA starts.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType

#: What `--compute` allows, as the seconds that the work would take on one core.
SECONDS = float(os.environ.get("LAUNCHCHECK_COMPUTE") or 0)
#: For working on this code. Our own failures are otherwise silent, and only leave values unknown.
SHOWS_FAILURES = bool(os.environ.get("LAUNCHCHECK_DEBUG_COMPUTE"))
#: Each of our tensors names it, since a program may have made CUDA the default.
CPU = "cpu"


def start_with_cuda(sources: dict[str, str]) -> None:
    """`sources` has the other modules, each after those that it imports."""

    def start() -> None:
        try:
            for name, source in sources.items():
                module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
                module.__package__ = __name__
                exec(compile(source, f"<launchcheck {name}>", "exec"), vars(module))  # noqa: S102
            module.wrap_all()
        except Exception:  # a release that lacks what we need
            if SHOWS_FAILURES:
                raise

    sys.modules["torch.cuda"]._lazy_call(start)
