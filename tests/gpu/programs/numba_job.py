"""One good launch of a Numba kernel, and one whose block is too large."""

import numpy

# numba-cuda 0.30 still uses this alias, which NumPy has dropped.
numpy.__dict__.setdefault("row_stack", numpy.vstack)
from numba import cuda


@cuda.jit
def fill(data):
    data[cuda.threadIdx.x] = 1


data = cuda.device_array(2048, dtype=numpy.float32)
fill[1, 32](data)
try:
    fill[1, 2048](data)  # fails
except Exception as error:  # noqa: BLE001 - the type differs between releases
    print("refused:", error)
