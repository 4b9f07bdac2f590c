"""Which operators are computed. The budget counts work and not time, so that a run gives the same answer on any machine.

Bookkeeping always is: small tensors of integers, masks and flags, and single numbers. They steer the program, and cost
about as much as calling the operator does. All else is paid for from the budget, of which the last quarter is kept for
integers and masks.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import SECONDS, guest
from .operators import Operator
from .tensors import parts

#: A tensor of up to this many elements is small. A guess is only worth making from such tensors.
SMALL = 1 << 16
_FEW = 64
# In nanoseconds on one core of a server of 2023.
_PER_CALL, _PER_BYTE, _PER_MULTIPLY_ADD = 50_000, 0.08, 0.04
#: Random numbers for more elements are the weights of a model that is too large to compute, or a batch for one.
_MOST_RANDOM_PER_SECOND = 200_000

#: For the values that the device holds.
HOST_BYTES = int(SECONDS * 50 * 2**20)

_whole = SECONDS * 1e9
_left = _whole


def renew() -> None:
    """For the pytest plugin, which gives each test a budget of its own."""
    global _left
    _left = _whole


def _multiply_adds(operator: Operator, given: dict[str, Any], inputs: list[Tensor], outputs: list[Tensor]) -> float:
    made = outputs[0].numel() if outputs else 0
    if operator.is_product:
        left = next(given[name] for name in ("mat1", "batch1", "self") if name in given)
        return float(made * parts(left)[-1].numel() * left.size(-1) / max(left.numel(), 1))
    if operator.is_convolution:
        weight, grad = given["weight"], given.get("grad_output")
        return float(weight.numel() // max(weight.size(0), 1) * (made if grad is None else 2 * grad.numel()))
    if operator.is_attention:
        return float(5 * given["query"].numel() * given["key"].size(-2))
    if operator.is_cubic:
        return 4.0 * sum(each.numel() * each.size(-1) for each in inputs if each.dim() > 1)
    return 0


def allows(operator: Operator, given: dict[str, Any], inputs: list[Tensor], outputs: list[Tensor]) -> bool:
    """Takes the operator's cost from the budget, if that is there."""
    global _left
    outputs = [part for each in outputs for part in parts(each)]
    tensors = [part for each in inputs[operator.is_gather :] for part in parts(each)] + outputs
    largest = max((each.numel() for each in tensors), default=0)
    is_exact = not any(each.is_floating_point() or each.is_complex() for each in outputs)
    if largest <= (SMALL if is_exact else _FEW):
        return True
    if _left <= (0 if is_exact else _whole / 4):
        return False
    made = sum(each.nbytes for each in outputs)
    scores = given["query"].numel() // given["query"].size(-1) * given["key"].size(-2) if operator.is_attention else 0
    moved = sum(each.nbytes for each in tensors) + made
    cost = _PER_CALL + _PER_BYTE * operator.slowness * moved
    cost += _PER_MULTIPLY_ADD * _multiply_adds(operator, given, inputs, outputs)
    room = guest.room()
    if cost > _left or 2 * made + 16 * scores > room:
        return False
    if largest > SMALL and not is_exact:
        if operator.is_random and largest > _MOST_RANDOM_PER_SECOND * SECONDS:
            return False
        # Only the first layers of such a model could be computed, and they decide nothing.
        if moved > 64 * SMALL and torch.cuda.memory_allocated() > 4 * HOST_BYTES:
            return False
    _left -= cost
    return True
