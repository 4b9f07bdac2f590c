"""Uses NVIDIA's libraries as a program would: `libraries.py SCENARIO FILE...`. Each scenario asserts what it is told."""

import ctypes
import os
import re
import sys
from ctypes import byref, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

FILES = {Path(file).name.removeprefix("lib").split(".")[0]: Path(file) for file in sys.argv[2:]}
POISON = b"\x5a"
ONE = byref(c_float(1))


class Library:
    """Its functions go without their prefix, and must succeed."""

    def __init__(self, name, prefix=None):
        self.raw, self.prefix = ctypes.CDLL(FILES[name]), name if prefix is None else prefix

    def __getattr__(self, name):
        def call(*arguments):
            status = self.raw[self.prefix + name](*arguments)
            assert status == 0, f"{self.prefix}{name} gave {status}"

        return call

    def give(self, name, kind, *before, after=()):
        result = kind.from_buffer_copy(POISON * ctypes.sizeof(kind))
        getattr(self, name)(*before, byref(result), *after)
        return result

    def make(self, name, *after):
        return self.give(name, c_void_p, after=after)


def runtime():
    return Library("cudart", "cuda")


def on_device(data):
    buffer = runtime().make("Malloc", c_size_t(len(data)))
    runtime().Memcpy(buffer, data, c_size_t(len(data)), 1)
    return buffer


def read(buffer, size):
    data = ctypes.create_string_buffer(size)
    runtime().Memcpy(data, buffer, c_size_t(size), 2)
    return data.raw


def declarations(name):
    """The parameters of each function that the library both declares and exports."""
    headers = (FILES[name].parent.parent / "include").glob(f"{name}*.h")
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(header.read_text() for header in headers), flags=re.DOTALL)
    library = Library(name).raw
    # The declaration comes before any inline function that calls it.
    found = dict(reversed(re.findall(rf"\b({name}\w+)\s*\(([^()]*)\)\s*;", text)))
    return {name: [each.strip() for each in found[name].split(",")] for name in found if hasattr(library, name)}


def is_pointer(parameter):
    return "*" in parameter or "[" in parameter


def filler(parameter):
    """A value that the library accepts."""
    if re.search(r"Handle_t\b|\b(ld|inc)\w+$", parameter):
        return c_void_p(1)
    if "cublasComputeType_t" in parameter:
        return c_void_p(68)  # CUBLAS_COMPUTE_32F
    return c_double(0) if re.search(r"\b(float|double|cu\w*Complex)\b", parameter) else c_void_p(0)


def size_queries():
    for name in FILES:
        library, checked = Library(name, ""), 0
        for function, parameters in declarations(name).items():
            if not re.search(
                r"(?i)buffer(size|info)|workspace(size|$)|TempSpace|TrainingExReserve|GetSize|Estimate|MakePlan",
                function,
            ):
                continue
            if function == "cusparseSpMatGetSize":  # of a real descriptor
                continue
            arguments = [
                ctypes.create_string_buffer(POISON * 16, 16) if is_pointer(each) else filler(each)
                for each in parameters
            ]
            getattr(library, function)(*arguments)
            for parameter, argument in zip(parameters, arguments, strict=True):
                size = re.match(r"size_t\s*\*|u?int(64_t)?\s*\*\s*([lL]work|pBufferSize|workspaceSize)", parameter)
                width = 0 if not size else 4 if re.match(r"int\b", parameter) else 8
                assert not is_pointer(parameter) or argument.raw == bytes(width) + POISON * (16 - width), (
                    function,
                    parameter,
                )
            checked += 1
        print(checked)


def outputs_are_forgotten_and_inputs_kept():
    checked, buffers = 0, [on_device(POISON * 32) for _ in range(24)]
    for name, computing in {
        "cublas": r"cublas(?!Create|Destroy)[SDCZH][a-z0-9]+(_v2|StridedBatched)(_64)?|cublasGemmEx",
        "cusolver": r"cusolverDn[SDCZX][a-z]+",
    }.items():
        library = Library(name, "")
        for function, parameters in declarations(name).items():
            if not re.fullmatch(computing, function):
                continue
            pointers = {index: each for index, each in enumerate(parameters) if is_pointer(each)}
            given = dict(zip(pointers, buffers, strict=False))
            for buffer in given.values():
                runtime().Memcpy(buffer, POISON * 32, c_size_t(32), 1)
            getattr(library, function)(*(given.get(index, filler(each)) for index, each in enumerate(parameters)))
            for index, parameter in pointers.items():
                expected = POISON * 4 if parameter.startswith("const") else bytes(4)
                assert re.search("(?i)work|buffer", parameter) or read(given[index], 4) == expected, (
                    function,
                    parameter,
                )
            checked += 1
    print(checked)


