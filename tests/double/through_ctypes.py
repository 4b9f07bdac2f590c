"""Makes one good launch and two that fail, from Python. The tests find a line by its comment."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(ctypes.byref(module), b".version 8.0\n.target sm_75\n")
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"_Z5heavyPfi")


def train():
    print(cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None))
    print(cuda.cuLaunchKernel(kernel, 1, 1, 1, 1024, 1, 1, 0, None, None, None))  # first
    print(cuda.cuLaunchKernel(kernel, 1, 1, 1, 768, 1, 1, 0, None, None, None))  # second


if "allocate" in sys.argv:
    cuda.cuMemAlloc_v2(ctypes.byref(module), 64)  # allocation
train()
