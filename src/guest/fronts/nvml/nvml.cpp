#include "guest/fronts/nvml/nvml.hpp"

#include <cstdio>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

/// nvmlReturn_t.
enum NvmlCode : int {
  kNvmlOk,
  kNvmlNotStarted,
  kNvmlBadArgument,
  kNvmlNotSupported,
  kNvmlNotFound = 6,
  kNvmlTooSmall,
  kNvmlNoDriver = 9
};

/// A GPU's number plus one.
using NvmlDevice = std::uintptr_t;

constinit int nvml_users = 0;

bool is_nvml_device(NvmlDevice handle) { return handle >= 1 && handle <= static_cast<NvmlDevice>(emulated().count); }

int number_of(NvmlDevice handle) { return static_cast<int>(handle - 1); }

template <typename Value>
int nvml_answer(Value* out, const std::type_identity_t<Value>& value, NvmlDevice handle = 1) {
  return is_nvml_device(handle) && !hand_back(out, value) ? kNvmlOk : kNvmlBadArgument;
}

int nvml_text(char* out, unsigned length, const std::string& text, NvmlDevice handle = 1) {
  if (out == nullptr || !is_nvml_device(handle)) return kNvmlBadArgument;
  return static_cast<unsigned>(std::snprintf(out, length, "%s", text.c_str())) < length ? kNvmlOk : kNvmlTooSmall;
}

std::string uuid_text(int device) {
  std::string text = "GPU";
  const Uuid uuid = uuid_of(device);
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    char digits[4];
    std::snprintf(digits, sizeof digits, "-%02x", static_cast<unsigned char>(uuid[i]));
    text += digits + (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? 0 : 1);
  }
  return text;
}

int nvml_start() {
  nvml_users += emulated().count > 0 ? 1 : 0;
  return emulated().count > 0 ? kNvmlOk : kNvmlNoDriver;
}

int nvml_stop() {
  --nvml_users;
  return kNvmlOk;
}

int nvml_missing() { return kNvmlNotSupported; }
const char* nvml_error_text(int code) { return code == kNvmlOk ? "Success" : "Not Supported"; }
int nvml_driver(char* out, unsigned length) { return nvml_text(out, length, emulated().driver); }
int nvml_cuda(int* version) { return nvml_answer(version, emulated().cuda); }
int nvml_count(int* count) { return nvml_answer(count, emulated().count); }
int nvml_by_index(unsigned index, NvmlDevice* handle) { return nvml_answer(handle, index + 1, index + 1); }
int nvml_index(NvmlDevice handle, int* index) { return nvml_answer(index, number_of(handle), handle); }
int nvml_name(NvmlDevice handle, char* out, unsigned length) { return nvml_text(out, length, emulated().name, handle); }

int nvml_uuid(NvmlDevice handle, char* out, unsigned length) {
  return nvml_text(out, length, uuid_text(number_of(handle)), handle);
}

int nvml_by_uuid(const char* uuid, NvmlDevice* handle) {
  if (uuid == nullptr) return kNvmlBadArgument;
  for (int gpu = 0; gpu < emulated().count; ++gpu) {
    if (uuid_text(gpu) == uuid) return nvml_by_index(static_cast<unsigned>(gpu), handle);
  }
  return kNvmlNotFound;
}

int nvml_by_bus(const char* bus, NvmlDevice* handle) {
  int gpu = -1;
  if (handle == nullptr || find_by_pci_bus_id(gpu, bus)) return kNvmlBadArgument;
  return gpu >= 0 && gpu < emulated().count ? nvml_by_index(static_cast<unsigned>(gpu), handle) : kNvmlNotFound;
}

int nvml_capability(NvmlDevice handle, int* major, int* minor) {
  if (const int error = nvml_answer(major, emulated().sm / 10, handle)) return error;
  return nvml_answer(minor, emulated().sm % 10, handle);
}

/// Total, free and used.
int nvml_memory(NvmlDevice handle, std::array<std::uint64_t, 3>* memory) {
  if (!is_nvml_device(handle)) return kNvmlBadArgument;
  const std::size_t used = budget().held_on(number_of(handle));
  return nvml_answer(memory, {emulated().memory, emulated().memory - used, used});
}

