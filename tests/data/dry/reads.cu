// Reads results in each way that CUDA has. It is a library for Python, and a program that does what its arguments say.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__global__ void fill(int* data) { data[threadIdx.x] = 4096; }
__global__ void use(int* data) { data[threadIdx.x] += 1; }

static int* device() {
  static int* memory;
  if (memory == nullptr) cudaMalloc(&memory, 1 << 16);
  return memory;
}

extern "C" int launch(int threads) {
  fill<<<1, threads>>>(device());
  return cudaGetLastError();
}

extern "C" int result() {
  int value = -1;
  launch(32);
  cudaMemcpy(&value, device(), sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

extern "C" int allocate(int mebibytes) {
  void* memory;
  return cudaMalloc(&memory, static_cast<size_t>(mebibytes) << 20);
}

extern "C" int capability() {
  cudaDeviceProp gpu;
  cudaGetDeviceProperties(&gpu, 0);
  return gpu.major;
}

static int shared_result(bool is_managed) {
  int* memory;
  is_managed ? cudaMallocManaged(&memory, 4096) : cudaMallocHost(&memory, 4096);
  fill<<<1, 32>>>(memory);
  cudaDeviceSynchronize();
  return *memory;
}

static int whole_seconds() {
  cudaEvent_t start, end;
  cudaEventCreate(&start), cudaEventCreate(&end);
  cudaEventRecord(start), launch(32), cudaEventRecord(end);
  float milliseconds;
  cudaEventElapsedTime(&milliseconds, start, end);
  return static_cast<int>(milliseconds / 1e6);
}

int main(int count, char** words) {
  int value = 0;
  for (int i = 1; i < count; ++i) {
    auto is = [&](const char* step) { return strcmp(words[i], step) == 0; };
    if (is("fill")) launch(32);
    if (is("use")) use<<<1, 32>>>(device());
    if (is("grids")) {
      for (unsigned y : {2, 5, 2, 40000, 0, 70000, 3}) use<<<dim3(1, y), 32>>>(device()), cudaGetLastError();
    }
    if (is("too-wide")) launch(2048);
    if (is("copy")) value = result();
    if (is("managed") || is("pinned")) value = shared_result(is("managed"));
    if (is("time")) value = whole_seconds();
    if (is("grid-from-value")) use<<<(value + 255) / 256, 256>>>(device());
    if (is("block-from-value")) use<<<1, value / 16>>>(device());
    if (is("empty-and-too-wide")) use<<<value, 2048>>>(device());
    if (is("reject") && value == 0) return 1;
    if (is("abort") && value == 0) abort();
    if (is("crash")) __builtin_trap();
    if (is("hang") && value == 0) getchar();
  }
}
