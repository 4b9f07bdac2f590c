"""Multiplies two tiles with Triton, and prints the shared memory that its compiler asked for."""

import torch
import triton
import triton.language as tl


@triton.jit
def multiply_tiles(left, right, product, size: tl.constexpr):
    offsets = tl.arange(0, size)[:, None] * size + tl.arange(0, size)[None, :]
    tl.store(product + offsets, tl.dot(tl.load(left + offsets), tl.load(right + offsets)))


ones = torch.ones(128, 128, device="cuda", dtype=torch.float16)
product = torch.empty(128, 128, device="cuda")
compiled = multiply_tiles[(1,)](ones, ones, product, size=128)
assert product[0, 0].item() == 128
print("shared", compiled.metadata.shared)
