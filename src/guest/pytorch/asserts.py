"""The checks that PyTorch's kernels make on the device. One that fails ends the CUDA context with error 710.

They need only the indices, so they hold for a large model too, whose weights are not computed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

#: Gives a device tensor's values on the host; None unless they are true.
Values = Callable[[Tensor], Any]
Arguments = dict[str, Any]


def _outside(index: Any, size: int, may_be_negative: bool = False) -> str | None:
    if index is None or index.numel() == 0:
        return None
    least, most = map(int, index.aminmax())
    if most < size and least >= (-size if may_be_negative else 0):
        return None
    return f"index {most if most >= size else least} is out of range for a dimension of size {size}"


def _along_dim(may_be_negative: bool) -> Callable[[Arguments, Values], str | None]:
    def check(given: Arguments, values: Values) -> str | None:
        size = given["self"].size(given["dim"]) if given["self"].dim() else 1
        return _outside(values(given["index"]), size, may_be_negative)

    return check


def _flat(given: Arguments, values: Values) -> str | None:
    return _outside(values(given["index"]), given["self"].numel(), True)


def _by_indices(given: Arguments, values: Values) -> str | None:
    dim = 0
    for index in given["indices"]:
        is_mask = index is not None and index.itemsize == 1
        if index is not None and not is_mask and (fault := _outside(values(index), given["self"].size(dim), True)):
            return fault
        dim += index.dim() if is_mask else 1
    return None


def _classes(given: Arguments, values: Values) -> str | None:
    target, scores = values(given["target"]), given["self"]
    classes = scores.size(min(1, scores.dim() - 1))
    fault = None if target is None else _outside(target[target != given["ignore_index"]].long(), classes)
    return fault and f"the target {fault.split()[1]} is not one of {classes} classes"


def _bags(given: Arguments, values: Values) -> str | None:
    return _outside(values(given["indices"]), given["weight"].size(0))


def _probabilities(given: Arguments, values: Values) -> str | None:
    found = values(given["self"])
    is_wrong = found is not None and not ((found >= 0) & (found <= 1)).all()
    return "an input of the binary cross entropy is not between 0 and 1" if is_wrong else None


def _asserted(given: Arguments, values: Values) -> str | None:
    value = values(given["self"])
    return None if value is None or value.item() else given.get("assert_msg") or "the asserted value is false"


CHECKS: dict[str, Callable[[Arguments, Values], str | None]] = {
    **dict.fromkeys(
        (
            "index_select",
            "gather",
            "scatter",
            "scatter_add",
            "scatter_reduce",
            "index_add",
            "index_copy",
            "index_reduce",
        ),
        _along_dim(False),
    ),
    "index_fill": _along_dim(True),
    "take": _flat,
    "put": _flat,
    "index": _by_indices,
    "_index_put_impl": _by_indices,
    "nll_loss_forward": _classes,
    "nll_loss2d_forward": _classes,
    "_embedding_bag": _bags,
    "_embedding_bag_forward_only": _bags,
    "binary_cross_entropy": _probabilities,
    "_assert_async": _asserted,
}
