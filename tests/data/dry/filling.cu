// Takes device memory in the steps that its arguments name, and then launches a kernel.
#include <cublas_v2.h>
#include <cufft.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__device__ char table[4 << 20];
__global__ void mark() { table[threadIdx.x] = 1; }

size_t free_bytes() {
  size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  return free;
}

// A child that holds memory until it is killed.
pid_t start_holder(size_t bytes, const char* gpus) {
  int ready[2];
  if (pipe(ready) != 0) exit(3);
  const pid_t child = fork();
  char sign = 0;
  if (child != 0) return read(ready[0], &sign, 1) == 1 ? child : -1;
  setenv("CUDA_VISIBLE_DEVICES", gpus, 1);
  void* pointer = nullptr;
  cudaMalloc(&pointer, bytes);
  if (write(ready[1], &sign, 1) == 1) pause();
  _exit(3);
}

int main(int count, char** words) {
  pid_t holder = 0;
  const auto end_holder = [&] {
    siginfo_t ended;
    if (holder > 0 && kill(holder, SIGKILL) == 0) waitid(P_PID, holder, &ended, WEXITED | WNOWAIT);  // a zombie now
  };
  for (char** word = words + 1; word < words + count;) {
    const std::string step = *word++;
    const auto number = [&] { return strtoull(*word++, nullptr, 10); };
    void* pointer = nullptr;
    cublasHandle_t blas;
    cufftHandle plan;
    if (step == "mib") cudaMalloc(&pointer, number() << 20);       // the plain allocation
    if (step == "more-mib") cudaMalloc(&pointer, number() << 20);  // the other allocation
    if (step == "all-but-mib") cudaMalloc(&pointer, free_bytes() - (number() << 20));
    if (step == "thousand")
      for (size_t bytes = number(), turn = 0; turn < 1000; ++turn) cudaMalloc(&pointer, bytes);
    if (step == "stack") cudaDeviceSetLimit(cudaLimitStackSize, number());
    if (step == "cublas") cublasCreate(&blas);
    if (step == "fft") {
      const int length = static_cast<int>(number());
      cufftPlan1d(&plan, length, CUFFT_C2C, static_cast<int>(number()));
    }
    if (step == "holder") {
      const size_t bytes = number() << 20;
      holder = start_holder(bytes, *word++);
    }
    if (step == "kill") end_holder();
    if (step == "reset") cudaDeviceReset();
    if (step == "free") printf("%zu\n", free_bytes() >> 20);
  }
  mark<<<1, 1>>>();
  cudaGetLastError();
  end_holder();
}
