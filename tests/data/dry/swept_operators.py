"""Sweeps operators whose launches fail at some sizes, in a process that has touched CUDA before it forks."""

import launchcheck
import torch
import triton
import triton.language as tl
from torch.nn import functional


def zeros(*shape):
    return torch.zeros(shape, device="cuda", requires_grad=True)


def attention_heads(size):
    x = zeros(2, size, 8, 16)
    functional.scaled_dot_product_attention(x, x, x)


def reflect_pad(size):
    functional.pad(zeros(size, 2, 4), (1, 1), mode="reflect").sum().backward()
    assert torch.cuda.memory_allocated() == 0, "computing the values has kept a tensor"


def max_pool3d(size):
    functional.max_pool3d(zeros(2, 2, 4, size, 4), 2)


@triton.jit
def mark(rows):
    tl.store(rows + tl.program_id(1), 1.0)


def triton_rows(size):
    mark[1, size](zeros(size))


for function in (attention_heads, reflect_pad, max_pool3d, triton_rows):
    (result,) = launchcheck.sweep(function, gpu="H100 SXM").results
    print(function.__name__, result.largest, result.ranges[-1].rule or result.ranges[-1].reason)
