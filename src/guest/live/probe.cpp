
#include <atomic>
#include <cerrno>

#include "guest/abi/launch.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/live/real_driver.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {
namespace {

int device_attribute(int device, abi::DeviceAttribute which) {
  int value = 0;
  ask_driver("cuDeviceGetAttribute", &value, which, device);
  return value;
}

using ContextGetter = int (*)(void**);

__attribute__((cold, noinline)) ContextGetter find_context_getter() {
  const int saved = errno;
  const auto found = reinterpret_cast<ContextGetter>(driver_symbol("cuCtxGetCurrent"));
  errno = saved;
  return found;
}

int current_device() {
  int device = 0;
  if (current_context() != nullptr) ask_driver("cuCtxGetDevice", &device);
  return device;
}

void add_cluster_attributes(protocol::Observation& seen, const void* function) {
  const auto asked = [&](abi::FunctionAttribute which) { return function_attribute(function, which).value_or(0); };
  const Dim3 required{asked(abi::kRequiredClusterX), asked(abi::kRequiredClusterY), asked(abi::kRequiredClusterZ)};
  if (required.x > 0) seen.resources.required_cluster = required;
  seen.resources.explicit_cluster = asked(abi::kClusterMustBeSet) != 0;
  seen.call.launch.non_portable_cluster = asked(abi::kNonPortableCluster) != 0;
}

std::optional<std::int64_t> parameter_bytes(const void* function) {
  if (driver_symbol("cuFuncGetParamInfo") == nullptr) return std::nullopt;
  std::size_t end = 0;
  for (std::size_t index = 0, offset = 0, size = 0; ask_driver("cuFuncGetParamInfo", function, index, &offset, &size);
       ++index) {
    end = offset + size;
  }
  return static_cast<std::int64_t>(end);
}

}  // namespace

const void* current_context() {
  static constinit std::atomic<ContextGetter> getter = nullptr;
  ContextGetter get = getter.load(std::memory_order_relaxed);
  if (get == nullptr) getter = get = find_context_getter();
  void* context = nullptr;
  if (get != nullptr) get(&context);
  return context;
}

bool is_capturing(void* stream) {
  // The legacy default stream is never captured, so a null one matters only as the per-thread stream.
  void* const per_thread_stream = reinterpret_cast<void*>(2);
  int status = 0;
  return ask_driver("cuStreamIsCapturing", stream != nullptr ? stream : per_thread_stream, &status) && status != 0;
}

std::optional<protocol::RealDevice> current_real_device() {
  const int device = current_device();
  char name[256] = {};
  if (!ask_driver("cuDeviceGetName", +name, static_cast<int>(sizeof name) - 1, device)) return std::nullopt;
  std::size_t memory = 0;
  int cuda = 0;
  ask_driver("cuDeviceTotalMem_v2", &memory, device);
  ask_driver("cuDriverGetVersion", &cuda);
  const auto library = object_holding(driver_symbol("cuDeviceGetName"));
  return protocol::RealDevice{
      name,
      device_attribute(device, abi::kCapabilityMajor) * 10 + device_attribute(device, abi::kCapabilityMinor),
      static_cast<unsigned>(device_attribute(device, abi::kSmCount)),
      static_cast<std::int64_t>(memory),
      cuda,
      library ? library->path() : ""};
}

int gpu_count() {
  int count = 0;
  ask_driver("cuDeviceGetCount", &count);
  return count;
}

bool gpus_are_alike() {
  const int count = gpu_count();
  for (int device = 1; device < count; ++device) {
    for (const auto part : {abi::kCapabilityMajor, abi::kCapabilityMinor}) {
      if (device_attribute(device, part) != device_attribute(0, part)) return false;
    }
  }
  return true;
}

void add_context(Launch& launch, void* stream, int error) {
  void* green = nullptr;
  abi::SmResource resource{};
  if ((launch.cooperative || launch.cluster || error == kInvalidClusterSize) &&
      ask_driver("cuStreamGetGreenCtx", stream, &green) && green != nullptr &&
      ask_driver("cuGreenCtxGetDevResource", green, &resource, abi::SmResource::kType)) {
    launch.context_sms = resource.sm_count;
  }
  std::size_t free = 0;
  std::size_t total = 0;
  if (error == kOutOfMemory && ask_driver("cuMemGetInfo_v2", &free, &total)) launch.free_mib = free >> 20;
}

std::optional<CallKey> kernel_node(void* node, void* source) {
  struct {
    abi::KernelNode node;
    void* context;
  } parameters{};
  if (!ask_driver("cuGraphKernelNodeGetParams_v2", node, &parameters) &&
      !ask_driver("cuGraphKernelNodeGetParams", node, &parameters))
    return std::nullopt;
  CallKey key = abi::launch_from(parameters.node);
  if (key.function == nullptr) key.function = parameters.node.kernel;
  using Attribute = abi::LaunchAttribute;
  for (const int id :
       {Attribute::kCooperative, Attribute::kClusterDimension, Attribute::kClusterMode, Attribute::kSmemMode}) {
    Attribute attribute{.id = id};
    if (ask_driver("cuGraphKernelNodeGetAttribute", source, id, +attribute.space) && attribute.number != 0)
      key.apply(attribute);
  }
  return key;
}

std::string add_function(protocol::Observation& seen, const void* function) {
  const char* name = nullptr;
  function = function_behind(function);
  if (function == nullptr) return {};
  seen.resources.regs = function_attribute(function, abi::kRegisters);
  seen.resources.static_smem = function_attribute(function, abi::kStaticSmem);
  seen.resources.stack = function_attribute(function, abi::kLocalBytes);
  seen.max_block = function_attribute(function, abi::kMaxThreads);
  seen.max_dynamic_smem = function_attribute(function, abi::kMaxDynamicSmem);
  Launch& launch = seen.call.launch;
  if (!launch.carveout) launch.carveout = function_attribute(function, abi::kCarveout);
  if (!launch.smem_mode && seen.device && seen.device->cuda >= abi::kCudaWithSmemMode) {
    if (const auto mode = function_attribute(function, abi::kSmemMode); mode > 0U) launch.smem_mode = mode;
  }
  if (device_attribute(current_device(), abi::kCapabilityMajor) >= 9) add_cluster_attributes(seen, function);
  if (launch.argument_bytes) seen.resources.params = parameter_bytes(function);
  return ask_driver("cuFuncGetName", &name, function) && name != nullptr ? name : "";
}

}  // namespace launchcheck::guest
