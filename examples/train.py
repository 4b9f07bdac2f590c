"""One training step of a small transformer. The argument is the batch size."""

import sys

import torch
from torch import nn

layer = nn.TransformerEncoderLayer(512, 8, batch_first=True)
model = nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
texts = torch.randn(int(sys.argv[1]), 1024, 512, device="cuda")
model(texts).square().mean().backward()
optimizer.step()
