// Scores each pixel against 80 patterns, in blocks of 32x32 threads. With -DUNROLL the compiler keeps all 80 scores in
// registers, the block no longer fits, and the kernel silently does nothing. Blocks of 16x16 (-DSIDE=16) still fit.

#include <cstdio>

#ifndef SIDE
#define SIDE 32
#endif
#ifdef UNROLL
constexpr int kUnroll = 80;
#else
constexpr int kUnroll = 1;
#endif

constexpr int kPatterns = 80;
constexpr int kFrames = 16;
constexpr int kWidth = 512;

__constant__ float patterns[kFrames][kPatterns];

__global__ void best_match(const float* video, float* best, int frames) {
  const int pixel = (blockIdx.y * blockDim.y + threadIdx.y) * kWidth + blockIdx.x * blockDim.x + threadIdx.x;
  float score[kPatterns] = {};
#pragma unroll 1
  for (int frame = 0; frame < frames; ++frame) {
    const float value = video[frame * kWidth * kWidth + pixel];
#pragma unroll kUnroll
    for (int p = 0; p < kPatterns; ++p) score[p] += fabsf(value - patterns[frame][p]);
  }
  float lowest = score[0];
#pragma unroll kUnroll
  for (int p = 1; p < kPatterns; ++p) lowest = fminf(lowest, score[p]);
  best[pixel] = lowest;
}

int main() {
  const size_t bytes = kWidth * kWidth * sizeof(float);
  float *video = nullptr, *best = nullptr;
  cudaMalloc(&video, kFrames * bytes);
  cudaMalloc(&best, bytes);
  cudaMemset(video, 0x3f, kFrames * bytes);

  best_match<<<dim3(kWidth / SIDE, kWidth / SIDE), dim3(SIDE, SIDE)>>>(video, best, kFrames);

  float first = 0;
  cudaMemcpy(&first, best, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("best score: %.3f\n", first);
}
