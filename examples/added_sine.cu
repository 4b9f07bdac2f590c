// Swings a chain of pendulums in each thread, in blocks of 1024. The small-angle version fits. -DSINE uses the true
// force, which takes more registers: too many on some GPUs, and not on others. Blocks of 512 (-DBLOCK=512) always fit.

#include <cstdio>

#ifndef BLOCK
#define BLOCK 1024
#endif

constexpr int kLinks = 25;
constexpr int kChains = 1 << 16;

__device__ float pull(float angle) {
#ifdef SINE
  return sinf(angle);
#else
  return angle;
#endif
}

__global__ void swing(float* angles, int steps) {
  float* chain = angles + blockIdx.x * blockDim.x + threadIdx.x;
  float angle[kLinks], speed[kLinks] = {};
#pragma unroll
  for (int i = 0; i < kLinks; ++i) angle[i] = chain[i * kChains];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kLinks; ++i) {
      speed[i] += 0.01f * (angle[(i + 1) % kLinks] - angle[i] - pull(angle[i]));
      angle[i] += 0.01f * speed[i];
    }
  }
#pragma unroll
  for (int i = 0; i < kLinks; ++i) chain[i * kChains] = angle[i];
}

int main() {
  const size_t bytes = kLinks * kChains * sizeof(float);
  float* angles = nullptr;
  cudaMalloc(&angles, bytes);
  cudaMemset(angles, 0x3f, bytes);

  swing<<<kChains / BLOCK, BLOCK>>>(angles, 100);

  float first = 0;
  cudaMemcpy(&first, angles, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("first angle: %.3f\n", first);
}
