#pragma once

// The front of NVML, as far as frameworks use it to count GPUs and their memory. Unlike CUDA, it works in a forked
// child, and ignores CUDA_VISIBLE_DEVICES.

#include <string_view>

namespace launchcheck::dry {

/// One that is not emulated answers "not supported", which NVML's callers expect of many functions.
void* nvml_function(std::string_view name);

}  // namespace launchcheck::dry
