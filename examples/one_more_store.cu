// Averages each pixel over time, and works out a mask of the frequencies at which it flickers. While the mask is not
// stored, the compiler removes all the work behind it. -DSTORE_MASK adds one store, which brings that work back.

#include <cstdio>

constexpr int kBands = 32;
constexpr int kFrames = 64;
constexpr int kPixels = 1 << 16;

__constant__ float2 waves[kFrames][kBands];

__global__ void summarise(const float* video, float* mean, unsigned* masks, int frames) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  float2 band[kBands] = {};
#pragma unroll 1
  for (int frame = 0; frame < frames; ++frame) {
    const float value = video[frame * kPixels + pixel];
    sum += value;
#pragma unroll
    for (int b = 0; b < kBands; ++b) {
      band[b].x += value * waves[frame][b].x;
      band[b].y += value * waves[frame][b].y;
    }
  }
  unsigned mask = 0;
#pragma unroll
  for (int b = 0; b < kBands; ++b) mask |= unsigned{band[b].x * band[b].x + band[b].y * band[b].y > sum} << b;

  mean[pixel] = sum / frames;
#ifdef STORE_MASK
  masks[pixel] = mask;
#endif
}

int main() {
#ifndef BLOCK
#define BLOCK 1024
#endif
  float *video = nullptr, *mean = nullptr;
  unsigned* masks = nullptr;
  cudaMalloc(&video, kFrames * kPixels * sizeof(float));
  cudaMalloc(&mean, kPixels * sizeof(float));
  cudaMalloc(&masks, kPixels * sizeof(unsigned));
  cudaMemset(video, 0x3f, kFrames * kPixels * sizeof(float));

  summarise<<<kPixels / BLOCK, BLOCK>>>(video, mean, masks, kFrames);

  float first = 0;
  cudaMemcpy(&first, mean, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("first mean: %.3f\n", first);
}
