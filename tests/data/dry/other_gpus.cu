// Refusals that one H100 cannot show. Prints the code of the case that is named.

#include <cublasLt.h>
#include <curand.h>

#include <cstdio>
#include <string>

extern "C" int ncclCommInitAll(void** ranks, int count, const int* gpus);

static int run(const std::string& name, float* data) {
  if (name == "peer") return cudaDeviceEnablePeerAccess(1, 0);
  if (name == "peer-twice") return cudaDeviceEnablePeerAccess(1, 0) + cudaDeviceEnablePeerAccess(1, 0);
  if (name == "peer-off") return cudaDeviceDisablePeerAccess(1);
  if (name == "prefetch") {
    cudaMallocManaged(&data, 4096);
    return cudaMemPrefetchAsync(data, 4096, {cudaMemLocationTypeDevice, 0}, 0, nullptr);
  }
  if (name.starts_with("ranks")) {
    void* ranks[2];
    const int gpus[] = {0, name.back() - '0'};
    return ncclCommInitAll(ranks, 2, gpus);
  }
  if (name.ends_with("normals")) {
    curandGenerator_t generator;
    curandCreateGenerator(&generator, name == "normals" ? CURAND_RNG_PSEUDO_DEFAULT : CURAND_RNG_QUASI_DEFAULT);
    return curandGenerateNormal(generator, data, 7, 0, 1);
  }
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t in, out;
  const float one = 1;
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutCreate(&in, CUDA_R_8F_E4M3, 64, 64, 64);
  cublasLtMatrixLayoutCreate(&out, CUDA_R_16BF, 64, 64, 64);
  return cublasLtMatmul(handle, product, &one, data, in, data, in, &one, data, out, data, out, nullptr, nullptr, 0, 0);
}

int main(int /*count*/, char** words) {
  float* data = nullptr;
  cudaDeviceProp gpu;
  cudaMalloc(&data, 1 << 20);
  cudaGetDeviceProperties(&gpu, 0);
  std::puts(words[1] == std::string("name") ? gpu.name : std::to_string(run(words[1], data)).c_str());
}
