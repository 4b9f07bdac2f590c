"""Runs six samples of each operator in PyTorch's own table on the GPU, and prints those that raise. Needs expecttest.

With the argument `values`, it also prints those whose result is not the CPU's. `2/8` takes every eighth operator.
"""

import itertools
import os
import subprocess
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map

SAMPLES = 6


def on_cpu(value):
    is_device = isinstance(value, (str, torch.device)) and str(value).startswith("cuda")
    return value.cpu() if isinstance(value, torch.Tensor) else "cpu" if is_device else value


def differs(operator, arguments, result):
    try:
        wanted = operator(arguments[0], *arguments[1], **arguments[2])
    except Exception:  # noqa: BLE001
        return False
    try:
        torch.testing.assert_close(tree_map(on_cpu, result), wanted, equal_nan=True, rtol=1e-3, atol=1e-3)
    except AssertionError:
        return True
    return False


def main(words):
    first, step = map(int, next((word for word in words if "/" in word), "0/1").split("/"))
    for operator in op_db[first::step]:
        torch.manual_seed(0)
        dtypes = operator.supported_dtypes("cuda")
        dtype = next((each for each in (torch.float32, torch.int64, torch.complex64) if each in dtypes), None)
        try:
            for sample in itertools.islice(operator.sample_inputs("cuda", dtype), SAMPLES) if dtype else ():
                copy = "values" in words and tree_map(on_cpu, (sample.input, sample.args, sample.kwargs))
                result = operator(sample.input, *sample.args, **sample.kwargs)
                if copy and differs(operator, copy, result):
                    print("> differs", operator.full_name, flush=True)
                    break
        except Exception as error:  # noqa: BLE001
            print("> raises", operator.full_name, flush=True)
            print(operator.full_name, error, file=sys.stderr)
    print("> done")


warnings.simplefilter("ignore")
if sys.argv[1:] or "LAUNCHCHECK_GPU" in os.environ:
    main(sys.argv[1:])
else:  # on a GPU, most of the time goes on compiling kernels
    for child in [subprocess.Popen([sys.executable, __file__, f"{part}/8"]) for part in range(8)]:
        child.wait()
