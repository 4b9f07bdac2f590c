"""Prints the ends and the mean of seeded random tensors, small and larger than one wave of a grid."""

import torch
import torch.nn.functional as F

KINDS = {
    "rand": lambda x: torch.rand_like(x),
    "randn": lambda x: torch.randn_like(x),
    "double": lambda x: torch.rand_like(x.double()) + torch.randn_like(x.double()),
    "half": lambda x: torch.rand_like(x.half()),
    "transposed": lambda x: torch.randn_like(x.T),
    "randint": lambda x: torch.randint_like(x, -3, 1000, dtype=torch.long),
    "exponential": lambda x: x.exponential_(2),
    "bernoulli": lambda x: x.bernoulli_(0.3),
    "normal": lambda x: torch.normal(x, 2 * x),
    "dropout": lambda x: F.dropout(x, 0.4),
    "multinomial": lambda x: torch.multinomial(x, 1),
}
torch.manual_seed(0)
for name, draw in KINDS.items():
    for shape in (3, 5), (1200, 1000):
        numbers = draw(torch.ones(shape, device="cuda")).cpu().double().flatten()
        print(">", name, shape, *(f"{each:.2f}" for each in (*numbers[:3], *numbers[-3:], numbers.mean())))
