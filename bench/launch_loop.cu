// For each line of input, times a batch of empty launches and prints the microseconds of one.
#include <unistd.h>

#include <chrono>
#include <cstdio>

__global__ void empty() {}

int main() {
  constexpr int kLaunches = 2000;
  while (std::getchar() == '\n') {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) empty<<<1, 32>>>();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    std::printf("us %f pid %d\n", taken.count() / kLaunches, getpid());
    std::fflush(stdout);
  }
}
