// The runtime's error codes, and its last error.

#include "guest/fronts/runtime/runtime.hpp"

#include <dlfcn.h>

#include "guest/common/recorder.hpp"

namespace launchcheck::dry {
namespace {

constinit thread_local int last_error = 0;

int runtime_code(Fault fault) {
  // clang-format off
  switch (fault) {
    case kBadConfiguration: return 9;
    case kBadPitch: return 12;
    case kBadSymbol: return 13;
    case kBadTexture: return 18;
    case kBadTextureBinding: return 19;
    case kBadChannelFormat: return 20;
    case kBadCopyKind: return 21;
    case kBadFilter: return 26;
    case kBadNormalisation: return 27;
    case kOldDriver: return 35;
    case kBadSurface: return 37;
    case kNoConfiguration: return 52;
    case kNullKernel: return 98;
    case kNotAKernel: return runtime_version >= kCuda13 ? 400 : 98;  // CUDA 13 takes it for a handle
    default: return shared_code(fault);
  }
  // clang-format on
}

Status begin_runtime_call() {
  const Status error = check_usable();
  return error ? error : start_with_context();
}

template <bool Clears>
int get_last_error() {
  const ApiCall call(kRuntimeApi, true, false, false);
  const int error = Clears ? std::exchange(last_error, 0) : last_error;
  if (error == 0) return runtime_code(check_usable().fault);
  if (error == runtime_code(kNoMemory)) memory_error_was_fetched();
  guest::error_was_fetched();
  return error;
}

template <std::string protocol::ErrorText::*Text>
const char* error_text(int code) {
  const auto error = std::ranges::find(emulated().errors, code, &protocol::ErrorText::code);
  return error != emulated().errors.end() ? ((*error).*Text).c_str() : "unrecognized error code";
}

Status entry_point_by_version(const char* name, void** function, unsigned version, std::uint64_t flags, int* result) {
  without_lock([] { dlopen("libcuda.so.1", RTLD_LAZY); });  // for the names that are not emulated
  return give_entry_point(name, function, static_cast<int>(version), flags, result);
}

Status own_entry_point(const char* name, void** function, std::uint64_t flags, int* result) {
  return entry_point_by_version(name, function, static_cast<unsigned>(runtime_version), flags, result);
}

Status own_entry_point_11(const char* name, void** function, std::uint64_t flags) {
  return own_entry_point(name, function, flags, nullptr);
}

void add_runtime_calls(Table& table) {
  for (const auto add_area :
       {add_runtime_device_calls, add_runtime_kernel_calls, add_runtime_memory_calls, add_runtime_texture_calls})
    add_area(table);
  table.direct<"cudaGetLastError", get_last_error<true>>();
  table.direct<"cudaPeekAtLastError", get_last_error<false>>();
  table.bare<"cudaGetErrorString", error_text<&protocol::ErrorText::message>>();
  table.bare<"cudaGetErrorName", error_text<&protocol::ErrorText::name>>();
  table.runtime<"cudaGetDriverEntryPoint", own_entry_point_11, kEarly | before(kCuda12)>();
  table.runtime<"cudaGetDriverEntryPoint", own_entry_point, kEarly | since(kCuda12)>();
  table.runtime<"cudaGetDriverEntryPointByVersion", entry_point_by_version, kEarly>();
}

}  // namespace

constinit const Api kRuntimeApi{false, runtime_code, begin_runtime_call, [](int code) { last_error = code; }};

const Emulated* find_runtime_function(std::string_view name, int version) {
  static const Table& table = *new Table(kRuntimeApi, add_runtime_calls);
  return table.find(name, version);
}

int missing_runtime_function(const char* name) {
  ApiCall call(kRuntimeApi, true, false, false);
  call.status = not_emulated(name);
  return call.finish(name);
}

}  // namespace launchcheck::dry
