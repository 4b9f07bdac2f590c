// A double of libcuda.so.1. It runs nothing: it only accepts or refuses each call.

#include <elf.h>

#include <cstdio>
#include <iterator>
#include <mutex>
#include <string_view>

#include "hardware.hpp"

struct CUctx_st {
  int device;
};

struct CUfunc_st : fake::Function {
  CUlaunchConfig old_style{1, 1, 1, 1, 1, 1};
};

struct CUkern_st {
  const CUlib_st* library;
  CUfunc_st on[std::size(fake::kDevices)];
};

struct CUlib_st {
  const void* image;
  CUkern_st kernels[std::size(fake::kCode)];
};

struct CUmod_st {
  bool loaded;
  int device;
  CUfunc_st functions[std::size(fake::kCode)];
  bool is_cubin;
};

namespace {

CUctx_st contexts[] = {{0}, {1}};
thread_local CUcontext current = nullptr;
// A slot is used again after an unload, so that an old handle comes to mean another kernel, as on the real driver.
CUmod_st modules[16];
CUlib_st libraries[16];
size_t libraries_used = 0;

template <typename Pool>
bool lies_in(const Pool& pool, const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle) - reinterpret_cast<std::uintptr_t>(&pool) < sizeof pool;
}

bool is_kernel(const void* handle) {
  for (const CUlib_st& library : libraries) {
    for (const CUkern_st& kernel : library.kernels) {
      if (handle == &kernel) return true;
    }
  }
  return false;
}

bool is_function(const void* handle) {
  return lies_in(modules, handle) || (lies_in(libraries, handle) && !is_kernel(handle));
}

bool is_device(CUdevice device) { return device == 0 || device == 1; }

const fake::Code* find_code(const char* name) {
  for (const fake::Code& code : fake::kCode) {
    if (std::strcmp(code.name, name) == 0) return &code;
  }
  return nullptr;
}

CUfunc_st function_of(const fake::Code& code, int device) {
  return {{&code, device, fake::kDefaultShared - code.static_smem}};
}

/// A copy must hold the address of each variable.
bool has_its_addresses(const char* cubin) {
  const std::string_view bytes(cubin, fake::read_at<Elf64_Ehdr>(cubin).e_shoff);
  const auto holds = [&](std::uint64_t address) {
    return bytes.find({reinterpret_cast<const char*>(&address), sizeof address}) != bytes.npos;
  };
  return bytes.find("launchcheck_addresses") == bytes.npos || (holds(fake::kVariables) && holds(fake::kVariables + 4));
}

template <typename Out, typename Value>
CUresult answer(Out* out, Value value) {
  *out = static_cast<Out>(value);
  return CUDA_SUCCESS;
}

bool capture_is_broken = false;

/// Launches, unlike queries, take a CUkernel in place of a CUfunction.
CUresult launch(CUfunction function, const CUlaunchConfig& config, void** extra) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (capture_is_broken) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (is_kernel(function)) function = &reinterpret_cast<CUkernel>(function)->on[current->device];
  if (!is_function(function) || function->device != current->device) return CUDA_ERROR_INVALID_HANDLE;
  return fake::try_launch(*function, config, extra);
}