/// A version, then total, reserved, free and used.
int nvml_memory_v2(NvmlDevice handle, std::array<std::uint64_t, 5>* memory) {
  std::array<std::uint64_t, 3> plain{};
  if (memory == nullptr || nvml_memory(handle, &plain) != kNvmlOk) return kNvmlBadArgument;
  return nvml_answer(memory, {memory->front(), plain[0], 0, plain[1], plain[2]});
}

int nvml_no_processes(NvmlDevice handle, unsigned* count, const void* processes) {
  return count != nullptr && *count > 0 && processes == nullptr ? kNvmlBadArgument : nvml_answer(count, 0, handle);
}

int nvml_idle(NvmlDevice handle, std::array<unsigned, 2>* percentages) { return nvml_answer(percentages, {}, handle); }

template <auto Function>
struct Started;
template <typename... Args, int (*Function)(Args...)>
struct Started<Function> {
  static int enter(Args... args) {
    const CallScope scope;
    return nvml_users > 0 ? Function(args...) : kNvmlNotStarted;
  }
};

template <auto Function>
void* at_any_time() {
  return reinterpret_cast<void*>(&Entry<Function>::bare);
}

template <auto Function>
void* once_started() {
  return reinterpret_cast<void*>(&Started<Function>::enter);
}

}  // namespace

void* nvml_function(std::string_view name) {
  const std::pair<std::string_view, void*> functions[] = {
      {"nvmlInit", at_any_time<nvml_start>()},
      {"nvmlInit_v2", at_any_time<nvml_start>()},
      {"nvmlInitWithFlags", at_any_time<nvml_start>()},
      {"nvmlShutdown", once_started<nvml_stop>()},
      {"nvmlErrorString", at_any_time<nvml_error_text>()},
      {"nvmlSystemGetDriverVersion", once_started<nvml_driver>()},
      {"nvmlSystemGetCudaDriverVersion", once_started<nvml_cuda>()},
      {"nvmlSystemGetCudaDriverVersion_v2", once_started<nvml_cuda>()},
      {"nvmlDeviceGetCount", once_started<nvml_count>()},
      {"nvmlDeviceGetCount_v2", once_started<nvml_count>()},
      {"nvmlDeviceGetHandleByIndex", once_started<nvml_by_index>()},
      {"nvmlDeviceGetHandleByIndex_v2", once_started<nvml_by_index>()},
      {"nvmlDeviceGetHandleByUUID", once_started<nvml_by_uuid>()},
      {"nvmlDeviceGetHandleByPciBusId", once_started<nvml_by_bus>()},
      {"nvmlDeviceGetHandleByPciBusId_v2", once_started<nvml_by_bus>()},
      {"nvmlDeviceGetIndex", once_started<nvml_index>()},
      {"nvmlDeviceGetMinorNumber", once_started<nvml_index>()},
      {"nvmlDeviceGetName", once_started<nvml_name>()},
      {"nvmlDeviceGetUUID", once_started<nvml_uuid>()},
      {"nvmlDeviceGetCudaComputeCapability", once_started<nvml_capability>()},
      {"nvmlDeviceGetMemoryInfo", once_started<nvml_memory>()},
      {"nvmlDeviceGetMemoryInfo_v2", once_started<nvml_memory_v2>()},
      {"nvmlDeviceGetComputeRunningProcesses", once_started<nvml_no_processes>()},
      {"nvmlDeviceGetComputeRunningProcesses_v2", once_started<nvml_no_processes>()},
      {"nvmlDeviceGetComputeRunningProcesses_v3", once_started<nvml_no_processes>()},
      {"nvmlDeviceGetUtilizationRates", once_started<nvml_idle>()},
  };
  const auto* found = std::ranges::find(functions, name, &std::pair<std::string_view, void*>::first);
  return found != std::end(functions) ? found->second : at_any_time<nvml_missing>();
}

}  // namespace launchcheck::dry
