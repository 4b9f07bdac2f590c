// Sums the rows of a square matrix. It works for 512 rows and for 4096, but not for all sizes. usage: row_sums SIZE

#include <cstdio>
#include <cstdlib>

// Its blocks have at most 768 threads, which the host code below forgets.
__global__ void __launch_bounds__(768) sum_short_rows(const float* matrix, float* sums) {
  atomicAdd(&sums[blockIdx.x], matrix[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void sum_long_rows(const float* matrix, float* sums, size_t size) {
  const size_t column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column < size) atomicAdd(&sums[blockIdx.y], matrix[blockIdx.y * size + column]);
}

int main(int count, char** words) {
  const size_t size = count > 1 ? std::strtoul(words[1], nullptr, 10) : 512;
  float *matrix, *sums;
  if (cudaMalloc(&matrix, size * size * sizeof(float)) || cudaMalloc(&sums, size * sizeof(float))) return 1;
  cudaMemset(matrix, 0, size * size * sizeof(float));
  cudaMemset(sums, 0, size * sizeof(float));
  if (size <= 1024) {
    sum_short_rows<<<size, size>>>(matrix, sums);
  } else {
    sum_long_rows<<<dim3((size + 255) / 256, size), 256>>>(matrix, sums, size);
  }
  std::puts(cudaGetErrorString(cudaGetLastError()));
}
