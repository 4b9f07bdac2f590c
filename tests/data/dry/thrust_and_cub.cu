// Thrust and CUB ask the runtime for the PTX version, device attributes and occupancy before they launch.

#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <cstdio>
#include <cub/device/device_scan.cuh>

int main() {
  constexpr int kCount = 1 << 20;
  thrust::device_vector<int> values(kCount, 1);
  thrust::reduce(values.begin(), values.end());

  int* data = thrust::raw_pointer_cast(values.data());
  void* scratch = nullptr;
  size_t bytes = 0;
  cub::DeviceScan::InclusiveSum(scratch, bytes, data, data, kCount);
  cudaMalloc(&scratch, bytes);
  std::printf("scan %d\n", cub::DeviceScan::InclusiveSum(scratch, bytes, data, data, kCount));
}
