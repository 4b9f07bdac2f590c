// Finds edges in each frame of a padded video, in blocks of 32x32 threads. The padding makes the bounds test needless,
// and -DNO_BOUNDS_TEST removes it. The compiler is then free to start more loads at once, each into a register of its
// own, and the block no longer fits.

#include <cstdio>

constexpr int kRadius = 4;
constexpr int kSide = 2 * kRadius + 1;
constexpr int kWidth = 1024;
constexpr int kPitch = kWidth + 2 * kRadius;

__global__ void edges(const float4* __restrict__ in, float* __restrict__ out, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  float across = 0, down = 0;
#pragma unroll
  for (int row = 0; row < kSide; ++row) {
#pragma unroll
    for (int column = 0; column < kSide; ++column) {
#ifndef NO_BOUNDS_TEST
      if (x + column >= width || y + row >= width) continue;
#endif
      const float4 pixel = in[(y + row) * kPitch + x + column];
      const float grey = (0.3f * pixel.x + 0.6f * pixel.y + 0.1f * pixel.z) * pixel.w;
      across += (column - kRadius) * grey;
      down += (row - kRadius) * grey;
    }
  }
  out[y * kWidth + x] = fabsf(across) + fabsf(down);
}

int main() {
#ifndef SIDE
#define SIDE 32
#endif
  float4* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, kPitch * kPitch * sizeof(float4));
  cudaMalloc(&out, kWidth * kWidth * sizeof(float));
  cudaMemset(in, 0x3f, kPitch * sizeof(float4));

  edges<<<dim3(kWidth / SIDE, kWidth / SIDE), dim3(SIDE, SIDE)>>>(in, out, kPitch);

  float first = 0;
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("first edge: %.3f\n", first);
}
