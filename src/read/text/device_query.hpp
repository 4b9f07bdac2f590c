#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hardware/gpu.hpp"

namespace launchcheck {

/// The GPUs that deviceQuery's output describes; none if `text` holds no such output. `notes` gets which limits were
/// assumed. Throws Error if a device lacks its compute capability.
std::vector<GpuHandle> read_device_query(std::string_view text, std::vector<std::string>& notes);

}  // namespace launchcheck
