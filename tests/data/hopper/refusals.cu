// Calls around a launch that a GPU may refuse. Each case runs in a process of its own, and prints the codes that it
// got. refusals.txt is what an H100 printed. nvcc -std=c++17 -arch=sm_90 refusals.cu -lcuda -lcublas -o refusals;
// ./refusals [CASE]
#include <cublas_v2.h>
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

__global__ void touch(int* data) {
  if (data) data[0] = 1;
}
__global__ void child(int* data) {
  extern __shared__ int tile[];
  if (data) data[1] = 1;
}

static void say(int code) { printf(" %d", code); }
static int* buffer(size_t bytes = 1 << 20) {
  void* p = nullptr;
  cudaMalloc(&p, bytes);
  return static_cast<int*>(p);
}
static cudaStream_t stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t s;
  cudaStreamCreateWithFlags(&s, flags);
  return s;
}

// Prints the call's code, then that of a launch after it, then that of ending the capture.
static void captured(std::function<int(cudaStream_t, int*)> call,
                     cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  int* data = buffer();
  cudaStream_t s = stream();
  touch<<<1, 1, 0, s>>>(data);
  cudaDeviceSynchronize();
  cudaStreamBeginCapture(s, mode);
  touch<<<1, 1, 0, s>>>(data);
  say(call(s, data));
  cudaGetLastError();
  touch<<<1, 1, 0, s>>>(data);
  say(cudaGetLastError());
  cudaGraph_t graph;
  say(cudaStreamEndCapture(s, &graph));
}

static void tensor_map(int offset, cuuint64_t stride, cuuint32_t width, cuuint32_t rows, CUtensorMapSwizzle swizzle) {
  CUtensorMap map;
  cuuint64_t size[] = {1024, 1024};
  cuuint32_t box[] = {width, rows}, step[] = {1, 1};
  say(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2,
                             reinterpret_cast<char*>(buffer(8 << 20)) + offset, size, &stride, box, step,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
}

static void gemm(int m, int leading, cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  double scale[2] = {};
  say(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, 64, 64, scale, buffer(), in, leading, buffer(), in, 64, scale,
                   buffer(), out, 64, compute, CUBLAS_GEMM_DEFAULT));
}

static void linear_texture(size_t offset, size_t bytes) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {reinterpret_cast<char*>(buffer(bytes + 512)) + offset, cudaCreateChannelDesc<char>(), bytes};
  cudaTextureDesc description{};
  cudaTextureObject_t texture;
  say(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
}

