// Is linked with a guest under sanitizers, and makes its calls from threads, forked children, libraries that come and
// go, and an exit handler. With DRY it calls the real runtime, which the guest takes over; else the driver's double.
// Takes the path of a library.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#ifdef DRY
#include <cuda_runtime_api.h>
__attribute__((visibility("default"))) void light(float*);  // a kernel of checked.cu
#else
#include <cuda.h>
#endif

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

#ifdef DRY
int launch(unsigned grid, unsigned block) {
  const auto* kernel = reinterpret_cast<const void*>(light);
  void* memory = nullptr;
  cudaStream_t stream = nullptr;
  int blocks = 0;
  require(cudaMalloc(&memory, grid) == 0 && cudaStreamCreate(&stream) == 0);
  require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, grid) == 0 && blocks == 8);
  const int error = cudaLaunchKernel(kernel, {grid}, {block}, &memory, 0, stream);
  require(cudaGetLastError() == error && cudaStreamDestroy(stream) == 0 && cudaFree(memory) == 0);
  return error;
}
#else
int launch(unsigned grid, unsigned block) {
  static CUcontext context = nullptr;
  static CUfunction kernel = [] {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    require(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0);
    require(cuModuleLoadData(&module, "") == 0 && cuModuleGetFunction(&function, module, "_Z5lightPf") == 0);
    return function;
  }();
  require(cuCtxSetCurrent(context) == 0);
  return cuLaunchKernel(kernel, grid, 1, 1, block, 1, 1, 0, nullptr, nullptr, nullptr);
}
#endif

/// 40 launches, of which 20 fail.
void launch_many() {
  for (unsigned grid = 1; grid <= 20; ++grid) require(launch(grid, 32) == 0 && launch(grid, 2048) == 1);
}

void load_and_close(const char* path) {
  for (int round = 0; round < 5; ++round) {
    void* library = dlopen(path, RTLD_NOW);
    require(library != nullptr && dlclose(library) == 0);
  }
}

void launch_in_child() {
  const pid_t child = fork();
  if (child == 0) {
#ifdef DRY
    require(cudaFree(nullptr) == cudaErrorInitializationError);
#else
    launch_many();
#endif
    _exit(0);
  }
  int status = 1;
  require(waitpid(child, &status, 0) == child && status == 0);
}

}  // namespace

int main(int /*count*/, char** words) {
  require(launch(1, 1) == 0);
  std::atexit(launch_many);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) threads.emplace_back(launch_many);
  threads.emplace_back(load_and_close, words[1]);
  threads.clear();
  // A sanitizer's allocator is not safe to fork beside running threads.
  launch_in_child();
}
