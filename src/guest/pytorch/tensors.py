"""Moves the values of device tensors between the guest's record and tensors on the host."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import CPU, guest
from .guest import GUESSED, TRUE, UNKNOWN

_WRITABLE = 0x200  # PyBUF_WRITE, without which frombuffer warns
#: A view with gaps has a truth of its own, whatever lies in the gaps, if it has no more pieces than this.
_MOST_PIECES = 4096
_SMALL_BYTES = 1 << 20


def extent(tensor: Tensor) -> int:
    """The bytes from its first element to the end of its last."""
    if tensor.is_contiguous() or tensor.numel() == 0:
        return int(tensor.nbytes)
    return int((1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))) * tensor.itemsize)


def _pieces(tensor: Tensor) -> tuple[int, Tensor | None]:
    """The bytes in each piece without gaps, and where those start; None if there are too many to follow."""
    outer = sorted((step, size) for size, step in zip(tensor.shape, tensor.stride()) if size > 1 and step > 0)
    length = 1
    while outer and outer[0][0] == length:
        length *= outer.pop(0)[1]
    if math.prod(size for _, size in outer) > _MOST_PIECES:
        return length * tensor.itemsize, None
    starts = torch.zeros(1, dtype=torch.int64, device=CPU)
    for step, size in outer:
        starts = (starts + torch.arange(size, device=CPU)[:, None] * (step * tensor.itemsize)).flatten()
    return length * tensor.itemsize, starts


def _with_flags_of(tensor: Tensor, host: Tensor) -> Tensor:
    torch._C._set_conj(host, tensor.is_conj())
    torch._C._set_neg(host, tensor.is_neg())
    return host


class Snapshot(guest.Reading):
    """What a device tensor holds now, whatever becomes of it while the operator runs."""

    truth: int

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.layout = tensor.shape, tensor.stride()
        self.bytes = extent(tensor)
        guest.look(tensor.data_ptr(), self.bytes, tensor.itemsize, self)
        if self.truth == GUESSED and self.bytes > tensor.nbytes:
            piece, starts = _pieces(tensor)
            if starts is not None and guest.pieces_are_true(self.number, starts.data_ptr(), len(starts), piece):
                self.truth = TRUE

    def element_bytes(self) -> bytes:
        return bytes(self)[guest.Reading.element.offset :][: self.tensor.itemsize]

    def one_element(self) -> Tensor:
        """Of a uniform tensor, with as many dimensions."""
        host = torch.frombuffer(bytearray(self.element_bytes()), dtype=self.tensor.dtype)
        return _with_flags_of(self.tensor, host.view([1] * len(self.layout[0])))

    def distinct_on_host(self) -> Tensor:
        """Without the repeats of a uniform or an expanded tensor."""
        if self.is_uniform and self.bytes:
            return self.one_element()
        shape, stride = self.layout
        return self._on_host([size if step else min(size, 1) for size, step in zip(shape, stride)], False)

    def on_host(self, will_change: bool) -> Tensor:
        return self._on_host(self.layout[0], will_change)

    def _on_host(self, shape: Sequence[int], will_change: bool) -> Tensor:
        stride, is_shared = self.layout[1], self.data and not will_change
        # A CPU kernel may copy an input to make it contiguous.
        copied = 0 if self.tensor.is_contiguous() else math.prod(shape) * self.tensor.itemsize
        if (needed := max(copied, 0 if is_shared else self.bytes)) and needed > guest.room():
            raise MemoryError
        if self.bytes == 0:
            return torch.empty(shape, dtype=self.tensor.dtype, device=CPU)
        if is_shared:
            flat = torch.frombuffer(guest.memory_at(self.data, self.bytes, _WRITABLE), dtype=self.tensor.dtype)
        else:
            flat = torch.empty(self.bytes // self.tensor.itemsize, dtype=self.tensor.dtype, device=CPU)
            guest.fetch(self.number, flat.data_ptr())
        return _with_flags_of(self.tensor, flat.as_strided(shape, stride))


def parts(tensor: Tensor) -> list[Tensor]:
    """The dense tensors that hold its bytes."""
    if tensor.layout == torch.strided:
        return [tensor]
    if tensor.is_sparse:
        return [tensor._indices(), tensor._values()]
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
    return [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]


class SparseSnapshot:
    is_uniform = False

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.parts = [Snapshot(each) for each in parts(tensor)]
        self.truth = min(each.truth for each in self.parts)
        self.shape, self.is_coalesced = tensor.shape, tensor.is_sparse and tensor.is_coalesced()

    def on_host(self, will_change: bool) -> Tensor:
        host = [each.on_host(will_change) for each in self.parts]
        if self.tensor.is_sparse:
            return torch.ops.aten._sparse_coo_tensor_unsafe(
                *host, self.shape, is_coalesced=self.is_coalesced, dtype=host[-1].dtype, layout=torch.sparse_coo
            )
        return torch.ops.aten._sparse_compressed_tensor_unsafe(
            *host, self.shape, dtype=host[-1].dtype, layout=self.tensor.layout
        )


def snapshot(tensor: Tensor) -> Any:
    return Snapshot(tensor) if tensor.layout == torch.strided else SparseSnapshot(tensor)


def forget(tensor: Tensor) -> None:
    for part in parts(tensor):
        span = extent(part)
        keeps_gaps = part.nbytes < span <= _SMALL_BYTES and Snapshot(part).truth != UNKNOWN
        piece, starts = _pieces(part) if keeps_gaps else (span, None)
        for at in [0] if starts is None else starts.tolist():
            guest.store(part.data_ptr() + at, span if starts is None else piece, None, 0, UNKNOWN)


def store(tensor: Tensor, value: Tensor, truth: int) -> bool:
    """`value` has the tensor's shape, or one element for all. False if there is no room for it."""
    if tensor.layout != torch.strided:
        pairs = zip(parts(tensor), parts(value))
        return all(part.shape == found.shape and store(part, found, truth) for part, found in pairs)
    if tensor.numel() == 0:
        return True
    if truth != TRUE and value.is_floating_point() and value.itemsize > 1:
        value = value.nan_to_num(0, 0, 0)  # a made-up NaN would make a loss scaler skip its step
    address, size = tensor.data_ptr(), tensor.itemsize
    is_plain = value.dtype == tensor.dtype and not (
        tensor.is_conj() or tensor.is_neg() or value.is_conj() or value.is_neg()
    )
    span = extent(tensor)
    has_gaps = span > tensor.nbytes or (0 in tensor.stride() and _pieces(tensor)[0] < span)
    if value.numel() == 1 and not has_gaps:
        one = (
            value
            if is_plain
            else _with_flags_of(tensor, torch.empty(value.shape, dtype=tensor.dtype, device=CPU)).copy_(value)
        )
        return bool(guest.store(address, span, one.data_ptr(), size, truth))
    if is_plain and not has_gaps and value.stride() == tensor.stride():
        return bool(guest.store(address, span, value.data_ptr(), span, truth))
    if span > guest.room():
        return False

    around = guest.Reading()
    guest.look(address, span, size, around)
    piece, starts = _pieces(tensor) if around.truth != truth or span > _SMALL_BYTES else (span, None)
    # Memory that is never touched, as in the gaps, costs the host nothing.
    flat = torch.empty(span // size, dtype=tensor.dtype, device=CPU)
    if starts is None:
        guest.fetch(around.number, flat.data_ptr())
    host = _with_flags_of(tensor, flat.as_strided(tensor.shape, tensor.stride()))
    single = tuple(slice(None if step else 1) for step in tensor.stride())  # of an expanded tensor, each element once
    host[single].copy_(value.expand(tensor.shape)[single])
    if starts is None:
        return bool(guest.store(address, span, flat.data_ptr(), span, min(truth, max(around.truth, GUESSED))))
    return all(guest.store(address + at, piece, flat.data_ptr() + at, piece, truth) for at in starts.tolist())
