"""For each line of input, times a few steps of a launch-bound PyTorch job and prints the microseconds of one."""

import os
import sys
import time

import torch

STEPS = 20

model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 16, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(16 * 30 * 30, 10)
).cuda()
images = torch.randn(8, 3, 32, 32, device="cuda")
# Handing each backward pass to another thread varies by more than what is measured.
torch.autograd.set_multithreading_enabled(False)

for _ in sys.stdin:
    start = time.perf_counter()
    for _ in range(STEPS):
        model(images).sum().backward()
    torch.cuda.synchronize()
    print("us", (time.perf_counter() - start) / STEPS * 1e6, "pid", os.getpid(), flush=True)