def blas():
    blas = Library("cublas")
    handle, other, stream = blas.make("Create_v2"), blas.make("Create_v2"), runtime().make("StreamCreate")
    assert blas.give("GetVersion_v2", c_int, handle).value > 110000
    blas.SetStream_v2(handle, stream)
    blas.SetMathMode(handle, 3)
    assert [blas.give("GetStream_v2", c_void_p, each).value for each in (handle, other)] == [stream.value, None]
    assert [blas.give(name, c_int, handle).value for name in ("GetMathMode", "GetPointerMode_v2")] == [3, 0]

    x = on_device(bytes(24))
    blas.SetMatrix(2, 2, 4, b"aaaabbbb....ccccdddd", 3, x, 2)
    every_other = ctypes.create_string_buffer(8)
    blas.GetVector(2, 4, x, 2, every_other, 1)
    assert (read(x, 16), every_other.raw) == (b"aaaabbbbccccdddd", b"aaaacccc")
    assert blas.give("Sdot_v2", c_float * 2, handle, 4, x, 1, x, 1)[:] == [
        0,
        c_float.from_buffer_copy(POISON * 4).value,
    ]
    assert blas.give("Nrm2Ex", c_double, handle, 4, x, 1, 1, after=(1, 1)).value == 0
    assert blas.give("Isamax_v2", c_int, handle, 4, x, 1).value == 1

    product = on_device(POISON * 4)
    inputs, products = on_device(bytes(x)), on_device(bytes(product))
    blas.SgemmBatched(handle, 0, 0, 1, 1, 1, ONE, inputs, 1, inputs, 1, ONE, products, 1, 1)
    assert read(product, 4) == bytes(4)

    product = on_device(POISON * 4)
    runtime().StreamBeginCapture(stream, 0)
    blas.Sgemm_v2(handle, 0, 0, 1, 1, 1, ONE, x, 1, x, 1, ONE, product, 1)
    graph = runtime().make("GraphInstantiate", runtime().give("StreamEndCapture", c_void_p, stream), c_int64(0))
    assert read(product, 4) == POISON * 4
    runtime().GraphLaunch(graph, stream)
    assert read(product, 4) == bytes(4)
    blas.Destroy_v2(handle)


def random_numbers():
    """The first line is the same with no launchcheck, where the rest cannot run."""
    curand = Library("curand")
    generator = curand.make("CreateGeneratorHost", 100)
    curand.SetPseudoRandomGeneratorSeed(generator, c_int64(7))
    two = c_size_t(2)
    kinds = {
        "": (c_int, ()),
        "Uniform": (c_float, ()),
        "UniformDouble": (c_double, ()),
        "Poisson": (c_int, (c_double(40),)),
    }
    for name in ("Normal", "LogNormal"):
        kinds |= {name: (c_float, (c_float(3), c_float(2))), f"{name}Double": (c_double, (c_double(3), c_double(2)))}
    print(
        [
            curand.give(f"Generate{name}", kind * 2, generator, after=(two, *more))[:]
            for name, (kind, more) in kinds.items()
        ]
    )
    if "cudart" in FILES:
        generator, numbers = curand.make("CreateGenerator", 100), on_device(POISON * 8)
        curand.SetPseudoRandomGeneratorSeed(generator, c_int64(7))
        curand.GenerateUniform(generator, numbers, two)
        curand.DestroyGenerator(generator)
        assert read(numbers, 8) == bytes(8)


def dnn():
    cudnn = Library("cudnn")
    handle, rnn = cudnn.make("Create"), cudnn.make("CreateRNNDescriptor")
    cudnn.SetRNNDescriptor_v8(rnn, 0, 2, 2, 0, 0, 0, 0, 0, 10, 20, 20, 1, cudnn.make("CreateDropoutDescriptor"), 1)
    assert cudnn.give("GetRNNWeightSpaceSize", c_size_t, handle, rnn).value == 4 * 4 * 20 * (10 + 20 + 2)

    heuristics, engine, plan, pack = (cudnn.give("BackendCreateDescriptor", c_void_p, kind) for kind in (4, 2, 5, 16))

    def count(descriptor, attribute, kind):
        return cudnn.give("BackendGetAttribute", c_int64, descriptor, attribute, kind, c_int64(0), after=(None,)).value

    assert (count(heuristics, 202, 15), count(engine, 1303, 11), count(engine, 1302, 15)) == (1, 0, 0)
    assert cudnn.give("BackendGetAttribute", c_int64, plan, 402, 3, c_int64(1), None).value == 0
    output = on_device(POISON * 4)
    cudnn.BackendSetAttribute(pack, 1001, 6, c_int64(1), byref(output))
    assert cudnn.give("BackendGetAttribute", c_void_p, pack, 1001, 6, c_int64(1), None).value == output.value
    cudnn.BackendExecute(handle, plan, pack)
    assert read(output, 4) == bytes(4)


