"""Usage: torch_steps.py STEPS. Trains for that many steps, then prints the kernels that the profiler sees in one more."""

import sys

import torch
from torch import nn
from torch.profiler import ProfilerActivity, profile

model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 30 * 30, 10)).cuda()
images = torch.randn(8, 3, 32, 32, device="cuda")


def step():
    model(images).sum().backward()
    torch.cuda.synchronize()


for _ in range(int(sys.argv[1])):
    step()
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    step()
names = [event.name for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA]
print("kernels", sum(not name.startswith(("Memset", "Memcpy")) for name in names))
print(*(name[:80] for name in names), sep="\n")
