// Kernels that each leave a different trace in a cubin. README.md tells how each file here was built from them.

extern "C" __global__ void bare() {}

__global__ void __launch_bounds__(256, 4) bounded(float* data, char offset, double scale) {
  __shared__ float tile[1000];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x + offset] * float(scale);
}

static __global__ void stacked(int* data) {
  volatile int slots[64];
  slots[data[0]] = 1;
  data[1] = slots[data[2]];
}

#if __CUDA_ARCH__ >= 900
#define CLUSTER __cluster_dims__(2, 2, 1)
#else
#define CLUSTER
#endif
extern "C" __global__ void CLUSTER clustered(int* data) { data[0] = 1; }

// nvlink drops the kernels that no host code names.
void* kernels[] = {(void*)bare, (void*)bounded, (void*)stacked, (void*)clustered};
