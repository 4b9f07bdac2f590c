#include "guest/live/probe.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "guest/common/cuda_abi.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/live/interpose.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck::guest {
namespace {

void* driver_symbol(const char* name) {
  static std::atomic<void*> library = nullptr;
  if (library == nullptr) library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* symbol = library != nullptr ? real_dlsym(library, name) : nullptr;
  if (symbol == nullptr) dlerror();
  return symbol;
}

template <typename... Args>
bool ask_driver(const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(driver_symbol(name));
  return function != nullptr && function(args...) == kSuccess;
}

int device_attribute(int device, abi::DeviceAttribute which) {
  int value = 0;
  ask_driver("cuDeviceGetAttribute", &value, which, device);
  return value;
}

int current_device() {
  int device = 0;
  if (current_context() != nullptr) ask_driver("cuCtxGetDevice", &device);
  return device;
}

void add_cluster_attributes(Record& record, const void* function) {
  int x = 0, y = 0, z = 0, must_be_set = 0, non_portable = 0;
  ask_driver("cuFuncGetAttribute", &x, abi::kRequiredClusterX, function);
  ask_driver("cuFuncGetAttribute", &y, abi::kRequiredClusterY, function);
  ask_driver("cuFuncGetAttribute", &z, abi::kRequiredClusterZ, function);
  ask_driver("cuFuncGetAttribute", &must_be_set, abi::kClusterMustBeSet, function);
  ask_driver("cuFuncGetAttribute", &non_portable, abi::kNonPortableCluster, function);
  if (x > 0) record.add("required_cluster", std::to_string(x) + "x" + std::to_string(y) + "x" + std::to_string(z));
  if (must_be_set != 0) record.add("explicit_cluster", 1);
  if (non_portable != 0) record.add("non_portable_cluster", 1);
}

void add_parameter_bytes(Record& record, const void* function) {
  if (driver_symbol("cuFuncGetParamInfo") == nullptr) return;
  std::size_t end = 0;
  for (std::size_t index = 0, offset = 0, size = 0; ask_driver("cuFuncGetParamInfo", function, index, &offset, &size);
       ++index) {
    end = offset + size;
  }
  record.add("params", static_cast<long long>(end));
}

}  // namespace

const void* current_context() {
  static std::atomic<int (*)(void**)> get_current = nullptr;
  if (get_current.load(std::memory_order_relaxed) == nullptr) {
    const int saved = errno;
    get_current = reinterpret_cast<int (*)(void**)>(driver_symbol("cuCtxGetCurrent"));
    errno = saved;
  }
  void* context = nullptr;
  if (const auto ask = get_current.load(std::memory_order_relaxed)) ask(&context);
  return context;
}

bool is_capturing(void* stream) {
  // The legacy default stream is never captured, so a null one matters only as the per-thread stream.
  void* const per_thread_stream = reinterpret_cast<void*>(2);
  int status = 0;
  return ask_driver("cuStreamIsCapturing", stream != nullptr ? stream : per_thread_stream, &status) && status != 0;
}

void add_device(Record& record) {
  const int device = current_device();
  char name[256] = {};
  if (!ask_driver("cuDeviceGetName", +name, static_cast<int>(sizeof name) - 1, device)) return;
  std::size_t memory = 0;
  int cuda = 0;
  ask_driver("cuDeviceTotalMem_v2", &memory, device);
  ask_driver("cuDriverGetVersion", &cuda);
  record.add("gpu", name)
      .add("sm",
           device_attribute(device, abi::kCapabilityMajor) * 10 + device_attribute(device, abi::kCapabilityMinor));
  record.add("sm_count", device_attribute(device, abi::kSmCount))
      .add("memory", static_cast<long long>(memory))
      .add("cuda", cuda);
  if (const auto library = object_holding(driver_symbol("cuDeviceGetName"))) record.add("driver_file", library->path());
}

std::string add_function(Record& record, const void* function, bool with_parameters) {
  int value = 0;
  const char* name = nullptr;
  if (!ask_driver("cuFuncGetAttribute", &value, abi::kRegisters, function)) {
    const void* kernel = function;
    if (!ask_driver("cuKernelGetFunction", &function, kernel)) return {};
  }
  static constexpr std::pair<const char*, abi::FunctionAttribute> kAsked[] = {
      {"regs", abi::kRegisters},       {"static_smem", abi::kStaticSmem},     {"stack", abi::kLocalBytes},
      {"max_block", abi::kMaxThreads}, {"max_dynamic", abi::kMaxDynamicSmem}, {"carveout", abi::kCarveout}};
  for (const auto& [key, which] : kAsked) {
    if (ask_driver("cuFuncGetAttribute", &value, which, function)) record.add(key, value);
  }
  if (device_attribute(current_device(), abi::kCapabilityMajor) >= 9) add_cluster_attributes(record, function);
  if (with_parameters) add_parameter_bytes(record, function);
  return ask_driver("cuFuncGetName", &name, function) && name != nullptr ? name : "";
}

}  // namespace launchcheck::guest
