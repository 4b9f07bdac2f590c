#pragma once

// Calls of the driver that pass none of our hooks. None loads the driver.

#include <optional>

#include "guest/abi/launch.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {

void* driver_symbol(const char* name);

template <typename... Args>
int call_driver(const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(driver_symbol(name));
  return function != nullptr ? function(args...) : kNotSupported;
}

template <typename... Args>
bool ask_driver(const char* name, Args... args) {
  return call_driver(name, args...) == kSuccess;
}

/// Empty also for the -1 that stands for "not set".
std::optional<unsigned> function_attribute(const void* function, abi::FunctionAttribute which);

/// The CUfunction that a CUfunction or a CUkernel is in the current context; null if there is none.
const void* function_behind(const void* handle);

}  // namespace launchcheck::guest
