// Uses <launchcheck/cuda.hpp> as a program would. The first argument names a scenario.

#include <cstdio>
#include <cstring>
#include <launchcheck/cuda.hpp>
#include <string>
#include <thread>
#include <vector>

#include "kernels.cu"

static_assert(launchcheck::fits(86, {.block = {32, 32}, .regs = 64}));
static_assert(launchcheck::broken_rule(86, {.block = dim3(32, 32), .regs = 65}) == "registers");

template <int kValues>
__device__ void churn(float* data) {
  static_assert(launchcheck::static_fits(90, {.block = 256, .regs = kValues}));
  keep_alive<kValues>(data);
}

__global__ void __launch_bounds__(256) bounded(float* data) { churn<4>(data); }
// Its registers allow exactly the block that its bound does.
__global__ void __launch_bounds__(1024 - 256) bounded_at_limit(float* data) { churn<90>(data); }

__global__ void with_static_smem(float* data) {
  __shared__ float tile[8192];
  if (!data) return;
  tile[threadIdx.x] = data[0];
  __syncthreads();
  data[1] = tile[blockIdx.x];
}

__global__ void opted_in(float* data) { churn<4>(data); }

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2) paired(float* data) { churn<4>(data); }
#else
__global__ void paired(float* data) { churn<4>(data); }
#endif

#if __CUDACC_VER_MAJOR__ >= 13 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900)
__global__ void __block_size__((256, 1, 1), (2, 1, 1)) fixed_block(float* data) { churn<4>(data); }
#else
__global__ void fixed_block(float* data) { churn<4>(data); }
#endif

__global__ void with_barriers(float* data) {
  if (data) asm volatile("bar.sync 15, 32;");
}

struct Pair {
  char tag;
  double value;
};

template <typename Number>
__global__ void store(Number* out, Number number, Pair pair, const long long wide) {
  *out = number + pair.tag + pair.value + wide;
}

__global__ void nothing() {}

std::string cause_of(const launchcheck::Verdict& verdict) {
  return !verdict.launches          ? "unknown"
         : verdict.fits()           ? "fits"
         : verdict.findings.empty() ? "other"
                                    : verdict.findings[0].rule;
}

void compare(const char* name, void (*kernel)(float*), const launchcheck::LaunchConfig& config) {
  const launchcheck::Verdict predicted = launchcheck::check(kernel, config);
  std::string seen = "fits,0,0";
  try {
    launchcheck::launch(kernel, config, nullptr);
  } catch (const launchcheck::LaunchError& error) {
    const bool disagrees = std::strstr(error.what(), "disagrees") != nullptr;
    seen = cause_of(error.verdict()) + "," + std::to_string(error.code()) + "," + std::to_string(disagrees);
  }
  std::printf("%s,%ux%u,%ux%ux%u,%zu,%u,%d,%s,%d,%s,%d\n", name, config.grid.x, config.grid.y, config.block.x,
              config.block.y, config.block.z, std::size_t{config.dynamic_smem}, config.cluster.x, config.cooperative,
              cause_of(predicted).c_str(), predicted.runtime_error.value_or(-1), seen.c_str(), cudaGetLastError());
}

void sweep() {
  cudaFuncSetAttribute(opted_in, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
  cudaGetLastError();
  const std::pair<const char*, void (*)(float*)> kernels[] = {
      {"small", small},   {"fixed_block", fixed_block}, {"with_barriers", with_barriers},
      {"hungry", hungry}, {"bounded", bounded},         {"bounded_at_limit", bounded_at_limit},
      {"paired", paired}, {"opted_in", opted_in},       {"with_static_smem", with_static_smem}};
  std::puts("kernel,grid,block,smem,cluster,cooperative,predicted,predicted_error,cause,error,disagrees,left_over");
  for (const auto& [name, kernel] : kernels) {
    for (const dim3 block : {dim3(0), dim3(256), dim3(257), dim3(32, 24), dim3(32, 32), dim3(1025), dim3(1, 1, 65)}) {
      for (const std::size_t smem : {0, 16384, 16385, 49153, 60001}) compare(name, kernel, {16, block, smem});
    }
    for (const dim3 grid : {dim3(0), dim3(3), dim3(2, 65536)}) compare(name, kernel, {grid, 128});
    for (const unsigned size : {2, 3, 8, 16}) compare(name, kernel, {.grid = 16, .block = 128, .cluster = size});
    for (const unsigned grid : {16, 264, 528, 1056, 1058, 8192}) {
      compare(name, kernel, {.grid = grid, .block = 256, .cooperative = true});
    }
  }
}

void arguments() {
  double* out = nullptr;
  cudaMalloc(&out, sizeof *out);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const int threads = 1;
  launchcheck::launch(nothing, {1, 1});
  launchcheck::launch(store<double>, {1, threads, 0, stream}, out, 1, {20, 0.5}, 300);
  double result = 0;
  cudaStreamSynchronize(stream);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%g\n", result);
}

void report() { std::printf("error %d\n", launchcheck::try_launch(hungry, {1, 1024}, nullptr)); }  // report

void waiting_error() {
  hungry<<<1, 1024>>>(nullptr);
  const bool fits = launchcheck::check(small, {1, 32}).fits();
  std::printf("fits %d, error %d\n", fits, cudaGetLastError());
}

void ask() {
  const launchcheck::Verdict verdict = launchcheck::check(small, {1, 32});
  std::printf("%sleft over %d\n", verdict.text.c_str(), cudaPeekAtLastError());
}

void capture() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  const bool fails = launchcheck::check(hungry, {1, 1024, 0, stream}).fails();
  launchcheck::launch(small, {1, 32, 0, stream}, nullptr);
  cudaGraph_t graph = nullptr;
  std::printf("fails %d, error %d\n", fails, cudaStreamEndCapture(stream, &graph));
}

void threads() {
  std::vector<std::string> causes(8);
  std::vector<std::thread> running;
  for (auto& cause : causes)
    running.emplace_back([&cause] { cause = cause_of(launchcheck::check(hungry, {1, 1024})); });
  for (auto& thread : running) thread.join();
  for (const auto& cause : causes) std::puts(cause.c_str());
}

int main(int argc, char** argv) {
  const std::pair<std::string, void (*)()> scenarios[] = {
      {"sweep", sweep}, {"arguments", arguments}, {"report", report},  {"waiting", waiting_error},
      {"ask", ask},     {"capture", capture},     {"threads", threads}};
  for (const auto& [name, scenario] : scenarios) {
    if (argc == 2 && name == argv[1]) return scenario(), 0;
  }
  return 2;
}
