"""Asks NVIDIA's libraries how much memory they want for seeded random shapes, and prints a table.

usage: queries.py FAMILY SEED SECONDS    on a GPU: measure new shapes
       queries.py TABLE                  in a dry run: ask again for the shapes of a table
"""

import csv
import ctypes
import functools
import json
import math
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import nvidia

Shape = dict[str, Any]
WHEELS = Path(nvidia.__path__[0])
NOWHERE = c_void_p(1 << 40)  # a size query reads no buffer
REAL_OF = {0: 0, 1: 1, 4: 0, 5: 1}  # by cudaDataType
TYPE_OF = {"S": 0, "D": 1, "C": 4, "Z": 5}
ELEMENT_BYTES = {"S": 4, "D": 8, "C": 8, "Z": 16}


@functools.cache
def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(min(WHEELS.glob(f"*/lib/lib{name}.so.*"))))


def call(function: str, *arguments: Any) -> None:
    name = re.match("[a-z]+", function)
    assert name
    if status := getattr(library(name[0]), function)(*arguments):
        raise RuntimeError(f"{function} gave {status}")


def made(function: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    call(function, byref(handle), *arguments)
    return handle


shared = functools.cache(made)


def between(low: int, high: int) -> int:
    """Half of them are round, as people's sizes are."""
    size = round(math.exp(random.uniform(math.log(low), math.log(high))))
    step = 1 << max(size.bit_length() - 3, 0)
    return size if random.random() < 0.5 else size // step * step


def rnn(
    cell: int,
    dtype: int,
    both_ways: int,
    inputs: int,
    hidden: int,
    projected: int,
    layers: int,
    steps: int,
    batch: int,
    training: int,
    dropout: int,
    packed: int,
) -> list[int]:
    handle, states = shared("cudnnCreate"), c_size_t()
    drop, net, data = (made(f"cudnnCreate{kind}Descriptor") for kind in ("Dropout", "RNN", "RNNData"))
    call("cudnnDropoutGetStatesSize", handle, byref(states))
    call("cudnnRestoreDropoutDescriptor", drop, handle, c_float(dropout / 4), NOWHERE, states, c_int64(0))
    call(
        "cudnnSetRNNDescriptor_v8",
        net,
        0,
        cell,
        2,
        both_ways,
        0,
        dtype,
        int(dtype == 1),
        int(dtype in (2, 9)),
        inputs,
        hidden,
        projected,
        layers,
        drop,
        1 - packed,
    )
    call(
        "cudnnSetRNNDataDescriptor", data, dtype, packed, steps, batch, inputs, (c_int * batch)(*[steps] * batch), None
    )
    work, reserve = c_size_t(), c_size_t()
    call("cudnnGetRNNTempSpaceSizes", handle, net, training, data, byref(work), byref(reserve))
    return [work.value, reserve.value]


def rnn_shapes() -> Iterator[tuple[str, Shape]]:
    cell, hidden = random.choice([1, 2, 2, 3]), between(32, 4096)
    shape = {
        "cell": cell,
        "dtype": random.choice([0, 0, 1, 2, 2, 9]),
        "both_ways": random.randrange(2),
        "inputs": between(8, 4096),
        "hidden": hidden,
        "projected": hidden // 2 if cell == 2 and random.random() < 0.15 else hidden,
        "layers": random.randint(1, 6),
        "steps": between(8, 2048),
        "batch": between(1, 2048),
        "dropout": random.randrange(2),
        "packed": int(random.random() < 0.25),
    }
    for training in 0, 1:
        yield "rnn", shape | {"training": training}


def fft(sizes: list[int], batch: int, source: int, result: int) -> list[int]:
    plan, work = c_int(), c_size_t()
    call("cufftCreate", byref(plan))
    call("cufftSetAutoAllocation", plan, 0)
    one, complex_type = c_int64(1), source if source in (4, 5, 6) else result
    call(
        "cufftXtMakePlanMany",
        plan,
        len(sizes),
        (c_int64 * len(sizes))(*sizes),
        None,
        one,
        one,
        source,
        None,
        one,
        one,
        result,
        c_int64(batch),
        byref(work),
        complex_type,
    )
    call("cufftDestroy", plan)
    return [work.value]


def fft_shapes() -> Iterator[tuple[str, Shape]]:
    def side(most: int) -> int:
        size = between(16, most)
        return random.choice([size, size, 1 << size.bit_length() - 1, max(size // 100, 1) * 100])

    rank = random.choice([1, 1, 2, 2, 3])
    sizes = [side([1 << 22, 8192, 600][rank - 1]) for _ in range(rank)]
    sizes = sizes[:1] * rank if random.random() < 0.4 else sizes
    source, result = random.choice([(4, 4), (4, 4), (0, 4), (4, 0), (5, 5), (1, 5), (5, 1)])
    for elements in between(1 << 20, 1 << 30), between(1 << 30, 1 << 32):
        yield "fft", {"sizes": sizes, "batch": max(elements // math.prod(sizes), 1), "source": source, "result": result}


@functools.cache
def solver_parameters() -> dict[str, list[str]]:
    header = next(WHEELS.glob("*/include/cusolverDn.h")).read_text()
    found = re.findall(r"cusolverDn([SDCZX][a-z]\w+)_bufferSize\s*\(([^)]*)\)", header)
    return {name: [" ".join(each.split()) for each in parameters.split(",")] for name, parameters in found}


def solver(routine: str, m: int, n: int, vectors: int, batch: int, dtype: int, economy: int) -> list[int]:
    k, size = min(m, n), c_size_t()
    parameters = solver_parameters()[routine]
    job = ord("NSSA"[2 * vectors + (1 - economy) * vectors])
    values = {
        "m": m,
        "n": n,
        "k": k,
        "nrhs": m,
        "rank": k,
        "jobz": vectors,
        "jobvr": vectors,
        "jobu": job,
        "jobv": job,
        "jobvt": job,
        "econ": economy,
        "batchSize": batch,
        "itype": 1,
        "il": 1,
        "iu": n,
        "range": 1001,
        "ldv": n,
        "ldvt": n,
        "p": 0,
        "niters": 2,
        "direct": 0,
        "storev": 0,
    }
    arguments: list[Any] = []
    for parameter in parameters:
        name = re.split("[ *]", parameter)[-1]
        if name == "handle":
            arguments.append(shared("cusolverDnCreate"))
        elif name == "params":
            kind = "Params" if "DnParams" in parameter else parameter.split("Info")[0].title() + "Info"
            arguments.append(shared("cusolverDnCreate" + kind))
        elif "*" in parameter:
            is_size = name.lower() == "lwork" or name.endswith("OnDevice")
            arguments.append(byref(size) if is_size else (c_int64 * 2)())
        elif "cudaDataType" in parameter:
            is_real = name in ("dataTypeS", "dataTypeSrand") or (name == "dataTypeW" and routine != "Xgeev")
            arguments.append(REAL_OF[dtype] if is_real else dtype)
        elif parameter.split()[0] in ("float", "double"):
            arguments.append(ctypes.c_double())
        else:
            is_square = not any(each.endswith(" m") for each in parameters)
            unnamed = (n if is_square else m) if name.startswith("ld") else m * n if name.startswith("stride") else 0
            arguments.append(c_int64(values.get(name, unnamed)))
    call(f"cusolverDn{routine}_bufferSize", *arguments)
    return [size.value * ELEMENT_BYTES.get(routine[0], 1)]


def solver_shapes(part: int, parts: int) -> Iterator[tuple[str, Shape]]:
    for routine in sorted(solver_parameters(), key=lambda name: name[1:]):
        if sum(routine[1:].encode()) % parts != part:
            continue
        is_small = routine.endswith("jBatched")
        n = between(4, 32) if is_small else between(16, 1024) if "Batched" in routine else between(64, 16000)
        m = between(4, 32) if is_small else random.choice([n, between(n, 4 * n), between(n, max(n, (1 << 28) // n))])
        if re.search("gesvdj$|ge..f$|gesvdp", routine) and random.random() < 0.3:
            m, n = n, m
        batch = between(2, min((1 << 26) // (m * n) + 2, 60000)) if "Batched" in routine else 1
        dtype = TYPE_OF.get(routine[0], random.choice([0, 1, 4, 5]))
        yield (
            "solver",
            {
                "routine": routine,
                "m": m,
                "n": n,
                "vectors": random.randrange(2),
                "batch": batch,
                "dtype": dtype,
                "economy": int(m > 30000 or n > 30000 or random.random() < 0.5),
            },
        )


def sparse(
    routine: str, rows: int, columns: int, entries: int, width: int, dtype: int, coo: int, transposed: int
) -> list[int]:
    handle, size, one = shared("cusparseCreate"), c_size_t(), byref(ctypes.c_double(1))
    m, n, nnz, k = map(c_int64, (rows, columns, entries, width))
    if coo:
        matrix = made("cusparseCreateCoo", m, n, nnz, NOWHERE, NOWHERE, NOWHERE, 2, 0, dtype)
    else:
        matrix = made("cusparseCreateCsr", m, n, nnz, NOWHERE, NOWHERE, NOWHERE, 2, 2, 0, dtype)
    inner, outer = (m, n) if transposed else (n, m)
    x, y = (made("cusparseCreateDnVec", each, NOWHERE, dtype) for each in (inner, outer))
    b, c = (made("cusparseCreateDnMat", each, k, k, NOWHERE, dtype, 2) for each in (inner, outer))
    arguments: dict[str, Callable[[], list[Any]]] = {
        "SpMV_bufferSize": lambda: [transposed, one, matrix, x, one, y, dtype, 0],
        "SpMM_bufferSize": lambda: [transposed, 0, one, matrix, b, one, c, dtype, 0],
        "SDDMM_bufferSize": lambda: [0, 1, one, *((b, c) if transposed else (c, b)), one, matrix, dtype, 0],
        "SpSV_bufferSize": lambda: [transposed, one, matrix, x, y, dtype, 0, made("cusparseSpSV_createDescr")],
        "SpSM_bufferSize": lambda: [transposed, 0, one, matrix, b, c, dtype, 0, made("cusparseSpSM_createDescr")],
        "Xcoosort_bufferSizeExt": lambda: [m, n, nnz, NOWHERE, NOWHERE],
        "Xcsrsort_bufferSizeExt": lambda: [m, n, nnz, NOWHERE, NOWHERE],
        "Xcscsort_bufferSizeExt": lambda: [m, n, nnz, NOWHERE, NOWHERE],
        "Csr2cscEx2_bufferSize": lambda: [m, n, nnz, *[NOWHERE] * 6, dtype, 1, 0, 1],
    }
    call("cusparse" + routine, handle, *arguments[routine](), byref(size))
    return [size.value]


def sparse_shapes() -> Iterator[tuple[str, Shape]]:
    for routine in [
        "SpMV_bufferSize",
        "SpMM_bufferSize",
        "SDDMM_bufferSize",
        "SpSV_bufferSize",
        "SpSM_bufferSize",
        "Xcoosort_bufferSizeExt",
        "Xcsrsort_bufferSizeExt",
        "Xcscsort_bufferSizeExt",
        "Csr2cscEx2_bufferSize",
    ]:
        rows = between(2000, 10**7)
        yield (
            "sparse",
            {
                "routine": routine,
                "rows": rows,
                "columns": rows if "SpS" in routine else between(2000, 10**7),
                "entries": rows * between(2, 100),
                "width": between(1, 512),
                "dtype": random.randrange(2),
                "coo": int("SpM" in routine and random.random() < 0.3),
                "transposed": int(random.random() < 0.3),
            },
        )


def batch_norm(n: int, c: int, side: int, dtype: int, channels_last: int, mode: int) -> list[int]:
    handle, sizes = shared("cudnnCreate"), [c_size_t() for _ in range(3)]
    x, scale = made("cudnnCreateTensorDescriptor"), made("cudnnCreateTensorDescriptor")
    call("cudnnSetTensor4dDescriptor", x, channels_last, dtype, n, c, side, side)
    call("cudnnDeriveBNTensorDescriptor", scale, x, mode)
    call(
        "cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize",
        handle,
        mode,
        0,
        x,
        x,
        x,
        scale,
        None,
        byref(sizes[0]),
    )
    call(
        "cudnnGetBatchNormalizationBackwardExWorkspaceSize",
        handle,
        mode,
        0,
        x,
        x,
        x,
        None,
        x,
        scale,
        None,
        byref(sizes[1]),
    )
    call("cudnnGetBatchNormalizationTrainingExReserveSpaceSize", handle, mode, 0, None, x, byref(sizes[2]))
    return [size.value for size in sizes]


def batch_norm_shapes() -> Iterator[tuple[str, Shape]]:
    yield (
        "batch_norm",
        {
            "n": between(2, 512),
            "c": between(16, 2048),
            "side": between(4, 64),
            "dtype": random.choice([0, 2]),
            "channels_last": random.randrange(2),
            "mode": random.choice([1, 2]),
        },
    )


def passing_peaks(forward: Callable[[], Any]) -> list[int]:
    """What PyTorch holds during the forward and the backward pass, and no longer after each."""
    import torch

    def passing() -> int:
        counts = torch.cuda.memory_stats()
        torch.cuda.reset_peak_memory_stats()
        return int(counts["requested_bytes.all.peak"] - counts["requested_bytes.all.current"])

    passing()
    result = forward()
    first = passing()
    gradient = torch.empty_like(result)
    passing()
    result.backward(gradient)
    return [first, passing()]


def attention(batch: int, heads: int, groups: int, queries: int, keys: int, width: int, causal: int) -> list[int]:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    q, k, v = (
        torch.zeros(batch, count, length, width, device="cuda", dtype=torch.float16, requires_grad=True)
        for count, length in [(heads, queries), (groups, keys), (groups, keys)]
    )
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return passing_peaks(
            lambda: torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=bool(causal), enable_gqa=heads != groups
            )
        )


def attention_shapes() -> Iterator[tuple[str, Shape]]:
    heads, queries = random.choice([4, 8, 12, 16, 32]), between(64, 4096)
    yield (
        "attention",
        {
            "batch": between(1, 16),
            "heads": heads,
            "groups": random.choice([heads, heads, heads // 4]),
            "queries": queries,
            "keys": random.choice([queries, queries, between(64, 4096)]),
            "width": random.choice([32, 64, 80, 128]),
            "causal": random.randrange(2),
        },
    )


def convolution(
    batch: int, inputs: int, outputs: int, side: int, rank: int, kernel: int, stride: int, half: int, channels_last: int
) -> list[int]:
    import torch

    dtype = torch.float16 if half else torch.float32
    layout = [torch.contiguous_format, torch.channels_last, torch.channels_last_3d][(rank - 1) * channels_last]
    x, weight = (
        torch.empty(*sizes, device="cuda", dtype=dtype, memory_format=layout).requires_grad_()
        for sizes in [(batch, inputs, *[side] * rank), (outputs, inputs, *[kernel] * rank)]
    )
    return passing_peaks(lambda: getattr(torch, f"conv{rank}d")(x, weight, None, stride, kernel // 2))


def convolution_shapes() -> Iterator[tuple[str, Shape]]:
    rank, inputs, outputs = (
        random.choice([1, 2, 2, 2, 3]),
        random.choice([3, 32, 64, 256, 512]),
        random.choice([32, 64, 256, 512]),
    )
    side = between(*[(256, 16000), (14, 224), (8, 48)][rank - 1])
    yield (
        "convolution",
        {
            "batch": max(between(1 << 22, 1 << 27) // (max(inputs, outputs) * side**rank), 1),
            "inputs": inputs,
            "outputs": outputs,
            "side": side,
            "rank": rank,
            "kernel": random.choice([1, 3, 3]),
            "stride": random.choice([1, 1, 2]),
            "half": random.randrange(2),
            "channels_last": int(random.random() < 0.25),
        },
    )


def print_answer(query: str, shape: Shape) -> None:
    try:
        answer = globals()[query](**shape)
    except RuntimeError as error:
        print(query, shape, str(error)[:200], file=sys.stderr)
        return
    words = " ".join(
        f"{name}={json.dumps(value, separators=('x', '')).strip('[]').strip(chr(34))}" for name, value in shape.items()
    )
    os.write(1, f"{query},{words},{chr(32).join(map(str, answer))}\n".encode())  # whole, as several share one file


def shape_in(words: str) -> Shape:
    pairs = (word.split("=") for word in words.split())
    return {
        name: list(map(int, text.split("x"))) if name == "sizes" else text if name == "routine" else int(text)
        for name, text in pairs
    }


def main() -> None:
    for needed in "nvJitLink", "cublasLt", "cublas", "cusparse":
        library(needed)
    if len(sys.argv) == 2:
        for row in csv.DictReader(Path(sys.argv[1]).read_text().splitlines()):
            print_answer(row["query"], shape_in(row["shape"]))
        return
    family, seed, end = sys.argv[1], int(sys.argv[2]), time.monotonic() + float(sys.argv[3])
    random.seed(seed)
    for _ in range(200 if family in ("solver", "sparse") else 3000):
        for query, shape in solver_shapes(seed % 5, 5) if family == "solver" else globals()[family + "_shapes"]():
            print_answer(query, shape)
        if time.monotonic() > end:
            break


if __name__ == "__main__":
    main()
