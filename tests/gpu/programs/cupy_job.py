"""One good launch of a CuPy kernel, and one whose block is too large."""

import cupy

fill = cupy.RawKernel('extern "C" __global__ void fill(float* data) { data[threadIdx.x] = 1; }', "fill")
data = cupy.empty(2048, dtype=cupy.float32)
fill((1,), (32,), (data,))
try:
    fill((1,), (2048,), (data,))  # fails
except cupy.cuda.driver.CUDADriverError as error:
    print("refused:", error)
