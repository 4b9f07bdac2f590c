#pragma once

// Questions to the driver. None of them changes its state, and none loads or starts it.

#include <string>

#include "guest/common/call_key.hpp"
#include "protocol/messages.hpp"

namespace launchcheck::guest {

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
