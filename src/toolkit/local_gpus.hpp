#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hardware/gpu.hpp"

namespace launchcheck {

struct Machine {
  std::vector<GpuHandle> gpus;  ///< each distinct one once
  std::optional<Version> driver;
  std::vector<std::string> warnings;
};

/// Asks the CUDA driver, if this machine has one.
Machine this_machine();

/// A GPU as its driver describes it. Null if its capability is not in the table.
GpuHandle reported_gpu(std::string name, Capability capability, GpuSize size);

/// The version of the driver library at `path`, which supports CUDA `cuda` (13000 for 13.0).
std::optional<Version> driver_version(const std::string& path, int cuda);

}  // namespace launchcheck
