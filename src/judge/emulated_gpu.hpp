#pragma once

#include "model/scenario.hpp"
#include "protocol/emulated_gpu.hpp"

namespace launchcheck {

/// A program asks for one SM count and one memory size. Of several the smallest is emulated, as the strictest, and a
/// note says so.
GpuHandle with_one_size(const Gpu& gpu, std::vector<std::string>& notes);

/// All that the GPU and driver of `target` say about themselves. The GPU has one size.
protocol::EmulatedGpu emulated_gpu(const Scenario& target, int count);

}  // namespace launchcheck
