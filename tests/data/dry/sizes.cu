// Launches that work for some sizes only. usage: sizes CASE N

#include <cstdlib>
#include <string>

__global__ void touch(float* data) {}
__global__ void staged(float* data) { extern __shared__ float tile[]; }
__global__ void hungry(volatile float* data) {
  constexpr int kHeld = 64;
  if (!data) return;
  float held[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) data[i] = held[kHeld - 1 - i];
}

static unsigned blocks(long count, long each) { return (count + each - 1) / each; }

int main(int, char** words) {
  const std::string name = words[1];
  const long n = atol(words[2]);
  float* none = nullptr;
  void* arguments[] = {&none};
  if (name == "rows") touch<<<dim3(4, blocks(n, 16)), dim3(16, 16)>>>(none);
  if (name == "heads") touch<<<dim3(1, 1, n * 12), 64>>>(none);
  if (name == "tile") staged<<<1, 128, n * 16>>>(none);
  if (name == "opted_in") {
    cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, n * n * 4);
    staged<<<1, 128, n * n * 4>>>(none);
  }
  if (name == "small_inputs" && n <= 1024) hungry<<<1, n>>>(none);
  if (name == "small_inputs" && n > 1024) hungry<<<blocks(n, 256), 256>>>(none);
  if (name == "two_limits") {
    touch<<<dim3(1, blocks(n, 16)), 32>>>(none);
    staged<<<1, 32, n / 16 * 4>>>(none);
  }
  if (name == "cooperative") cudaLaunchCooperativeKernel((void*)touch, blocks(n, 256), 256, arguments);
  if (name == "clamped") touch<<<dim3(1, n < 1 ? 1 : n < 65535 ? n : 65535), 32>>>(none);
  if (name == "gibibytes" && cudaMalloc(&none, n << 30) != cudaSuccess) return 1;
  if (name == "gibibytes") touch<<<1, 32>>>(none);
  cudaDeviceSynchronize();
}
