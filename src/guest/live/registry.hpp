#pragma once

// The name and the file behind each handle that the runtime and the driver give out.

#include <string>
#include <string_view>

#include "guest/common/call_key.hpp"

namespace launchcheck::guest {

struct KernelOrigin {
  std::string symbol;
  std::string binary;  ///< empty for code that was compiled at run time, or copied about in memory

  void complete_from(const KernelOrigin& other) {
    if (symbol.empty()) symbol = other.symbol;
    if (binary.empty()) binary = other.binary;
  }
};

struct ModuleSource {
  const void* image = nullptr;
  std::string path;
  // For a rescue.
  std::optional<std::uint32_t> code;
  bool is_replaced = false;
  bool image_lasts = false;
};

void remember_host_function(const void* host_function, const char* symbol);
void remember_runtime_handle(const void* handle, const void* host_function);
void remember_module(const void* module, ModuleSource source);
void forget_module(const void* module);
void remember_driver_kernel(const void* handle, const void* module, const char* symbol);
void remember_driver_alias(const void* function, const void* kernel);

void remember_old_style_launch(const CallKey& key);

/// What cuLaunch would launch.
CallKey old_style_launch(const void* function);
/// True for an address in a file that has registered kernels, which is none of them.
bool is_unregistered(const void* function);
/// `function` is a host function or a runtime handle.
const void* host_function_of(const void* function);
KernelOrigin runtime_kernel(const void* function);
KernelOrigin driver_kernel(const void* handle);
/// The module or library that gave out the handle; null if that was not seen.
const void* module_of(const void* handle);
ModuleSource source_of(const void* module);
std::string binary_of_module(const void* module);

}  // namespace launchcheck::guest
