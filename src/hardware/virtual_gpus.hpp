#pragma once

// Names that stand for a product of the catalogue: a cloud's instance types, and vGPU profiles.

#include <cstdint>
#include <optional>
#include <string_view>

namespace launchcheck {

/// A row of data/cloud_instances.csv.
struct CloudInstance {
  std::string_view pattern;
  std::string_view gpu;  ///< empty if the name tells no NVIDIA GPU; `note` then says why
  bool shared = false;   ///< it gets a part of the GPU
  std::string_view note;
};

/// For "g5.xlarge", "a2-highgpu-1g" or "Standard_NC6s_v3"; null for what is not named like an instance.
const CloudInstance* find_cloud_instance(std::string_view typed);

/// The product under a vGPU: "A100 PCIe 80 GB" for "grid a100d-40c", and "nvidia a10" for "nvidia a10-4q".
/// Empty for a name with no profile. Takes lower case.
std::optional<std::string_view> vgpu_product(std::string_view name);

/// What the name of a MIG slice or a vGPU says of its size; 0 for what it leaves open.
struct GpuSlice {
  std::int64_t gigabytes = 0;
  std::int64_t compute_slices = 0;
  bool is_mig = false;
};

/// For "A100 MIG 3g.20gb", "A10-4Q" or "GRID A100-2-10C".
GpuSlice slice_named(std::string_view name);

}  // namespace launchcheck
