"""Prints the MiB that each step adds to what the GPU holds outside PyTorch's pool. Nothing else may use the GPU.

usage: footprints.py libraries|allocator|kernels|pytorch
"""

import ctypes
import sys
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p
from typing import Any

from queries import call, fft, library, made

Steps = dict[str, Callable[[], Any]]


def in_use() -> int:
    free, total = c_size_t(), c_size_t()
    library("cudart").cudaDeviceSynchronize()
    library("cudart").cudaMemGetInfo(byref(free), byref(total))
    return total.value - free.value


def allocate(size: int, count: int = 1, function: str = "cudaMalloc") -> c_void_p:
    pointer = c_void_p()
    for _ in range(count):
        getattr(library("cudart"), function)(byref(pointer), c_size_t(size), None)
    return pointer


def libraries() -> Steps:
    for needed in "nvJitLink", "cublasLt", "cublas", "cusparse":
        library(needed)
    steps: Steps = {}
    for function in "cublasLtCreate", "cublasCreate_v2", "cudnnCreate", "cusparseCreate", "cusolverDnCreate":
        for turn in "first", "second", "third":
            steps[f"{turn} {function}"] = lambda function=function: made(function)  # type: ignore[misc]
    return steps | {
        "cuFFT plan": lambda: fft([1024], 8, 4, 4),
        "cuRAND generator": lambda: call("curandGenerateSeeds", made("curandCreateGenerator", 100)),
        "first communicator": lambda: made("ncclCommInitAll", 1, None),
        "second communicator": lambda: made("ncclCommInitAll", 1, None),
    }


def allocator() -> Steps:
    runtime = library("cudart")
    steps: Steps = {
        f"{count} of {size} bytes": lambda size=size, count=count: allocate(size, count)  # type: ignore[misc]
        for size, count in [
            (1, 20000),
            (513, 10000),
            (5000, 2000),
            (70000, 1000),
            (700000, 200),
            (1 << 20, 100),
            (1200000, 100),
            (2200000, 100),
            (3 << 20, 100),
            (5000000, 100),
            (35000000, 20),
        ]
    }
    return steps | {
        "1 of 1 byte from a pool": lambda: allocate(1, 1, "cudaMallocAsync"),
        "100 of 1200000 bytes from a pool": lambda: allocate(1200000, 100, "cudaMallocAsync"),
        "1000 streams": lambda: [runtime.cudaStreamCreate(byref(c_void_p())) for _ in range(1000)],
        "stack of 2 KiB": lambda: runtime.cudaDeviceSetLimit(0, c_size_t(2048)),
        "stack of 256 bytes": lambda: runtime.cudaDeviceSetLimit(0, c_size_t(256)),
        "heap of 1 GiB": lambda: runtime.cudaDeviceSetLimit(2, c_size_t(1 << 30)),
        "1 GiB pinned": lambda: runtime.cudaMallocHost(byref(c_void_p()), ctypes.c_size_t(1 << 30)),
    }


def kernels() -> Steps:
    import cupy

    def launch(body: str) -> Callable[[], None]:
        source = f'extern "C" __global__ void kernel(char** out) {{ {body} }}'
        return lambda: cupy.RawKernel(source, "kernel")((1,), (1,), (0,))

    return {
        "empty kernel": launch(""),
        "assert": launch("assert(out == 0);"),
        "printf": launch('if (out) printf("%p", out);'),
        "heap of 1 GiB": lambda: library("cudart").cudaDeviceSetLimit(2, c_size_t(1 << 30)),
        "malloc": launch("if (out) *out = (char*)malloc(8);"),
    }


def pytorch() -> Steps:
    import torch
    from torch.nn import functional

    def x(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.empty(*sizes, device="cuda", dtype=dtype, requires_grad=True)

    half = torch.float16
    return {
        "empty": lambda: x(8),
        "fill": lambda: torch.ones(8, device="cuda"),
        "add": lambda: x(8) + 1,
        "sum": lambda: x(8).sum(),
        "randn": lambda: torch.randn(8, device="cuda"),
        "cast": lambda: x(8).half(),
        "softmax": lambda: x(8, 8).softmax(0),
        "sort": lambda: x(80000).sort(),
        "cat": lambda: torch.cat([x(8), x(8)]),
        "gelu": lambda: functional.gelu(x(8)),
        "index": lambda: x(8)[torch.zeros(2, device="cuda", dtype=torch.long)],
        "layer_norm": lambda: functional.layer_norm(x(8, 8), [8]),
        "nll_loss": lambda: functional.nll_loss(x(2, 8), torch.zeros(2, device="cuda", dtype=torch.long)),
        "matmul": lambda: x(512, 512) @ x(512, 512),
        "half matmul": lambda: x(512, 512, dtype=half) @ x(512, 512, dtype=half),
        "linear": lambda: functional.linear(x(512, 512), x(512, 512), x(512)),
        "backward": lambda: (x(512, 512) @ x(512, 512)).sum().backward(),
        "conv": lambda: functional.conv2d(x(8, 64, 56, 56), x(64, 64, 3, 3)),
        "conv backward": lambda: functional.conv2d(x(8, 64, 56, 56), x(64, 64, 3, 3)).sum().backward(),
        "attention": lambda: (
            functional.scaled_dot_product_attention(*[x(2, 8, 512, 64, dtype=half)] * 3).sum().backward()
        ),
        "fft": lambda: torch.fft.fft2(x(4, 1500, 1500)),
        "eigh": lambda: torch.linalg.eigh(torch.eye(600, device="cuda")),
        "lstm": lambda: torch.nn.LSTM(64, 64).cuda()(x(8, 8, 64)),
    }


def main() -> None:
    steps = {"context": lambda: None} | globals()[sys.argv[1]]()
    before = 0
    for name, step in steps.items():
        try:
            step()
        except RuntimeError as error:
            print(name, error, file=sys.stderr)
        now = in_use() - (sys.modules["torch"].cuda.memory_reserved() if "torch" in sys.modules else 0)
        stack = c_size_t()
        library("cudart").cudaDeviceGetLimit(byref(stack), 0)
        print(sys.argv[1], name, f"{(now - before) / 2**20:g}", stack.value, sep=",", flush=True)
        before = now


if __name__ == "__main__":
    main()
