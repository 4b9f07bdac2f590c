#pragma once

// The code of a rescue, on its way to launchcheck and back.

#include "guest/live/registry.hpp"

namespace launchcheck::guest {

/// Asks what is to be loaded for the `image` or `path` of `source`, and completes that. Returns the code to load in its
/// place, which lasts; or null. A library is loaded for every GPU.
const void* code_to_load(ModuleSource& source, bool is_library);

/// Where the code of a CUfunction or CUkernel came from.
ModuleSource source_of_kernel(const void* handle, const void* function);

/// The number under which launchcheck knows that code, which is sent if need be.
std::optional<std::uint32_t> code_number(const void* handle, const void* function);

/// The copy's CUfunction in the current context, with the variables and attributes of `function`. Null if the driver
/// refuses any of that.
const void* load_copy(protocol::KernelCopy copy, const std::string& symbol, const void* function);

}  // namespace launchcheck::guest
