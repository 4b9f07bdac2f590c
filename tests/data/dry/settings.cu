// Launches whose outcome depends on the process. Each argument is a step, and each launch prints its error.
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" __global__ void plain() {}

extern "C" __global__ void deep(float* out, int index) {
  if (out == nullptr) return;
  volatile float cells[20000];
  cells[index] = 1;
  *out = cells[threadIdx.x];
}

void say(int error) {
  printf("error %d\n", error);
  cudaGetLastError();
}

/// Leaves 1 GiB.
size_t total_memory() {
  size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  return total;
}

void* fill_memory() {
  size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  void* most = nullptr;
  cudaMalloc(&most, free - (1ull << 30));
  return most;
}

int main(int count, char** steps) {
  cudaLaunchAttribute attributes[4] = {};
  cudaLaunchConfig_t config{16, 32, 0, nullptr, attributes, 0};
  void* filling = nullptr;
  for (int i = 1; i < count; ++i) {
    char* text = steps[i];
    const char* step = strsep(&text, "=");
    const long long number = text != nullptr ? atoll(text) : 0;
    auto is = [&](const char* name) { return strcmp(step, name) == 0; };
    if (const int id = atoi(step)) {  // by number, since the headers may be older than the attribute
      attributes[config.numAttrs].id = static_cast<cudaLaunchAttributeID>(id);
      attributes[config.numAttrs++].val.clusterDim = {static_cast<unsigned>(number), 1, 1};
    }
    if (is("shared")) config.dynamicSmemBytes = number;
    if (is("opt-in")) cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, number);
    if (is("function-mode")) say(cudaFuncSetAttribute(plain, static_cast<cudaFuncAttribute>(16), number));
    if (is("fill")) filling = fill_memory();
    if (is("free")) cudaFree(filling);
    if (is("allocate-all-but-gib")) say(cudaMalloc(&filling, total_memory() - (number << 30)));
    if (is("plain")) say(cudaLaunchKernelEx(&config, plain));
    if (is("deep")) say(cudaLaunchKernelEx(&config, deep, nullptr, 0));
    if (is("host-function")) say(cudaLaunchKernel(reinterpret_cast<void*>(say), 1, 1, nullptr));
  }
}
