// Uses the driver API, and prints only what does not hold. It needs no kernel's result, so it must pass on a real GPU
// and in a dry run alike. The first argument names a step, and the second is a build of module.cu.

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <fstream>
#include <iterator>
#include <string>

#include "expect.cuh"

__global__ void fill(int* out) { *out = 1; }

static std::string text_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

static CUcontext start() {
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  return context;
}

/// The second launch is over the kernel's bound.
static void launch_twice(CUfunction scale) {
  CUdeviceptr buffer;
  void* arguments[] = {&buffer};
  OK(cuMemAlloc(&buffer, 4096));
  OK(cuLaunchKernel(scale, 1, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr));
  EQUAL(cuLaunchKernel(scale, 1, 1, 1, 512, 1, 1, 0, nullptr, arguments, nullptr), CUDA_ERROR_INVALID_VALUE);
  OK(cuCtxSynchronize());
  OK(cuMemFree(buffer));
}

static void use_module(CUmodule module) {
  CUfunction scale;
  CUdeviceptr factor;
  size_t bytes;
  int value = 0, grid = 0, block = 0;
  EQUAL(cuModuleGetFunction(&scale, module, "absent"), CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&scale, module, "scale"));
  OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, scale));
  EQUAL(value, 256);
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, scale, nullptr, 0, 0));
  EQUAL(block, 256);
  OK(cuModuleGetGlobal(&factor, &bytes, module, "factor"));
  OK(cuMemcpyDtoH(&value, factor, bytes));
  EQUAL(value, 3);
  launch_twice(scale);
  OK(cuModuleUnload(module));
}

static void from_memory(const std::string& image) {
  CUmodule module;
  OK(cuModuleLoadData(&module, image.c_str()));
  use_module(module);
}

static void from_file(const char* path) {
  CUmodule module;
  EQUAL(cuModuleLoad(&module, "/absent"), CUDA_ERROR_FILE_NOT_FOUND);
  if (const CUresult error = cuModuleLoad(&module, path)) return static_cast<void>(std::printf("error %d\n", error));
  use_module(module);
}

static void from_library(const char* path) {
  CUlibrary library;
  CUkernel kernel;
  OK(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLibraryGetKernel(&kernel, library, "scale"));
  launch_twice(reinterpret_cast<CUfunction>(kernel));
  OK(cuLibraryUnload(library));
}

