"""One call of an operator: the real kernel, and then its values."""

from __future__ import annotations

import functools
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from . import CPU, budget, guest, tensors
from .guest import GUESSED, TRUE
from .operators import Operator
from .randoms import Draws

_OUR_WARNINGS = ("ignore", None, Warning, re.compile(__package__), 0)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for each in value:
            yield from leaves(each)
    else:
        yield value


def _on_device(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_cuda


def _is_printing() -> bool:
    """Printing a tensor masks it, and no later size depends on that."""
    return any(frame.f_code.co_filename.endswith("_tensor_str.py") for frame, _ in traceback.walk_stack(None))


class Call:
    """It must be in no cycle of references, or its tensors would outlive the operator and raise the peak of memory."""

    def __init__(self, operator: Operator, positional: tuple[Any, ...], named: dict[str, Any]) -> None:
        """For before the real kernel runs."""
        self.operator = operator
        self.given = dict(zip(operator.parameters, positional), **named)
        self.positional_count = len(positional)
        self.snapshots: dict[int, Any] = {}
        self.written: list[Tensor] = []
        for name, value in self.given.items():
            for each in value if isinstance(value, (list, tuple)) else (value,):
                if isinstance(each, Tensor) and each.is_cuda:
                    if name in operator.read:
                        self.snapshots[id(each)] = tensors.snapshot(each)
                    if name in operator.written:
                        self.written.append(each)
        self.truth = max(min((each.truth for each in self.snapshots.values()), default=TRUE), GUESSED)
        self.generator = Draws(self.given.get("generator")) if operator.is_random else None
        self.computed: list[tuple[Tensor, Tensor]] = []  # the written arguments, and their values
        self.results: Any = None
        self.answer: bool | None = None

    def count_ahead(self) -> None:
        """The kernel will read back how long its result is. If the values do not tell, it is as long as can be."""
        source, dim = self.given[self.operator.parameters[0]], self.given.get("dim")
        most_bytes = 8 * tensors.parts(source)[-1].numel() * (source.dim() + 2)
        if self.truth == TRUE and most_bytes <= guest.room() and budget.allows(self.operator, self.given, [source], []):
            self._compute(False)
            guest.expect_count(tensors.parts(next(leaves(self.results)))[-1].size(dim or 0), True)
        elif self.operator.name.startswith("aten::") and not _is_printing():  # an extension's kernel ends in aten's
            most = source._nnz() if source.is_sparse else source.numel() if dim is None else source.size(dim)
            guest.expect_count(most, False)

    def fault(self) -> str | None:
        """What the kernel would assert on the device."""

        def true_values(tensor: Tensor) -> Tensor | None:
            snapshot = self.snapshots.get(id(tensor))
            if snapshot is None:
                return tensor
            return snapshot.distinct_on_host() if snapshot.truth == TRUE else None

        return (
            self.operator.check({**self.operator.defaults, **self.given}, true_values) if self.operator.check else None
        )

    def outputs(self, results: Any) -> list[Tensor]:
        several = results if isinstance(results, tuple) else (results,)
        made = (each for place in self.operator.new_results for each in leaves(several[place]))
        if len(several) > 1:  # cuDNN's RNN hands its weights back, although its schema does not say so
            given = {tensors.parts(each)[-1].data_ptr() for each in self.given.values() if _on_device(each)}
            made = (each for each in made if _on_device(each) and each.data_ptr() not in given)
        return [*self.written, *filter(_on_device, made)]

    def settle(self, results: Any, outputs: list[Tensor]) -> bool:
        """Stores the values of the outputs, if the budget allows, and takes those that it has dealt with off the list.

        True if they are now all true.
        """
        operator, snapshots = self.operator, self.snapshots.values()
        inputs = [each.tensor for each in snapshots]
        has_host_data = any(isinstance(each, Tensor) and each.is_cpu and each.dim() for each in self.given.values())
        is_uniform = operator.keeps_uniform and not has_host_data and all(each.is_uniform for each in snapshots)
        if self.results is None:
            if outputs and not any(each.numel() for each in outputs) and not operator.sizes_its_result:
                return True
            if not operator.can_compute or operator.counts:
                return False
            if operator.picks_index and self.truth != TRUE:
                self._guess_index(outputs.pop())
                return False
            if self.truth != TRUE and not self._is_worth_guessing(inputs, outputs, is_uniform):
                return False
            if not is_uniform and not budget.allows(operator, self.given, inputs, outputs):
                return False
            self._compute(is_uniform)
        if isinstance(self.results, bool):  # as of torch.equal
            self.answer = self.results
        several, values = (each if isinstance(each, tuple) else (each,) for each in (results, self.results))
        pairs = [*self.computed]
        for place in operator.new_results[: len(values)]:
            pairs += zip(leaves(several[place]), leaves(values[place]))
        left = {id(each): each for each in outputs}
        for tensor, value in pairs:
            if id(tensor) in left and value is not None and self._store(tensor, value, is_uniform):
                del left[id(tensor)]
        for tensor in left.values():
            tensors.forget(tensor)
        outputs.clear()
        return self.truth == TRUE and not left

    def _store(self, tensor: Tensor, value: Tensor, is_uniform: bool) -> bool:
        if not is_uniform and tensor.shape != value.shape:
            if tensor.numel() == value.numel():
                value = value.reshape(tensor.shape)
            elif self.operator.sizes_its_result and self.truth == TRUE:
                tensor.resize_(value.shape)
            else:
                return False
        return tensors.store(tensor, value, self.truth)

    def _is_worth_guessing(self, inputs: list[Tensor], outputs: list[Tensor], is_uniform: bool) -> bool:
        """A guess lets a loop end whose test has an unknown part, and passes a check such as `scale > 0`."""
        if any(each.layout != torch.strided for each in inputs):  # the CPU's kernels trust their indices
            return False
        if self.operator.keeps_zero and all(
            each.is_uniform and not any(each.element_bytes()) for each in self.snapshots.values()
        ):
            return False
        return is_uniform or all(each.numel() <= budget.SMALL for each in [*inputs, *outputs])

    def _guess_index(self, output: Tensor) -> None:
        """The first and last tokens of a vocabulary are special, and end a text at once."""
        source, dim = self.given["self"], self.given.get("dim")
        size = source.numel() if dim is None or source.dim() == 0 else source.size(dim)
        tensors.store(output, torch.tensor(size // 2, device=CPU), GUESSED)

    def _compute(self, is_uniform: bool) -> None:
        # What a CPU kernel warns of is not for the program. It reaches Python here, or after the program's own call.
        theirs, filters = guest.warning_handler(), warnings.filters
        filters.insert(0, _OUR_WARNINGS)  # type: ignore[attr-defined]
        guest.set_warning_handler(guest.DEAF_HANDLER)
        try:
            self._compute_in(self.operator.wants_float, is_uniform)
        except (NotImplementedError, RuntimeError):
            if self.operator.wants_float:
                raise
            self._compute_in(True, is_uniform)
        finally:
            guest.set_warning_handler(theirs)
            filters.remove(_OUR_WARNINGS)  # type: ignore[attr-defined]

    def _to_host(self, as_float: bool, is_uniform: bool, name: str, value: Any) -> Any:
        operator = self.operator
        if isinstance(value, (list, tuple)):
            return [self._to_host(as_float, is_uniform, name, each) for each in value]
        if isinstance(value, torch.device):
            return torch.device(CPU)
        if not _on_device(value):
            return value.clone() if isinstance(value, Tensor) and name in operator.written else value
        if name in operator.read:
            snapshot = self.snapshots[id(value)]
            host = snapshot.one_element() if is_uniform else snapshot.on_host(name in operator.written)
        elif is_uniform:
            host = torch.empty([1] * value.dim(), dtype=value.dtype, device=CPU)
        else:
            host = torch.empty_like(value, device=CPU)
        if as_float and host.is_floating_point() and host.itemsize < 4:
            host = host.float()
        if name in operator.written:
            self.computed.append((value, host))
        return host

    def _compute_in(self, as_float: bool, is_uniform: bool) -> None:
        operator, to_host = self.operator, functools.partial(self._to_host, as_float, is_uniform)
        self.computed = []
        function: Callable[..., Any] = operator.substitute or operator.on_cpu
        given = {**operator.defaults, **self.given} if operator.substitute else dict(self.given)
        if self.generator:
            given["generator"] = self.generator if operator.substitute else self.generator.for_cpu()
        if operator.substitute:
            given["from_"] = given.get("from")
            self.results = function(**{name: to_host(name, given.get(name)) for name in operator.taken})
        else:
            host = [(name, to_host(name, value)) for name, value in given.items()]
            self.results = function(
                *(value for _, value in host[: self.positional_count]), **dict(host[self.positional_count :])
            )
        if self.results is None:
            self.results = ()
