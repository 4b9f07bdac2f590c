"""Small jobs for a GPU. The argument names one."""

import contextlib
import os
import sys


def train():
    import torch
    from torch import nn

    weights = torch.arange(100.0)
    assert torch.equal(weights.cuda().cpu(), weights)
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.Flatten(), nn.Linear(288, 10)).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    with torch.profiler.profile():
        for _ in range(2):
            loss = model(torch.randn(16, 3, 8, 8, device="cuda")).square().mean()
            loss.backward()
            optimiser.step()
    print("loss", loss.item())  # a result


def too_large():
    import torch
    from torch.nn import functional

    batch = torch.ones(70_000, 1, 5, 5, device="cuda")
    with contextlib.suppress(RuntimeError):
        functional.fractional_max_pool2d(batch, 2, output_size=2)  # fails forward
    signals = torch.ones(70_000, 2, 4, device="cuda", requires_grad=True)
    padded = functional.pad(signals, (1, 1), mode="reflect")  # fails backward
    with contextlib.suppress(RuntimeError):
        padded.sum().backward()
    with contextlib.suppress(RuntimeError):
        torch.cholesky_solve(torch.ones(3, 4, 1, device="cuda"), torch.eye(4, device="cuda").repeat(3, 1, 1))
    torch.empty(20 << 30, dtype=torch.uint8, device="cuda")  # does not fit


def tiles():
    import torch
    import triton

    global tl
    import triton.language as tl

    @triton.jit
    def product(a, out, n):
        tile, inner = tl.arange(0, 128), tl.arange(0, 64)
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, n, 64):
            left = tl.load(a + tile[:, None] * n + k + inner[None, :])
            total += tl.dot(left, tl.load(a + (k + inner[:, None]) * n + tile[None, :]))
        tl.store(out + tile[:, None] * n + tile[None, :], total.to(tl.float16))

    a = torch.ones(1024, 1024, dtype=torch.float16, device="cuda")
    for stages in (2, 9):
        product[(1,)](a, torch.empty_like(a), 1024, num_stages=stages, num_warps=8)


def raw_kernel():
    import cupy

    scale = cupy.RawKernel('extern "C" __global__ void __launch_bounds__(256) scale(float* p) { *p *= 2; }', "scale")
    values = cupy.arange(1024, dtype="f4")
    scale((1,), (256,), (values,))
    scale((1,), (512,), (values,))  # over its bound


def ranks():
    import torch

    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    torch.distributed.init_process_group("nccl")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8).to(device))
    for _ in range(3):
        model(torch.ones(4, 8, device=device)).sum().backward()
    torch.distributed.barrier()
    os.write(1, f"{device}\n".encode())
    torch.distributed.destroy_process_group()


globals()[sys.argv[1]]()