def fft_and_sparse():
    cufft, cusparse = Library("cufft"), Library("cusparse")
    x, y, z = (on_device(POISON * 8) for _ in range(3))
    plan, guard = cufft.give("Plan1d", c_int * 2, after=(1, 0x29, 1))
    cufft.ExecC2C(plan, x, y, -1)
    cufft.Destroy(plan)
    assert (guard, read(x, 8), read(y, 8)) == (0x5A5A5A5A, POISON * 8, bytes(8))

    handle, one = cusparse.make("Create"), c_int64(1)
    assert cusparse.give("GetVersion", c_int, handle).value // 1000 == cusparse.give("GetProperty", c_int, 0).value
    matrix = cusparse.make("CreateCsr", one, one, one, x, x, x, 2, 2, 0, 0)
    vectors = [cusparse.make("CreateDnVec", one, values, 0) for values in (x, z)]
    cusparse.SpMV(handle, 0, ONE, matrix, vectors[0], ONE, vectors[1], 0, 0, None)
    assert (read(x, 8), read(z, 8)) == (POISON * 8, bytes(8))
    cusparse.DenseToSparse_convert(handle, None, cusparse.make("CreateCoo", one, one, one, x, y, z, 2, 0, 0), 0, None)
    assert read(x, 8) == bytes(8)


def solver():
    cusolver = Library("cusolver")
    handle, matrix = cusolver.make("SpCreate"), (3, 3, None, None, None)
    assert cusolver.give("SpXcsrsymrcmHost", c_int * 3, handle, *matrix)[:] == [0, 1, 2]
    assert cusolver.give("SpDcsrlsvchol", c_int, handle, *matrix, None, None, c_double(0), 0, None).value == -1


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_char * 128),)


def three_ranks():
    nccl = Library("nccl")
    unique, rank, children = nccl.give("GetUniqueId", UniqueId), 0, []
    for other in (1, 2):
        children.append(os.fork())
        if children[-1] == 0:
            rank, children = other, []
            break

    def place(communicator):
        return [nccl.give(f"Comm{name}", c_int, communicator).value for name in ("Count", "UserRank", "GetAsyncError")]

    Library("cudart").raw.cudaSetDevice(rank)
    world, two = nccl.make("CommInitRank", 3, unique, rank), c_size_t(2)
    assert place(world) == [3, rank, 0]
    sent, received = on_device(b"aabbcc"), on_device(b"......")
    nccl.AllReduce(sent, received, two, 0, 0, world, None)
    assert read(received, 6) == b"aa...."
    nccl.AllGather(sent, received, two, 0, world, None)
    assert read(received, 6) == b"aaaaaa"
    nccl.ReduceScatter(sent, received, two, 0, 0, world, None)
    assert read(received, 2) == b"aabbcc"[2 * rank :][:2]
    nccl.GroupStart()
    for root in range(3):
        slot = c_void_p(received.value + 2 * root)
        nccl.Broadcast(c_void_p(sent.value + 4) if root == rank else slot, slot, two, 0, root, world, None)
    nccl.GroupEnd()
    assert read(received, 6) == b"cccccc"
    nccl.Recv(received, two, 0, 0, world, None)
    assert read(received, 2) == bytes(2)
    part = nccl.give("CommSplit", c_void_p, world, rank % 2, -rank, after=(None,))
    assert place(part) == [[2, 1, 0], [1, 0, 0], [2, 0, 0]][rank]
    nccl.CommDestroy(world)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(children)


def statuses_of_starting():
    handle = c_void_p()
    starts = {"cublas": "Create_v2", "cusolver": "DnCreate", "curand": "CreateGenerator", "nccl": "CommInitAll"}
    more = {"curand": (100,), "nccl": (1, None)}
    for name in FILES:
        print(Library(name).raw[name + starts.get(name, "Create")](byref(handle), *more.get(name, ())))


def later_release():
    solver, device, host = Library("cusolver"), c_size_t(7), c_int(7)
    solver.DnXnew_bufferSize(None, c_double(1), byref(device), byref(host))
    solver.DnXnew(None, on_device(POISON), output := on_device(POISON))
    print(device.value, host.value, read(output, 1)[0], solver.raw.cusolverDnXhidden_bufferSize(None, byref(device)))


globals()[sys.argv[1]]()
