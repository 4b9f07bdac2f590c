"""PyTorch jobs that fill a GPU's memory, each in a way of its own."""

import sys

import torch
from torch import nn

torch.set_default_device("cuda")


def gib(count):
    return torch.zeros(count << 30, dtype=torch.uint8)


def grows():
    cached = gib(9)
    del cached
    first = gib(10)  # the first tensor
    second = [gib(4) for _ in range(3)]  # the later tensors
    return first, second


def fragments():
    whole = gib(10)
    del whole
    kept = gib(1)
    return kept, gib(10)


def weights():
    nn.Linear(70000, 70000)


def attention():
    tokens = torch.zeros(4, 16, 8192, 64, dtype=torch.bfloat16)
    nn.functional.scaled_dot_product_attention(tokens, tokens, tokens)


def libraries():
    """The jobs and peaks are those of bench/memory/jobs.csv."""
    series = torch.randn(300, 64, 128)
    model = nn.GRU(128, 768, 2, bidirectional=True, dropout=0.1)
    update = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        update.zero_grad()
        model(series)[0].square().mean().backward()
        with torch.device("cpu"):
            update.step()


globals()[sys.argv[1]]()
