// The floor of watching a launch: a hook in the runtime and one in the driver, which only pass the call on.
// Link with --wrap=dlsym and --wrap=__cudaLaunchKernel.

#include <cuda.h>

#include <cstdlib>
#include <cstring>

namespace {

decltype(&cuLaunchKernel) real_launch;
decltype(&cuGetProcAddress) real_get_address;
long launches;

CUresult launch(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                unsigned smem, CUstream stream, void** arguments, void** extra) {
  const CUresult result = real_launch(function, gx, gy, gz, bx, by, bz, smem, stream, arguments, extra);
  ++launches;
  return result;
}

template <typename Function>
void replace(void** found, Function& real, Function hook) {
  real = reinterpret_cast<Function>(*found);
  *found = reinterpret_cast<void*>(hook);
}

CUresult get_address(const char* name, void** found, int version, cuuint64_t flags,
                     CUdriverProcAddressQueryResult* status) {
  const CUresult result = real_get_address(name, found, version, flags, status);
  if (std::strcmp(name, "cuGetProcAddress") == 0 && version >= 12000) replace(found, real_get_address, get_address);
  if (std::strcmp(name, "cuLaunchKernel") == 0 && flags != CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
    replace(found, real_launch, launch);
  return result;
}

}  // namespace

extern "C" {

void* __real_dlsym(void* library, const char* name);
int __real___cudaLaunchKernel(void* kernel, dim3 grid, dim3 block, void** arguments, size_t smem, void* stream);

void* __wrap_dlsym(void* library, const char* name) {
  void* found = __real_dlsym(library, name);
  if (std::strcmp(name, "cuGetProcAddress_v2") == 0) replace(&found, real_get_address, get_address);
  return found;
}

int __wrap___cudaLaunchKernel(void* kernel, dim3 grid, dim3 block, void** arguments, size_t smem, void* stream) {
  const int result = __real___cudaLaunchKernel(kernel, grid, block, arguments, smem, stream);
  if (launches == 0) std::abort();  // the driver's hook was passed by
  return result;
}
}