CUresult set_attribute(CUfunc_st& function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_SUCCESS;
  if (value < 0 || value > fake::kDevices[function.device].shared_opt_in - function.code->static_smem) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return answer(&function.max_dynamic, value);
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, 13000); }
CUresult cuDeviceGetCount(int* count) { return answer(count, std::size(fake::kDevices)); }
CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) { return answer(bytes, fake::kDevices[device].memory); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return is_device(ordinal) ? answer(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, static_cast<size_t>(size), "%s", fake::kDevices[device].name);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  const fake::Device& device = fake::kDevices[ordinal];
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return answer(value, device.sms);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return answer(value, device.arch / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return answer(value, device.arch % 10);
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return answer(context, &contexts[device]); }
CUresult cuCtxSetCurrent(CUcontext context) { return answer(&current, context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, current); }

CUresult cuCtxGetDevice(CUdevice* device) {
  return current != nullptr ? answer(device, current->device) : CUDA_ERROR_INVALID_CONTEXT;
}

/// As if a stream were being captured.
CUresult cuMemAlloc(CUdeviceptr*, size_t) {
  capture_is_broken = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (const CUresult error = fake::try_load(image, fake::kDevices[current->device])) return error;
  const bool is_cubin = std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0;
  if (is_cubin && !has_its_addresses(static_cast<const char*>(image))) return CUDA_ERROR_INVALID_IMAGE;
  static std::mutex loading;
  const std::lock_guard held(loading);
  for (CUmod_st& slot : modules) {
    if (slot.loaded) continue;
    slot = {true, current->device, {}, is_cubin};
    return answer(module, &slot);
  }
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuModuleUnload(CUmodule module) { return answer(&module->loaded, false); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const fake::Code* code = module->is_cubin ? &fake::kCapped : find_code(name);
  if (code == nullptr) return CUDA_ERROR_NOT_FOUND;
  for (CUfunc_st& known : module->functions) {
    if (known.code == nullptr) known = function_of(*code, module->device);
    if (known.code == code) return answer(function, &known);
  }
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  for (CUmod_st& slot : modules) {
    if (lies_in(slot, function)) return answer(module, &slot);
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t*, CUmodule, const char* name) {
  if (std::strcmp(name, "visits") == 0) return answer(address, fake::kVariables);
  return std::strcmp(name, "gain") == 0 ? answer(address, fake::kVariables + 4) : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  if (libraries_used == std::size(libraries)) return CUDA_ERROR_OUT_OF_MEMORY;
  CUlib_st& slot = libraries[libraries_used++];
  slot.image = image;
  for (size_t i = 0; i < std::size(fake::kCode); ++i) {
    slot.kernels[i] = {&slot, {function_of(fake::kCode[i], 0), function_of(fake::kCode[i], 1)}};
  }
  return answer(library, &slot);
}

// Loading is lazy, so this is where a library with no usable image fails.
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  const int device = current != nullptr ? current->device : 0;
  if (const CUresult error = fake::try_load(library->image, fake::kDevices[device])) return error;
  const fake::Code* code = find_code(name);
  return code != nullptr ? answer(kernel, &library->kernels[code - fake::kCode]) : CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return is_kernel(kernel) ? answer(function, &kernel->on[current->device]) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return is_kernel(kernel) ? answer(name, kernel->on[0].code->name) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  return is_kernel(kernel) ? set_attribute(kernel->on[device], attribute, value) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return is_function(function) ? set_attribute(*function, attribute, value) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return is_function(function) ? answer(name, function->code->name) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  if (!is_function(function)) return CUDA_ERROR_INVALID_HANDLE;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return answer(value, function->code->max_block);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return answer(value, function->code->static_smem);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return answer(value, function->code->regs);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return answer(value, fake::kDevices[function->device].arch);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return answer(value, function->max_dynamic);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return answer(value, -1);
    default:
      return answer(value, 0);
  }
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  if (!is_function(function)) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= static_cast<size_t>(function->code->parameters)) return CUDA_ERROR_INVALID_VALUE;
  if (size != nullptr) *size = index == 0 ? 8 : 4;
  return answer(offset, index * 8);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream, void**, void** extra) {
  return launch(function, {gx, gy, gz, bx, by, bz, shared}, extra);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                             unsigned bz, unsigned shared, CUstream, void**, void** extra) {
  return launch(function, {gx, gy, gz, bx, by, bz, shared}, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void**, void** extra) {
  return config != nullptr ? launch(function, *config, extra) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                   unsigned bz, unsigned shared, CUstream stream, void**) {
  CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  return launch(function, {gx, gy, gz, bx, by, bz, shared, stream, &cooperative, 1}, nullptr);
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode*, CUgraph, const CUgraphNode*, size_t,
                                 const CUDA_KERNEL_NODE_PARAMS* node) {
  if (node == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return launch(node->func != nullptr ? node->func : reinterpret_cast<CUfunction>(node->kern),
                {node->gridDimX, node->gridDimY, node->gridDimZ, node->blockDimX, node->blockDimY, node->blockDimZ,
                 node->sharedMemBytes},
                node->extra);
}

CUresult cuGraphAddNode_v3(CUgraphNode*, CUgraph, const CUgraphNode*, const void*, size_t, CUgraphNodeParams* node) {
  return cuGraphAddKernelNode_v2(nullptr, nullptr, nullptr, 0,
                                 reinterpret_cast<CUDA_KERNEL_NODE_PARAMS*>(&node->kernel));
}

CUresult cuGraphNodeSetParams(CUgraphNode, CUgraphNodeParams* node) {
  return cuGraphAddNode_v3(nullptr, nullptr, nullptr, nullptr, 0, node);
}

CUresult cuGraphExecNodeSetParams(CUgraphExec, CUgraphNode, CUgraphNodeParams* node) {
  return cuGraphNodeSetParams(nullptr, node);
}

CUresult cuFuncSetBlockShape(CUfunction function, int x, int, int) {
  return x <= 1024 ? answer(&function->old_style.blockDimX, x) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return bytes <= fake::kDefaultShared ? answer(&function->old_style.sharedMemBytes, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int, CUstream) {
  function->old_style.gridDimX = static_cast<unsigned>(width);
  return launch(function, function->old_style, nullptr);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

CUresult cuLaunch(CUfunction function) { return cuLaunchGrid(function, 1, 1); }

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS* first, unsigned, unsigned) {
  return cuLaunchCooperativeKernel(first->function, first->gridDimX, 1, 1, first->blockDimX, 1, 1, 0, nullptr, nullptr);
}

CUresult cuGetProcAddress_v2(const char* name, void** entry, int, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  // cuda.h turns a name into its newest version, except where the name is quoted.
#define ENTRY(function) \
  { #function, reinterpret_cast < void*>(function) }
  static const struct {
    const char* name;
    void* address;
  } table[] = {ENTRY(cuInit),
               ENTRY(cuDriverGetVersion),
               ENTRY(cuDeviceGetCount),
               ENTRY(cuDeviceTotalMem),
               ENTRY(cuDeviceGet),
               ENTRY(cuDeviceGetName),
               ENTRY(cuDeviceGetAttribute),
               ENTRY(cuDevicePrimaryCtxRetain),
               ENTRY(cuCtxSetCurrent),
               ENTRY(cuCtxGetCurrent),
               ENTRY(cuCtxGetDevice),
               ENTRY(cuModuleLoadData),
               ENTRY(cuModuleUnload),
               ENTRY(cuModuleGetFunction),
               ENTRY(cuLibraryLoadData),
               ENTRY(cuLibraryGetKernel),
               ENTRY(cuKernelGetFunction),
               ENTRY(cuKernelGetName),
               ENTRY(cuKernelSetAttribute),
               ENTRY(cuFuncSetAttribute),
               ENTRY(cuFuncGetName),
               ENTRY(cuFuncGetAttribute),
               ENTRY(cuFuncGetParamInfo),
               ENTRY(cuLaunchKernel),
               ENTRY(cuLaunchKernelEx),
               ENTRY(cuLaunchCooperativeKernel),
               ENTRY(cuGraphAddKernelNode),
               ENTRY(cuGetProcAddress)};
  *entry = nullptr;
  for (const auto& known : table) {
    if (std::strcmp(known.name, name) == 0) *entry = known.address;
  }
  if (*entry == cuLaunchKernel && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    *entry = reinterpret_cast<void*>(cuLaunchKernel_ptsz);
  }
  if (status != nullptr) *status = *entry ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char* name, void** entry, int version, cuuint64_t flags) {
  cuGetProcAddress_v2(name, entry, version, flags, nullptr);
  return *entry != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // extern "C"