static void from_linker(const char* ptx) {
  CUlinkState linker;
  void* image;
  size_t bytes;
  OK(cuLinkCreate(0, nullptr, nullptr, &linker));
  char no_kernel[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .func helper() { ret; }\n";
  OK(cuLinkAddData(linker, CU_JIT_INPUT_PTX, no_kernel, sizeof no_kernel, "helper", 0, nullptr, nullptr));
  OK(cuLinkAddFile(linker, CU_JIT_INPUT_PTX, ptx, 0, nullptr, nullptr));
  OK(cuLinkComplete(linker, &image, &bytes));
  from_memory({static_cast<char*>(image), bytes});
  OK(cuLinkDestroy(linker));
}

#define NVRTC(name) reinterpret_cast<decltype(&nvrtc##name)>(dlsym(library, "nvrtc" #name))

static void from_nvrtc(const char* source, const char* nvrtc, bool as_ptx) {
  void* library = dlopen(nvrtc, RTLD_NOW);
  int major, minor;
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  const std::string target = (as_ptx ? "-arch=compute_" : "-arch=sm_") + std::to_string(major * 10 + minor);
  const char* options[] = {target.c_str()};
  nvrtcProgram program;
  size_t bytes = 0;
  OK(NVRTC(CreateProgram)(&program, text_of(source).c_str(), "module.cu", 0, nullptr, nullptr));
  OK(NVRTC(CompileProgram)(program, 1, options));
  OK((as_ptx ? NVRTC(GetPTXSize) : NVRTC(GetCUBINSize))(program, &bytes));
  std::string image(bytes, '\0');
  OK((as_ptx ? NVRTC(GetPTX) : NVRTC(GetCUBIN))(program, image.data()));
  from_memory(image);
}

static void contexts(CUcontext primary) {
  CUcontext own, current;
  CUdeviceptr memory;
  OK(cuCtxCreate(&own, nullptr, 0, 0));
  OK(cuCtxGetCurrent(&current));
  HOLDS(current == own);
  OK(cuCtxDestroy(own));
  OK(cuCtxPopCurrent(&current));
  HOLDS(current == primary);
  EQUAL(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
  OK(cudaFree(nullptr));
  OK(cuCtxGetCurrent(&current));
  HOLDS(current == primary);
  EQUAL(cuMemAlloc(&memory, 0), CUDA_ERROR_INVALID_VALUE);
}

static void entry_points() {
  void* function;
  CUdriverProcAddressQueryResult found;
  size_t by_driver = 0, by_runtime = 1, unused;
  OK(cuGetProcAddress("cuDeviceTotalMem", &function, 12000, 0, &found));
  OK(reinterpret_cast<decltype(&cuDeviceTotalMem)>(function)(&by_driver, 0));
  OK(cudaMemGetInfo(&unused, &by_runtime));
  EQUAL(by_driver, by_runtime);
  OK(cuGetProcAddress("cuAbsent", &function, 12000, 0, &found));
  HOLDS(function == nullptr && found == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

static void copies() {
  const Ints values = counting(6);
  CUdeviceptr memory, start;
  size_t bytes;
  unsigned type = 0;
  OK(cuMemAlloc(&memory, 32));
  OK(cuMemsetD32(memory, 9, 8));
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = values.data(), copy.srcPitch = 12;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = memory, copy.dstPitch = 16;
  copy.WidthInBytes = 12, copy.Height = 2;
  OK(cuMemcpy2D(&copy));
  HOLDS(fetch(reinterpret_cast<void*>(memory), 8) == Ints({1, 2, 3, 9, 4, 5, 6, 9}));
  OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory + 4));
  EQUAL(type, CU_MEMORYTYPE_DEVICE);
  OK(cuMemGetAddressRange(&start, &bytes, memory + 4));
  HOLDS(start == memory && bytes == 32);
  OK(cuMemFree(memory));
}

static void tensor_maps() {
  int major;
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  void* memory;
  OK(cudaMalloc(&memory, 1 << 20));
  const auto encode = [&](unsigned box_width) {
    CUtensorMap map;
    const cuuint64_t sizes[] = {512, 512}, strides[] = {2048};
    const cuuint32_t box[] = {box_width, 8}, steps[] = {1, 1};
    return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, memory, sizes, strides, box, steps, {}, {},
                                  {}, {});
  };
  EQUAL(encode(64), major >= 9 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED);
  if (major >= 9) EQUAL(encode(512), CUDA_ERROR_INVALID_VALUE);
}

static void graph(const char* path) {
  CUmodule module;
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec ready;
  CUdeviceptr buffer;
  void* arguments[] = {&buffer};
  CUDA_KERNEL_NODE_PARAMS launch{nullptr, 1, 1, 1, 128, 1, 1, 0, arguments};
  OK(cuMemAlloc(&buffer, 4096));
  OK(cuModuleLoad(&module, path));
  OK(cuModuleGetFunction(&launch.func, module, "scale"));
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  OK(cuGraphInstantiate(&ready, graph, 0));
  OK(cuGraphLaunch(ready, nullptr));
  OK(cuStreamSynchronize(nullptr));
}

/// Its launch takes a block size that has been through the mapped memory.
static void mapped_memory() {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t bytes;
  CUmemGenericAllocationHandle memory;
  CUdeviceptr address;
  OK(cuMemGetAllocationGranularity(&bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemCreate(&memory, bytes, &kind, 0));
  OK(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  OK(cuMemMap(address, bytes, 0, memory, 0));
  OK(cuMemSetAccess(address, bytes, &access, 1));
  int* device = reinterpret_cast<int*>(address);
  const int threads = 2048;
  OK(cudaMemcpy(device, &threads, sizeof threads, cudaMemcpyHostToDevice));
  fill<<<1, fetch(device, 1)[0]>>>(device);
  EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cuMemUnmap(address, bytes));
  OK(cuMemRelease(memory));
  OK(cuMemAddressFree(address, bytes));
}

int main(int, char** words) {
  const std::string step = words[1];
  const CUcontext primary = start();
  if (step == "file") from_file(words[2]);
  if (step == "memory") from_memory(text_of(words[2]));
  if (step == "library") from_library(words[2]);
  if (step == "linker") from_linker(words[2]);
  if (step == "nvrtc-ptx" || step == "nvrtc-cubin") from_nvrtc(words[2], words[3], step == "nvrtc-ptx");
  if (step == "mapped") mapped_memory();
  if (step == "rest") {
    contexts(primary);
    entry_points();
    copies();
    tensor_maps();
    graph(words[2]);
  }
  return failures > 0 ? 3 : 0;
}
