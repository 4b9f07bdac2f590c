// A double of the CUDA 13 runtime, with just enough for programs that nvcc built. The real one needs the real driver.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

namespace {

struct Fatbin {
  void* wrapper;
  CUlibrary library;
};

struct Registered {
  const void* host_function;
  Fatbin* fatbin;
  const char* name;
  CUkernel kernel;
};

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  cudaStream_t stream;
};

Fatbin fatbins[8];
Registered registered[16];
int fatbins_used = 0;
int registered_used = 0;
thread_local Configuration pushed;
thread_local cudaError_t last_error = cudaSuccess;

// The real runtime takes the same three steps, and asks cuGetProcAddress for itself.
void* cudart_driver_entry(const char* name) {
  static const auto get_address = [] {
    void* entry = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    reinterpret_cast<decltype(&cuGetProcAddress)>(entry)("cuGetProcAddress", &entry, 12000, 0, nullptr);
    return reinterpret_cast<decltype(&cuGetProcAddress)>(entry);
  }();
  void* entry = nullptr;
  get_address(name, &entry, CUDA_VERSION, 0, nullptr);
  return entry;
}

#define DRIVER(function) reinterpret_cast<decltype(&(function))>(cudart_driver_entry(#function))

cudaError_t cudart_remember(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess) last_error = error;
  return error;
}

cudaError_t cudart_take_error(bool clear) {
  const cudaError_t error = last_error;
  if (clear) last_error = cudaSuccess;
  return error;
}

CUresult cudart_start() {
  CUcontext context = nullptr;
  DRIVER(cuInit)(0);
  DRIVER(cuCtxGetCurrent)(&context);
  if (context == nullptr) DRIVER(cuDevicePrimaryCtxRetain)(&context, 0);
  return DRIVER(cuCtxSetCurrent)(context);
}

/// `handle` is a kernel's host function, or what __cudaGetKernel gave for it.
CUresult cudart_load(const void* handle, CUkernel& kernel) {
  cudart_start();
  for (Registered& entry : registered) {
    if (handle == nullptr || (entry.host_function != handle && entry.kernel != handle)) continue;
    CUlibrary& library = entry.fatbin->library;
    if (library == nullptr) {
      DRIVER(cuLibraryLoadData)(&library, entry.fatbin->wrapper, nullptr, nullptr, 0, nullptr, nullptr, 0);
    }
    const CUresult result =
        entry.kernel != nullptr ? CUDA_SUCCESS : DRIVER(cuLibraryGetKernel)(&entry.kernel, library, entry.name);
    kernel = entry.kernel;
    return result;
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cudart_launch(const void* handle, dim3 grid, dim3 block, void** arguments, size_t shared, CUstream stream) {
  CUkernel kernel = nullptr;
  if (const CUresult error = cudart_load(handle, kernel)) return error;
  return DRIVER(cuLaunchKernel)(reinterpret_cast<CUfunction>(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                static_cast<unsigned>(shared), stream, arguments, nullptr);
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  Fatbin* fatbin = &fatbins[fatbins_used++];
  *fatbin = {wrapper, nullptr};
  return &fatbin->wrapper;
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** fatbin, const char* host_function, char*, const char* name, int, uint3*, uint3*,
                            dim3*, dim3*, int*) {
  registered[registered_used++] = {host_function, reinterpret_cast<Fatbin*>(fatbin), name, nullptr};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared = pushed.shared;
  *static_cast<cudaStream_t*>(stream) = pushed.stream;
  return cudaSuccess;
}

// A kernel that does not load keeps its host function as its handle, so that each launch gives the load's error.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  const CUresult result = cudart_load(host_function, *kernel);
  if (result != CUDA_SUCCESS) *kernel = static_cast<cudaKernel_t>(const_cast<void*>(host_function));
  return cudart_remember(result);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  return cudart_remember(cudart_launch(kernel, grid, block, arguments, shared, stream));
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return cudart_remember(cudart_launch(function, grid, block, arguments, shared, stream));
}

// The local variables give these two the prologue that they have in the real static runtime.
cudaError_t cudaGetLastError() {
  const cudaError_t error = cudart_take_error(true);
  return error;
}

cudaError_t cudaPeekAtLastError() {
  const cudaError_t error = cudart_take_error(false);
  return error;
}

cudaError_t cudaMalloc(void** pointer, size_t) {
  *pointer = nullptr;
  return cudart_remember(cudart_start());
}

cudaError_t cudaMemset(void*, int, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

}  // extern "C"
