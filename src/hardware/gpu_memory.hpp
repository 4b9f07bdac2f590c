#pragma once

// What CUDA finds on a GPU, which is less than the size on its box: ECC and the driver take up to 9%.

#include "hardware/catalogue.hpp"
#include "hardware/gpu.hpp"

namespace launchcheck {

/// One whole GPU, or a slice of one. Sizes are in bytes.
struct GpuMemory {
  const GpuModel* product = nullptr;  ///< null for a bare capability
  std::int64_t sm_count = 0;
  std::int64_t total = 0;    ///< as cudaMemGetInfo gives it
  std::int64_t context = 0;  ///< of a process that has loaded PyTorch's kernels
  std::int64_t doubt = 0;    ///< how much less room than these two leave it may have
  std::int64_t spare = 0;    ///< how much more it may have, where `total` is only a safe bound
  bool is_assumed = false;   ///< the name left the SMs or the size open
};

GpuMemory memory_of(const GpuModel& product);
/// Where a name means several products, this is the one with the least memory.
GpuMemory memory_of(const Gpu& gpu);

/// Products of the same segment, with a known total, that have room for `bytes` beside their context. There is one for
/// each size, smallest first, and none is older than Turing.
std::vector<const GpuModel*> products_that_hold(std::int64_t bytes, std::string_view segment);

/// What a library keeps on a GPU for one handle: a row of data/footprints.csv.
struct LibraryFootprint {
  std::string_view part;
  std::int64_t bytes = 0;
  std::int64_t doubt = 0;
};
std::vector<LibraryFootprint> library_footprints(Capability capability);

}  // namespace launchcheck
