// Finds each CUDA runtime, the driver, NVML and NVIDIA's libraries as they load, and redirects them to their fronts.

#include "guest/dry/takeover.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "guest/common/channel.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/patcher.hpp"
#include "guest/fronts/driver/driver.hpp"
#include "guest/fronts/libraries/libraries.hpp"
#include "guest/fronts/nvml/nvml.hpp"
#include "guest/fronts/runtime/runtime.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck::dry {
namespace {

struct RuntimeFunction {
  std::string_view name;
  std::span<unsigned char> code;
};

int version_among(const std::vector<std::int64_t>& constants) {
  const auto found =
      std::ranges::find_if(constants, [](auto value) { return value >= 9000 && value < 30000 && value % 10 == 0; });
  return found != constants.end() ? static_cast<int>(*found) : 0;
}

/// The constant that cudaRuntimeGetVersion, or from CUDA 12 a short function that it calls, stores. It is too early to
/// call it: the runtime's constructors have not run.
int version_of(const RuntimeFunction& teller, const guest::ObjectFile& file) {
  constexpr std::size_t kShortFunction = 48;
  const auto found = guest::cpu::look_through(teller.code);
  int version = version_among(found.stored);
  for (const unsigned char* start : found.callees) {
    const guest::cpu::CodeView callee(start, kShortFunction);
    if (version == 0 && file.is_code(callee)) version = version_among(guest::cpu::look_through(callee).stored);
  }
  return version;
}

struct MissingNames {
  std::set<std::string> all;
};

void give_up(const guest::LoadedObject& object, const std::string& cause) {
  guest::send_notice(protocol::Notice::Kind::kLaunchesUnseen, object.file_name() + cause);
}

void take_over(const guest::LoadedObject& object, const guest::ObjectFile& file,
               const std::vector<RuntimeFunction>& functions) {
  const auto teller = std::ranges::find(functions, std::string_view("cudaRuntimeGetVersion"), &RuntimeFunction::name);
  if (teller == functions.end() || guest::Patcher::is_redirected(teller->code)) return;
  const int version = version_of(*teller, file);
  if (version < kCuda11 || version >= kCuda14)
    return give_up(object, " holds a CUDA runtime that a dry run does not know; it takes CUDA 11 to 13");
  const CallScope scope;
  note_runtime(version);

  // The runtime is one object file, so its code is contiguous. A `cudaBlur` outside it is the user's own.
  std::vector<const Emulated*> ours;
  unsigned char* first = teller->code.data();
  unsigned char* last = first;
  for (const auto& [name, code] : functions) {
    if (ours.emplace_back(find_runtime_function(name, version)) == nullptr) continue;
    first = std::min(first, code.data());
    last = std::max(last, code.data());
  }
  guest::Patcher patcher(object);
  if (file.is_code({first, last})) patcher.make_writable(first, last);
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const auto& [name, code] = functions[i];
    if (ours[i] != nullptr) {
      if (!patcher.redirect(code, ours[i]->function)) return give_up(object, " cannot be patched in memory");
    } else if (name.starts_with("cuda") &&
               (object.file_name().starts_with("libcudart") || (first < code.data() && code.data() < last))) {
      patcher.redirect(code, reinterpret_cast<void*>(&missing_runtime_function),
                       lasting_state<MissingNames>().all.emplace(name).first->c_str());
    }
  }
}

/// Redirects libcuda.so.1 and libnvidia-ml.so.1, ours or real ones. False for any other object.
bool take_over_driver(const guest::LoadedObject& object) {
  const bool is_nvml = object.file_name().starts_with("libnvidia-ml.so");
  if (!is_nvml && !object.file_name().starts_with("libcuda.so")) return false;
  const guest::ObjectFile file(object);
  const CallScope scope;
  note_runtime(0);
  guest::Patcher patcher(object);
  bool is_whole = true;
  const std::string_view prefix[] = {is_nvml ? "nvml" : "cu"};
  file.for_each_function(prefix, true, [&](std::string_view name, std::span<unsigned char> code) {
    if (is_nvml) {
      patcher.redirect(code, nvml_function(name));
    } else if (const Emulated* ours = find_driver_export(name)) {
      is_whole &= patcher.redirect(code, ours->function);
    } else {
      const auto entry = lasting_state<MissingExports>().insert_or_assign(std::string(name), code.data()).first;
      patcher.redirect(code, reinterpret_cast<void*>(&missing_driver_function), entry->first.c_str());
    }
  });
  if (!is_whole) give_up(object, " cannot be patched in memory");
  return true;
}

}  // namespace

void note_runtime(int version) {
  // Now, while the process is sure to have a free descriptor, so that a later loss can be counted.
  guest::joined_ledger();
  runtime_version = std::max(runtime_version, version);
  find_driver_function = driver_entry_point;
}

void note_stripped_runtime(const guest::LoadedObject& object) {
  const CallScope scope;
  lasting_state<StrippedRuntimes>().push_back(object);
}

}  // namespace launchcheck::dry

namespace launchcheck::guest {

void on_object_loaded(const LoadedObject& object) {
  const std::string name = object.file_name();
  dry::compute_if_pytorch(object);
  if (dry::take_over_driver(object)) return;
  const ObjectFile file(object);
  if (dry::take_over_python_bindings(object, file)) return;
  dry::take_over_libraries(object, file);
  // JAX and TensorFlow link stubs with the runtime's names, which open the shared one.
  if (is_nvidia_library(name) || file.has_symbol("_cudart_tramp_table")) return;
  std::vector<dry::RuntimeFunction> functions;
  if (name.starts_with("libcudart") || file.has_symbol("cudaRuntimeGetVersion")) {
    file.for_each_cuda_function([&](std::string_view symbol, std::span<unsigned char> code) {
      functions.push_back({symbol, code});
    });
  }
  if (!functions.empty()) return dry::take_over(object, file, functions);
  if (!file.has_kernels() || file.links_dynamically("__cudaRegisterFatBinary")) return;
  if (!object.name.empty()) return dry::note_stripped_runtime(object);
  // nvcc gives a fat binary to each program that it links, even to one with no kernels and no runtime of its own.
  if (!file.holds_runtime()) return;
  dry::give_up(object, std::string(dry::kStrippedRuntime));
  _exit(2);
}

}  // namespace launchcheck::guest
