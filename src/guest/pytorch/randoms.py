"""The random numbers that a GPU would draw, so that a seeded program takes the path that it takes there.

PyTorch's kernels give each thread a Philox stream, which yields blocks of four words. Which word goes to which element
follows from the grid, as in ATen's DistributionTemplates.h. An operator that is not here gets other numbers of the same
distribution. The CPU's own generator is never touched, as the program can see its state.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import torch
from torch import Tensor

from . import CPU, guest
from .substitutes import stands_for

_BLOCK = 256


@functools.cache
def _resident_threads(device: int) -> int:
    gpu = torch.cuda.get_device_properties(device)
    return int(gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // _BLOCK) * _BLOCK)


class Draws:
    """The state of a CUDA generator before an operator advances it."""

    def __init__(self, generator: torch.Generator | None) -> None:
        self.device = torch._C._cuda_getDevice()
        generator = generator or torch.cuda.default_generators[self.device]
        self.seed, self.offset = generator.initial_seed(), generator.get_offset()

    def for_cpu(self) -> torch.Generator:
        return torch.Generator().manual_seed(hash((self.seed, self.offset)) >> 1)

    def blocks(self, count: int, per_block: int, is_vectorised: bool = False) -> Tensor:
        """Enough words for `count` numbers, by round, word and thread."""
        threads = min(count, _resident_threads(self.device))
        words = torch.empty(math.ceil(count / (threads * per_block)), 4, threads, dtype=torch.uint32, device=CPU)
        guest.philox(self.seed, self.offset // 4, threads, len(words), words.data_ptr())
        return words.mT if is_vectorised else words

    def fractions(self, like: Tensor, is_vectorised: bool = False) -> Tensor:
        """In (0, 1], as cuRAND makes them: a float of one word, or a double of two."""
        if like.dtype != torch.float64:
            return self.blocks(like.numel(), 4, is_vectorised).float().mul_(2**-32).add_(2**-33)
        words = self.blocks(like.numel(), 2).long()
        return (words[:, ::2] ^ (words[:, 1::2] << 21)).double().mul_(2**-53).add_(2**-54)


def _fill(tensor: Tensor, numbers: Tensor) -> Tensor:
    """In the order of its memory, as the kernels do."""
    tensor.as_strided([tensor.numel()], [1]).copy_(numbers.flatten()[: tensor.numel()])
    return tensor


@stands_for("aten::uniform_")
def uniform(self: Tensor, from_: float, to: float, generator: Draws) -> None:
    real = torch.view_as_real(self) if self.is_complex() else self
    _fill(real, generator.fractions(real)).mul_(to - from_).add_(from_)
    real.masked_fill_(real == to, from_)


@stands_for("aten::normal_")
def normal(self: Tensor, mean: Any, std: Any, generator: Draws) -> Tensor:
    real, std = (torch.view_as_real(self), std / math.sqrt(2)) if self.is_complex() else (self, std)
    fractions = generator.fractions(real)
    radius, angle = (-2 * fractions[:, ::2].log()).sqrt_(), fractions[:, 1::2] * math.tau  # Box and Muller's method
    return _fill(real, torch.stack([radius * angle.sin(), radius * angle.cos()], 2)).mul_(std).add_(mean)


@stands_for("aten::normal.Tensor_Tensor")
def normal_around(mean: Tensor, std: Tensor, generator: Draws) -> Tensor:
    return normal(mean.new_empty(torch.broadcast_tensors(mean, std)[0].shape), mean, std, generator)


@stands_for("aten::exponential_")
def exponential(self: Tensor, lambd: float, generator: Draws) -> None:
    _fill(self, generator.fractions(self)).log_().clamp_(max=-torch.finfo(self.dtype).eps / 2).div_(-lambd)


@stands_for("aten::random_.from")
def integers(self: Tensor, from_: int, to: int | None, generator: Draws) -> None:
    if to is None or to - from_ >= 1 << 28:  # these take two words each
        self.random_(from_, to, generator=generator.for_cpu())
    else:
        _fill(self, generator.blocks(self.numel(), 4).long() % (to - from_) + from_)


@stands_for("aten::bernoulli_.float")
def bernoulli(self: Tensor, p: float, generator: Draws) -> None:
    _fill(self, generator.fractions(self) < p)


@stands_for("aten::native_dropout")
def dropout(input: Tensor, p: float, train: Any, generator: Draws) -> Any:
    share = 1 if train is False else 1 - p
    kept = torch.empty_like(input, dtype=torch.bool)
    fractions = generator.fractions(kept, is_vectorised=input.numel() % 4 == 0)
    return input * _fill(kept, (fractions < share) | (share == 1)) / (share or 1), kept
