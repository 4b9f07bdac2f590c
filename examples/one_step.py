"""One training step of a small language model. usage: one_step.py BATCH"""

import sys

import torch
from torch import nn

with torch.device("cuda"):
    model = nn.Sequential(nn.Embedding(50000, 1024), nn.Linear(1024, 50000))
    tokens = torch.randint(50000, (int(sys.argv[1]), 1024))
scores = model(tokens)
loss = nn.functional.cross_entropy(scores.flatten(0, 1), tokens.flatten())
loss.backward()
