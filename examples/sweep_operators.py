"""Finds the sizes at which PyTorch's own operators make launches that fail. It needs no GPU.

usage: sweep_operators.py [PATTERN]        after `pip install launchcheck torch numpy expecttest`

PyTorch's test suite has sample inputs for each operator. A trial stretches each of their dimensions in turn to the size,
and calls the operator forward and backward.
"""

import collections
import contextlib
import fnmatch
import functools
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import launchcheck
import torch
from torch.testing._internal import common_methods_invocations as table
from torch.utils._pytree import tree_leaves, tree_map

LARGEST = 2**27
#: These loop over the slices on the host, or leave the work to NVIDIA's libraries, whose launches are not seen.
LEFT_OUT = "unbind* *split* *chunk* *.unfold *.functional.bilinear linalg.* fft.* lu* *qr *_lowrank *_solve logdet to"


def stretches(operator: Any) -> list[tuple[Any, int]]:
    """The first, middle and last sample of each rank, with each dimension; after those come a layer's integers."""
    kinds = [kind for kind in (torch.float32, torch.float16) if kind in operator.supported_dtypes("cuda")]
    by_rank = collections.defaultdict(list)
    with contextlib.suppress(Exception):  # a few samples can only be made on a GPU
        for sample in itertools.islice(operator.sample_inputs("cpu", kinds[0]), 100):
            given = (sample.input, sample.args, sample.kwargs)
            tensors = [each for each in tree_leaves(given) if torch.is_tensor(each)]
            if tensors and all(each.numel() > 0 and each.layout == torch.strided for each in tensors):
                by_rank[tensors[0].dim()].append(given)
    return [
        (samples[place], dimension)
        for rank, samples in by_rank.items()
        for place in sorted({0, len(samples) // 2, len(samples) - 1})
        for dimension in range(rank + (3 if place == 0 and operator.name.startswith("nn.") else 0))
    ]


def call(operator: Any, given: Any, dimension: int, size: int) -> None:
    first = next(each for each in tree_leaves(given) if torch.is_tensor(each))
    integers = itertools.count(first.dim())

    def stretched(value: Any) -> Any:
        if not torch.is_tensor(value):
            return size if type(value) is int and next(integers) == dimension else value
        shape = list(value.shape)
        if alike := [place for place, length in enumerate(shape) if (length,) == first.shape[dimension:][:1]]:
            shape[dimension if dimension in alike else alike[0]] = size
        has_gradient = value.is_floating_point() and operator.supports_autograd
        return torch.zeros(shape, dtype=value.dtype, device="cuda", requires_grad=has_gradient)

    main, arguments, keywords = tree_map(stretched, given)
    results = tree_leaves(operator(main, *arguments, **keywords))
    for result in [each for each in results if torch.is_tensor(each) and each.requires_grad][:1]:
        result.backward(torch.zeros_like(result))


def trial(index: int, cases: list[tuple[Any, int]], size: int) -> None:
    torch.cuda.set_per_process_memory_fraction(0.9)  # PyTorch then rejects what does not fit, and the GPU never does
    for given, dimension in cases:
        # Many stretched samples are rejected. A launch that fails is reported even if its exception is caught.
        with contextlib.suppress(Exception):
            call(table.op_db[index], given, dimension, size)


def has_failing_launch(index: int) -> bool:
    operator = table.op_db[index]
    if not (cases := stretches(operator)):
        return False
    function = functools.partial(trial, index, cases)
    report = launchcheck.sweep(function, gpu="H100 SXM", from_=0, to=LARGEST, compute=0, timeout=20, host_memory=1500)
    failures = [sizes for sizes in report.failures if sizes.rule not in (None, "device-memory")]
    for sizes in failures:
        print(f"{operator.full_name}: {sizes.from_} to {sizes.to}: {sizes.findings[0].message}", flush=True)
    return bool(failures)


def is_wanted(operator: Any, pattern: str) -> bool:
    is_elementwise = isinstance(operator, (table.UnaryUfuncInfo, table.BinaryUfuncInfo))
    matches = functools.partial(fnmatch.fnmatch, operator.full_name)
    return matches(pattern) and not is_elementwise and not any(map(matches, LEFT_OUT.split()))


if __name__ == "__main__":
    wanted = [index for index, each in enumerate(table.op_db) if is_wanted(each, "".join(sys.argv[1:]) or "*")]
    with ThreadPoolExecutor(2) as threads:
        print(f"{sum(threads.map(has_failing_launch, wanted))} of {len(wanted)} operators have launches that fail")
