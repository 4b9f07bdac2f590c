// Makes the launches of tests/data/hopper/launches.csv, given as numbers on standard input, and prints what each
// call answered: the opt-in's error, the launch's error, maxThreadsPerBlock and the blocks per SM.

#include <cstdio>

extern const void* const kernels[];

struct Row {
  int kernel = 0;
  dim3 grid, block, cluster;
  size_t dynamic_smem = 0;
  int opt_in = -1, carveout = -1, cooperative = 0, non_portable = 0;
};

static bool read(dim3& size) { return std::scanf("%u %u %u", &size.x, &size.y, &size.z) == 3; }

static bool read(Row& row) {
  return std::scanf("%d", &row.kernel) == 1 && read(row.grid) && read(row.block) && read(row.cluster) &&
         std::scanf("%zu %d %d %d %d", &row.dynamic_smem, &row.opt_in, &row.carveout, &row.cooperative,
                    &row.non_portable) == 5;
}

static cudaError_t launch(const void* kernel, const Row& row) {
  cudaLaunchAttribute attributes[2] = {};
  cudaLaunchConfig_t config = {row.grid, row.block, row.dynamic_smem, nullptr, attributes, 0};
  if (row.cooperative) {
    attributes[config.numAttrs].id = cudaLaunchAttributeCooperative;
    attributes[config.numAttrs++].val.cooperative = 1;
  }
  if (row.cluster.x != 0) {
    attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
    attributes[config.numAttrs++].val.clusterDim = {row.cluster.x, row.cluster.y, row.cluster.z};
  }
  float* data = nullptr;
  int count = 0;
  void* arguments[] = {&data, &count};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

int main() {
  constexpr int kDefaultSharedMemory = 48 * 1024;
  for (Row row; read(row);) {
    const void* kernel = kernels[row.kernel];
    cudaFuncAttributes attributes = {};
    cudaFuncGetAttributes(&attributes, kernel);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         kDefaultSharedMemory - static_cast<int>(attributes.sharedSizeBytes));
    cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, row.carveout);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, row.non_portable);
    int opt_in_error = -1;
    if (row.opt_in >= 0) {
      opt_in_error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, row.opt_in);
    }
    int blocks = -1;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, row.block.x * row.block.y * row.block.z,
                                                  row.dynamic_smem);
    std::printf("%d %d %d %d\n", opt_in_error, launch(kernel, row), attributes.maxThreadsPerBlock, blocks);
  }
}
