"""Moves the values of device tensors between the guest's record and tensors on the host."""

from __future__ import annotations

import itertools
import math

import torch
from torch import Tensor

from . import guest
from .guest import GUESSED, TRUE, UNKNOWN

_WRITABLE = 0x200  # PyBUF_WRITE, without which frombuffer warns
#: A view with gaps is stored piece by piece if it has no more pieces than this, so that its neighbours keep their truth.
_MOST_PIECES = 1024
_SMALL_BYTES = 1 << 20


def extent(tensor: Tensor) -> int:
    """The bytes from its first element to the end of its last."""
    if tensor.is_contiguous():
        return int(tensor.nbytes)
    return int((1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))) * tensor.itemsize)  # noqa: B905


def _with_flags_of(tensor: Tensor, host: Tensor) -> Tensor:
    torch._C._set_conj(host, tensor.is_conj())
    torch._C._set_neg(host, tensor.is_neg())
    return host


class Snapshot(guest.Reading):
    """What a device tensor holds now, whatever becomes of it while the operator runs."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.layout = tensor.shape, tensor.stride()
        self.bytes = extent(tensor)
        guest.look(tensor.data_ptr(), self.bytes, tensor.itemsize, self)

    def element_bytes(self) -> bytes:
        return bytes(self)[guest.Reading.element.offset :][: self.tensor.itemsize]

    def one_element(self) -> Tensor:
        """Of a uniform tensor, with as many dimensions."""
        host = torch.frombuffer(bytearray(self.element_bytes()), dtype=self.tensor.dtype)
        return _with_flags_of(self.tensor, host.view([1] * len(self.layout[0])))

    def on_host(self, will_change: bool) -> Tensor:
        shape, stride = self.layout
        if self.bytes == 0:
            return torch.empty(shape, dtype=self.tensor.dtype)
        if self.data and not will_change:
            flat = torch.frombuffer(guest.memory_at(self.data, self.bytes, _WRITABLE), dtype=self.tensor.dtype)
        else:
            flat = torch.empty(self.bytes // self.tensor.itemsize, dtype=self.tensor.dtype)
            guest.fetch(self.number, flat.data_ptr())
        return _with_flags_of(self.tensor, flat.as_strided(shape, stride))


def forget(tensor: Tensor) -> None:
    guest.store(tensor.data_ptr(), extent(tensor), None, 0, UNKNOWN)


def _pieces(tensor: Tensor) -> tuple[int, list[tuple[int, int]]]:
    """The elements in each piece without gaps, and the sizes and strides of the dimensions that lie outside one."""
    outer = sorted((step, size) for size, step in zip(tensor.shape, tensor.stride()) if size > 1 and step > 0)  # noqa: B905
    length = 1
    while outer and outer[0][0] == length:
        length *= outer.pop(0)[1]
    return length, outer


def store(tensor: Tensor, value: Tensor, truth: int) -> bool:
    """`value` has the tensor's shape, or one element for all. False if there is no room for it."""
    if tensor.numel() == 0:
        return True
    if truth != TRUE and value.is_floating_point() and value.itemsize > 1:
        value = value.nan_to_num(0, 0, 0)  # a made-up NaN would make a loss scaler skip its step
    address, size = tensor.data_ptr(), tensor.itemsize
    is_plain = value.dtype == tensor.dtype and not (tensor.is_conj() or tensor.is_neg() or value.is_conj() or value.is_neg())
    length, outer = (tensor.numel(), []) if tensor.is_contiguous() else _pieces(tensor)
    if value.numel() == 1 and not outer:
        one = value if is_plain else _with_flags_of(tensor, torch.empty(value.shape, dtype=tensor.dtype)).copy_(value)
        return bool(guest.store(address, length * size, one.data_ptr(), size, truth))
    if is_plain and not outer and value.stride() == tensor.stride():
        return bool(guest.store(address, length * size, value.data_ptr(), length * size, truth))

    before = Snapshot(tensor)
    has_few_pieces = math.prod(count for _, count in outer) <= _MOST_PIECES
    in_pieces = has_few_pieces and (before.truth != truth or before.bytes > _SMALL_BYTES)
    if before.bytes > guest.room():
        return False
    if in_pieces:  # the gaps are never touched, and so take no memory
        host = _with_flags_of(tensor, torch.empty_strided(*before.layout, dtype=tensor.dtype))
    else:
        host = before.on_host(will_change=True)
    single = tuple(slice(None if step else 1) for step in tensor.stride())  # of an expanded tensor, each element once
    host[single].copy_(value.expand(tensor.shape)[single])
    if not in_pieces:
        whole = min(truth, max(before.truth, GUESSED))
        return bool(guest.store(address, before.bytes, host.data_ptr(), before.bytes, whole))
    starts = map(sum, itertools.product(*(range(0, count * step * size, step * size) for step, count in outer)))
    return all(guest.store(address + at, length * size, host.data_ptr() + at, length * size, truth) for at in starts)
