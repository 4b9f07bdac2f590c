// Blurs a 1920x1080 image in blocks of 32x32 threads. That fits on an RTX 2080. On a Jetson TX2, where a block has
// half as many registers, the launch fails; nothing checks for that, so the program prints a black pixel.
//
// blur.fatbin is built with CUDA 12.6, as CUDA 13 cannot compile for the TX2:
//   nvcc -fatbin -gencode arch=compute_62,code=sm_62 -gencode 'arch=compute_75,code=[sm_75,compute_75]' blur.cu

#include <cstdio>
#include <vector>

constexpr int kRadius = 3;

// A bilateral blur: a neighbour counts for less the further away it is, in place or in colour, so edges stay sharp.
__global__ void blur(const float4* __restrict__ in, float4* __restrict__ out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;

  const float4 centre = in[y * width + x];
  float3 sum = {0, 0, 0};
  float total = 0;
#pragma unroll 1
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
#pragma unroll
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const float4 pixel = in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
      const float3 step = {pixel.x - centre.x, pixel.y - centre.y, pixel.z - centre.z};
      const float contrast = step.x * step.x + step.y * step.y + step.z * step.z;
      const float weight = __expf(-0.125f * (dx * dx + dy * dy) - 8.0f * contrast);
      sum = {sum.x + weight * pixel.x, sum.y + weight * pixel.y, sum.z + weight * pixel.z};
      total += weight;
    }
  }
  out[y * width + x] = {sum.x / total, sum.y / total, sum.z / total, centre.w};
}

int main() {
  const int width = 1920, height = 1080;
  std::vector<float4> image(width * height);
  for (size_t i = 0; i < image.size(); ++i) {
    const float grey = i % 2 ? 0.6f : 0.4f;
    image[i] = {grey, grey, grey, 1};
  }

  const size_t bytes = image.size() * sizeof(float4);
  float4 *in = nullptr, *out = nullptr;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, image.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, bytes);

  const dim3 block(32, 32);
  const dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  blur<<<grid, block>>>(in, out, width, height);

  cudaMemcpy(image.data(), out, bytes, cudaMemcpyDeviceToHost);
  std::printf("centre pixel: %.3f\n", image[height / 2 * width + width / 2].x);
  cudaFree(in);
  cudaFree(out);
}
