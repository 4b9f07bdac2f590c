// The runtime's calls as CUPTI reports them. CUPTI takes one subscriber, so this shuts out a profiler.

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "guest/common/channel.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/interpose.hpp"
#include "guest/live/observer.hpp"
#include "guest/live/registry.hpp"

namespace launchcheck::guest {
namespace {

constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";
constexpr int kRuntimeDomain = 2;
constexpr unsigned kMostCallbacks = 1024;

/// The start of CUpti_CallbackData. `parameters` holds the call's arguments as a struct.
struct CallbackData {
  int is_exit;
  const char* name;
  const void* parameters;
  const int* result;
  const char* symbol;
};

enum class Call : char {
  kNone,
  kLaunch,
  kChevrons,
  kCooperative,
  kLaunchEx,
  kAddNode,
  kSetNode,
  kSetExecNode,
  kSetAttribute,
  kLastError,
  kGetHandle
};

Call calls[kMostCallbacks];
bool cupti_requested = false;
bool cupti_started = false;
/// Until the program asks for a kernel's handle, one that is launched can only have come from nvcc's stub.
std::atomic<bool> program_has_handles = false;

Call call_named(std::string_view name) {
  static constexpr std::pair<std::string_view, Call> kCalls[] = {
      {"cudaLaunchKernel_", Call::kLaunch},
      {"__cudaLaunchKernel_", Call::kChevrons},
      {"cudaLaunchCooperativeKernel_", Call::kCooperative},
      {"cudaLaunchKernelExC_", Call::kLaunchEx},
      {"cudaGraphAddKernelNode_", Call::kAddNode},
      {"cudaGraphKernelNodeSetParams_", Call::kSetNode},
      {"cudaGraphExecKernelNodeSetParams_", Call::kSetExecNode},
      {"cudaFuncSetAttribute_", Call::kSetAttribute},
      {"cudaGetKernel_", Call::kGetHandle},
      {"cudaLibraryGetKernel_", Call::kGetHandle},
      {"cudaGetLastError_", Call::kLastError},
      {"cudaPeekAtLastError_", Call::kLastError}};
  for (const auto& [prefix, call] : kCalls) {
    if (name.starts_with(prefix)) return call;
  }
  return Call::kNone;
}

std::optional<CallKey> key_in(Call call, const void* parameters) {
  struct LaunchParameters {
    const void* function;
    abi::Extent grid, block;
    void** arguments;
    std::size_t smem;
  };
  struct AttributeParameters {
    const void* function;
    int attribute, value;
  };
  const auto* words = static_cast<const void* const*>(parameters);
  if (call == Call::kLaunch || call == Call::kChevrons || call == Call::kCooperative) {
    const auto& launch = *static_cast<const LaunchParameters*>(parameters);
    return abi::KernelLaunch{.function = launch.function,
                             .dynamic_smem = launch.smem,
                             .grid = launch.grid,
                             .block = launch.block,
                             .cooperative = call == Call::kCooperative};
  }
  if (call == Call::kSetAttribute) {
    const auto& setting = *static_cast<const AttributeParameters*>(parameters);
    return opt_in_key(setting.function, setting.attribute, setting.value);
  }
  const void* subject = words[call == Call::kAddNode       ? 4
                              : call == Call::kSetExecNode ? 2
                              : call == Call::kSetNode     ? 1
                                                           : 0];
  if (subject == nullptr) return std::nullopt;
  if (call == Call::kLaunchEx) return abi::launch_from(*static_cast<const abi::RuntimeConfig*>(subject), words[1]);
  return abi::launch_from(*static_cast<const abi::KernelNode*>(subject));
}

/// Makes up for the registrations and stubs that a stripped runtime hides.
void identify(const void* function, const char* symbol) {
  if (!object_holding(function)) {
    if (!program_has_handles) mark_chevron_launch();
  } else if (object_holding(symbol)) {
    remember_host_function(function, symbol);
  }
}

void on_runtime_call(void* /*user_data*/, int /*domain*/, unsigned id, const CallbackData* data) {
  const Call call = calls[id];
  if (call == Call::kLastError) {
    if (data->is_exit != 0 && *data->result != 0) error_was_fetched();
    return;
  }
  if (call == Call::kGetHandle) {
    program_has_handles = true;
    return;
  }
  const auto key = key_in(call, data->parameters);
  if (!key) return;
  if (data->is_exit == 0) {
    if (call == Call::kChevrons) expect_chevron_launch();
    return enter_runtime(key->function);
  }
  if (*data->result != 0 && call == Call::kLaunch) isolated([&] { identify(key->function, data->symbol); });
  mark_seen_from_within();
  if (leave_runtime(*data->result)) runtime_answered(*key, *data->result);
}

bool subscribe() {
  void* library = dlopen(std::getenv(protocol::kCuptiVariable), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return false;
  const auto start =
      reinterpret_cast<int (*)(void**, decltype(&on_runtime_call), void*)>(real_dlsym(library, "cuptiSubscribe"));
  const auto name_of =
      reinterpret_cast<int (*)(int, unsigned, const char**)>(real_dlsym(library, "cuptiGetCallbackName"));
  const auto enable =
      reinterpret_cast<int (*)(unsigned, void*, int, unsigned)>(real_dlsym(library, "cuptiEnableCallback"));
  void* subscriber = nullptr;
  if (!start || !name_of || !enable || start(&subscriber, on_runtime_call, nullptr) != 0) return false;
  const char* name = nullptr;
  for (unsigned id = 1; id < kMostCallbacks && name_of(kRuntimeDomain, id, &name) == 0; ++id) {
    calls[id] = call_named(name != nullptr ? name : "");
    if (calls[id] != Call::kNone && enable(1, subscriber, kRuntimeDomain, id) != 0) return false;
  }
  return true;
}

}  // namespace

bool request_cupti() {
  if (cupti_requested) return true;
  const std::string self = object_holding(&cupti_requested).value().path();
  const char* other_tool = std::getenv(kInjectionVariable);
  if (std::getenv(protocol::kCuptiVariable) == nullptr) {
    add_caveat("CUPTI was not found; set CUDA_HOME, or `pip install nvidia-cuda-cupti`");
  } else if (other_tool != nullptr && other_tool != self) {
    add_caveat("CUPTI is not used, because CUDA_INJECTION64_PATH names another tool");
  } else {
    cupti_requested = setenv(kInjectionVariable, self.c_str(), 0) == 0;
  }
  return cupti_requested;
}

/// The driver calls this in the library that CUDA_INJECTION64_PATH names.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  isolated([] {
    if (!cupti_requested || std::exchange(cupti_started, true) || std::getenv(protocol::kCuptiVariable) == nullptr ||
        subscribe())
      return;
    add_caveat(
        "CUPTI did not start, so launches that a static runtime refuses itself, and unchecked errors, are missed");
  });
  return 1;
}

}  // namespace launchcheck::guest
