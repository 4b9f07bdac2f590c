#pragma once

// Calls of the driver that pass none of our hooks. None loads the driver.

#include <optional>
#include <string>

#include "guest/abi/launch.hpp"
#include "guest/common/call_key.hpp"
#include "protocol/messages.hpp"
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

// Questions to the driver. None of them changes its state, and none loads or starts it.

const void* current_context();
bool is_capturing(void* stream);
/// Empty if CUDA has not started.
std::optional<protocol::RealDevice> current_real_device();
bool gpus_are_alike();
int gpu_count();
/// Adds what the context leaves to a launch on `stream` that ended with `error`.
void add_context(Launch& launch, void* stream, int error);
/// A graph's kernel node, with the attributes of the node `source`.
std::optional<CallKey> kernel_node(void* node, void* source);
/// Adds the numbers of a CUfunction or CUkernel. Returns its name, if the driver is new enough to tell.
std::string add_function(protocol::Observation& seen, const void* function);

}  // namespace launchcheck::guest