int main(int count, char** words) {
  int host = 0;
  void* p = nullptr;
  const std::vector<std::pair<const char*, std::function<void()>>> cases = {
      {"capture_malloc", [&] { captured([&](auto, int*) { return cudaMalloc(&p, 64); }); }},
      {"capture_malloc_relaxed",
       [&] { captured([&](auto, int*) { return cudaMalloc(&p, 64); }, cudaStreamCaptureModeRelaxed); }},
      {"capture_malloc_thread_local",
       [&] { captured([&](auto, int*) { return cudaMalloc(&p, 64); }, cudaStreamCaptureModeThreadLocal); }},
      {"capture_malloc_async", [&] { captured([&](auto s, int*) { return cudaMallocAsync(&p, 64, s); }); }},
      {"capture_malloc_host", [&] { captured([&](auto, int*) { return cudaMallocHost(&p, 64); }); }},
      {"capture_malloc_managed", [&] { captured([&](auto, int*) { return cudaMallocManaged(&p, 64); }); }},
      {"capture_free", [&] { captured([&](auto, int* d) { return cudaFree(d); }); }},
      {"capture_memcpy",
       [&] { captured([&](auto, int* d) { return cudaMemcpy(&host, d, 4, cudaMemcpyDeviceToHost); }); }},
      {"capture_memset", [&] { captured([&](auto, int* d) { return cudaMemset(d, 0, 4); }); }},
      {"capture_stream_sync", [&] { captured([&](auto s, int*) { return cudaStreamSynchronize(s); }); }},
      {"capture_other_stream_sync",
       [&] { captured([&](auto, int*) { return cudaStreamSynchronize(stream(cudaStreamNonBlocking)); }); }},
      {"capture_stream_query", [&] { captured([&](auto s, int*) { return cudaStreamQuery(s); }); }},
      {"capture_device_sync", [&] { captured([&](auto, int*) { return cudaDeviceSynchronize(); }); }},
      {"capture_legacy_launch",
       [&] {
         captured([&](auto, int* d) {
           touch<<<1, 1>>>(d);
           return cudaGetLastError();
         });
       }},
      {"capture_bad_launch",
       [&] {
         captured([&](auto s, int* d) {
           touch<<<1, 2048, 0, s>>>(d);
           return cudaGetLastError();
         });
       }},
      {"capture_event_sync",
       [&] {
         captured([&](auto s, int*) {
           cudaEvent_t e;
           cudaEventCreate(&e);
           cudaEventRecord(e, s);
           return cudaEventSynchronize(e);
         });
       }},
      {"capture_unjoined",
       [&] {
         captured([&](auto s, int* d) {
           cudaEvent_t e;
           cudaEventCreate(&e);
           cudaEventRecord(e, s);
           auto t = stream();
           cudaStreamWaitEvent(t, e);
           touch<<<1, 1, 0, t>>>(d);
           return cudaGetLastError();
         });
       }},
      {"capture_set_limit",
       [&] { captured([&](auto, int*) { return cudaDeviceSetLimit(cudaLimitStackSize, 4096); }); }},
      {"capture_opt_in",
       [&] {
         captured([&](auto, int*) {
           return cudaFuncSetAttribute(child, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
         });
       }},
      {"capture_mem_info",
       [&] {
         captured([&](auto, int*) {
           size_t a, b;
           return cudaMemGetInfo(&a, &b);
         });
       }},
      {"capture_cublas_create",
       [&] {
         captured([&](auto, int*) {
           cublasHandle_t h;
           return cublasCreate(&h);
         });
       }},
      {"capture_legacy_stream",
       [&] {
         buffer();
         say(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
       }},
      {"map_fits", [&] { tensor_map(0, 2048, 64, 64, CU_TENSOR_MAP_SWIZZLE_128B); }},
      {"map_address", [&] { tensor_map(8, 2048, 64, 64, CU_TENSOR_MAP_SWIZZLE_NONE); }},
      {"map_stride", [&] { tensor_map(0, 2056, 64, 64, CU_TENSOR_MAP_SWIZZLE_NONE); }},
      {"map_box", [&] { tensor_map(0, 2048, 64, 512, CU_TENSOR_MAP_SWIZZLE_NONE); }},
      {"map_inner_box", [&] { tensor_map(0, 2048, 4, 64, CU_TENSOR_MAP_SWIZZLE_NONE); }},
      {"map_swizzle", [&] { tensor_map(0, 2048, 128, 64, CU_TENSOR_MAP_SWIZZLE_128B); }},
      {"gemm_fits", [&] { gemm(64, 64, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F); }},
      {"gemm_leading_dimension", [&] { gemm(64, 32, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F); }},
      {"gemm_negative", [&] { gemm(-1, 64, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F); }},
      {"gemm_types", [&] { gemm(64, 64, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_16F); }},
      {"texture_fits", [&] { linear_texture(0, 1 << 20); }},
      {"texture_offset", [&] { linear_texture(4, 1 << 20); }},
      {"texture_too_wide", [&] { linear_texture(0, size_t{1} << 31); }},
      {"array_too_wide",
       [&] {
         cudaArray_t a;
         auto f = cudaCreateChannelDesc<float>();
         say(cudaMallocArray(&a, &f, 140000, 4));
       }},
      {"copy_past_the_end",
       [&] {
         std::vector<char> h(8 << 20);
         say(cudaMemcpy(buffer(1024), h.data(), h.size(), cudaMemcpyHostToDevice));
       }},
      {"copy_a_little_past_the_end",
       [&] {
         std::vector<char> h(1028);
         say(cudaMemcpy(buffer(1024), h.data(), h.size(), cudaMemcpyHostToDevice));
       }},
      {"copy_wrong_way", [&] { say(cudaMemcpy(&host, buffer(), 4, cudaMemcpyHostToDevice)); }},
      {"set_past_the_end", [&] { say(cudaMemset(buffer(1024), 0, 4096)); }},
      {"free_twice",
       [&] {
         int* d = buffer();
         cudaFree(d);
         say(cudaFree(d));
       }},
      {"launch_host_function",
       [&] {
         buffer();
         say(cudaLaunchKernel(reinterpret_cast<void*>(say), 1, 1, nullptr, 0, nullptr));
       }},
      {"launch_null_arguments",
       [&] {
         buffer();
         say(cudaLaunchKernel(reinterpret_cast<void*>(touch), 1, 1, nullptr, 0, nullptr));
       }},
      {"launch_after_fork",
       [&] {
         buffer();
         fflush(stdout);
         if (!fork()) {
           touch<<<1, 1>>>(nullptr);
           say(cudaGetLastError());
           fflush(stdout);
           _exit(0);
         }
         wait(nullptr);
       }},
      {"stack_limit_too_large",
       [&] {
         buffer();
         say(cudaDeviceSetLimit(cudaLimitStackSize, 500 << 10));
         touch<<<1, 1>>>(nullptr);
         say(cudaGetLastError());
       }},
      {"heap_limit_too_large",
       [&] {
         buffer();
         say(cudaDeviceSetLimit(cudaLimitMallocHeapSize, size_t{100} << 30));
         touch<<<1, 1>>>(nullptr);
         say(cudaGetLastError());
       }},
  };
  for (const auto& [name, run] : cases) {
    if (count > 1 && strcmp(words[1], name)) continue;
    printf("%s:", name);
    fflush(stdout);
    if (!fork()) {
      run();
      fflush(stdout);
      _exit(0);
    }
    int status;
    wait(&status);
    printf(WIFSIGNALED(status) ? " signal %d\n" : "\n", WTERMSIG(status));
  }
}
