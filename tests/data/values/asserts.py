"""Gives operators the indices -6, -1, 4 and 5 for a dimension of size 5, and prints those at which the device asserts.

An assert ends a real CUDA context, so on a GPU each case has a process of its own.
"""

import multiprocessing
import os

import torch
import torch.nn.functional as F

CASES = {
    "embedding": lambda x, i: F.embedding(i, x),
    "embedding_bag": lambda x, i: F.embedding_bag(i[None], x),
    "index": lambda x, i: x[:, i],
    "index_put": lambda x, i: x.index_put((i,), x[0]),
    "index_select": lambda x, i: x.index_select(1, i),
    "index_add": lambda x, i: x.index_add(0, i, x[:1]),
    "index_copy": lambda x, i: x.index_copy(0, i, x[:1]),
    "index_fill": lambda x, i: x.index_fill(0, i, 1),
    "gather": lambda x, i: x.gather(1, i[None]),
    "scatter": lambda x, i: x.scatter(1, i[None], 1.0),
    "scatter_add": lambda x, i: x.scatter_add(1, i[None], x),
    "take": lambda x, i: x[0].take(i),
    "one_hot": lambda x, i: F.one_hot(i, 5),
    "cross_entropy": lambda x, i: F.cross_entropy(x[:1], i),
    "cross_entropy_ignoring": lambda x, i: F.cross_entropy(x[:1], i, ignore_index=-1),
    "binary_cross_entropy": lambda x, i: F.binary_cross_entropy(i / 4, x[0, :1]),
    "multinomial": lambda x, i: torch.multinomial(x[0] * i, 1),
}
INDICES = (-6, -1, 4, 5)


def asserts(name, index):
    try:
        CASES[name](torch.ones(5, 5, device="cuda"), torch.tensor([index], device="cuda"))
        torch.cuda.synchronize()
    except RuntimeError as error:
        return "device-side assert" in str(error)
    return False


cases = [(name, index) for name in CASES for index in INDICES]
if "LAUNCHCHECK_GPU" in os.environ:
    found = [asserts(*case) for case in cases]
else:
    with multiprocessing.get_context("fork").Pool(8, maxtasksperchild=1) as pool:
        found = pool.starmap(asserts, cases, chunksize=1)
for name in CASES:
    print(">", name, *(index for index in INDICES if found[cases.index((name, index))]))
