// A comment at a launch gives its findings on a T4: `ok`, `error:RULE` or `warning:RULE` for each verdict, and then
// after `?` what depends on the input. `unjudged` marks a launch that has no verdict on its kernel.
//
// clang-format off

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                           \
  do {                                        \
    cudaError_t status = (call);              \
    if (status != cudaSuccess) std::exit(1);  \
  } while (0)
#define LAUNCH(kernel, threads) kernel<<<1, threads>>>(data)
#define STAGED(name) __global__ void name(float* data) { extern __shared__ float tile[]; *data = tile[threadIdx.x]; }

__global__ void plain(float* data) { data[threadIdx.x] = 1; }
__global__ void __launch_bounds__(256) bounded(float* data) { data[threadIdx.x] = 2; }
__global__ void elsewhere(float* data);
template <int N> __global__ void __launch_bounds__(N) fill(float* data) { data[threadIdx.x] = N; }
template <typename Work> __global__ void apply(Work work) { work(); }
__global__ void hungry(float* data) {
  float kept[96];
  for (int i = 0; i < 96; ++i) kept[i] = ((volatile float*)data)[i];
  for (int i = 0; i < 96; ++i) ((volatile float*)data)[i] = kept[95 - i];
}
STAGED(opted) STAGED(checked) STAGED(tested) STAGED(open_to_others)
static STAGED(forgotten)
namespace {
struct Local { float* data; };
__global__ void hidden(Local local) { *local.data = 3; }
}

constexpr int kSide = 32;
int threads_for(int tiles) { return tiles * 512; }

void constants(float* data, int width) {
  plain<<<1, 256>>>(data);  // ok
  plain<<<1, dim3(64, 32)>>>(data);  // error:block-size
  dim3 block(kSide, kSide), grid(width / block.x, width / block.y);
  hungry<<<grid, block>>>(data);  // error:registers ? grid.y
  LAUNCH(bounded, 512);  // error:launch-bounds
  plain<<<1, threads_for(4)>>>(data);  // error:block-size
  plain<<<dim3(width, 70000), 32>>>(data);  // error:grid-size ? grid.x
  plain<<<100 / 256, 256>>>(data);  // error:grid-size
  hidden<<<1, 64>>>(Local{data});  // ok
  apply<<<1, 2048>>>([=] __device__() { *data = 0; });  // error:block-size
  auto chosen = fill<64>;
  chosen<<<1, 128>>>(data);  // error:launch-bounds
}

template <int N> void instance(float* data) { fill<N * 8><<<4, dim3(N, 8 + N / 64)>>>(data); }  // ok error:launch-bounds
void instances(float* data) { instance<32>(data); instance<64>(data); }
template <int N> void never(float* data) { plain<<<1, N>>>(data); }  // unjudged

static void helper(float* data, int threads) { plain<<<1, threads>>>(data); }  // ok error:block-size
void helped(float* data) { helper(data, 128); helper(data, 4096); }

void inner(float* data, int threads, int tiles) { plain<<<tiles, threads>>>(data); }  // ok error:block-size ? grid.x block
void outer(float* data, int threads) { inner(data, threads, 1); std::printf("%d", threads); inner(data, threads, 2); }
void entry(float* data) { outer(data, 4096); }
inline void uncalled(float* data) { plain<<<1, 2048>>>(data); }  // error:block-size
template <int N> struct Tile { void uncalled_member(float* data) { plain<<<1, N>>>(data); } };  // unjudged
Tile<2048> wide_tile;

void clamped(float* data, int rows) {
  plain<<<dim3(1, rows < 65535 ? rows : 65535), 32>>>(data);  // ok
  if (rows <= 1024) plain<<<1, rows>>>(data);  // ok
}

void inputs(float* data, unsigned rows, void (*kernel)(float*)) {
  plain<<<dim3(1, rows), 32>>>(data);  // ok ? grid.y
  plain<<<dim3(1, rows < 65535 ? rows : 65535), 32>>>(data);  // ok
  plain<<<1, rows, rows>>>(data);  // ok ? block dynamic_smem
  plain<<<1, rows < 512 ? rows : 512>>>(data);  // ok
  bounded<<<1, rows < 512 ? rows : 512>>>(data);  // ok ? block
  kernel<<<1, 32, 60000>>>(data);  // unjudged
  elsewhere<<<1, 32>>>(data);  // unjudged
}

void counted(float* data, int count) {
  unsigned short blocks = 0;
  for (int i = 0; i < count; ++i) blocks += data[i] > 0;
  plain<<<blocks, 32>>>(data);  // ok
}

void calls(float* data) {
  void* arguments[] = {&data};
  cudaLaunchKernel((void*)bounded, 1, 512, arguments);  // error:launch-bounds
  CHECK(cudaLaunchCooperativeKernel(plain, 9999, 256, arguments));  // error:cooperative
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {4, 32, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, plain, data);  // error:cluster
}

void prepare() { cudaFuncSetAttribute(opted, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000); }
void opt_ins(float* data) {
  opted<<<1, 128, 60000>>>(data);  // ok
  forgotten<<<1, 128, 60000>>>(data);  // error:shared-memory
  open_to_others<<<1, 128, 60000>>>(data);  // warning:shared-memory
  CHECK(cudaFuncSetAttribute(checked, cudaFuncAttributeMaxDynamicSharedMemorySize, 80000));
  checked<<<1, 128, 80000>>>(data);  // error:shared-memory
  if (cudaFuncSetAttribute(tested, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000) != cudaSuccess) return;
  tested<<<1, 128, 90000>>>(data);  // warning:shared-memory
}

void early_return(float* data) {
  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  std::printf("%d.%d\n", gpu.major, gpu.minor);
  tested<<<1, 64, 90000>>>(data);  // error:shared-memory
  if (gpu.major < 8) return;
  tested<<<1, 128, 90000>>>(data);  // warning:shared-memory
  plain<<<1, 2048>>>(data);  // error:block-size
}

bool is_roomy() {
  int bytes = 0;
  CHECK(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  return bytes >= 90000;
}
void large_tiles(float* data) { tested<<<1, 128, 90000>>>(data); }  // warning:shared-memory
void dispatch(float* data) {
  if (is_roomy()) large_tiles(data);
  hungry<<<1, 1024>>>(data);  // error:registers
  cudaFuncAttributes kernel;
  cudaFuncGetAttributes(&kernel, hungry);
  const bool fits = kernel.maxThreadsPerBlock >= 1024;
  if (fits) hungry<<<1, 1024>>>(data);  // warning:registers
}

cudaError_t cublasSetMathMode(int mode);
int findCudaDevice() {
  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  if (gpu.major * gpu.multiProcessorCount == 0) std::exit(1);
  return gpu.major > 7;
}
void no_test_of_the_device(float* data) {
  if (findCudaDevice() < 0) return;
  int major = 0;
  CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major < 1) std::exit(1);
  CHECK(cublasSetMathMode(major >= 8));
  if (major >= 8) CHECK(cudaFuncSetAttribute(tested, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000));
  tested<<<1, 128, 90000>>>(data);  // error:shared-memory
}

void known(float* data) {
  // launchcheck: accept
  plain<<<1, 2048>>>(data);  // accepted
  plain<<<1, 2048>>>(data);  /* launchcheck: accept block-size, as this is a test */  // accepted
  plain<<<1, 2048>>>(data);  /* launchcheck: accept registers */  // error:block-size
}
