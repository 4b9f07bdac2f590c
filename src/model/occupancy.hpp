#pragma once

#include <array>
#include <string_view>

#include "model/allocation.hpp"

namespace launchcheck {

/// What one block takes from an SM.
struct BlockDemand {
  std::int64_t threads = 0;
  std::int64_t regs = 0;
  std::int64_t smem = 0;  ///< static plus dynamic
  std::int64_t barriers = 0;
  std::optional<std::int64_t> carveout;
};

struct ResourceLimit {
  std::string_view resource;
  std::int64_t blocks = 0;
};

struct Occupancy {
  std::array<ResourceLimit, 5> limits;
  std::int64_t blocks_per_sm = 0;
  std::int64_t warps_per_sm = 0;
  double fraction = 0;
};

/// Assumes that the kernel has opted in to the shared memory that it asks for.
constexpr Occupancy occupancy_of(const Architecture& arch, const BlockDemand& demand) {
  const bool valid = demand.threads >= 1 && demand.threads <= arch.max_threads_per_block;
  const bool barriers_count = arch.barriers_per_sm > 0 && demand.barriers > 0;
  Occupancy result{{{
      {"warps", valid ? arch.max_warps_per_sm / warps_in(demand.threads) : 0},
      {"registers", valid ? blocks_by_registers(arch, demand.regs, demand.threads) : kNoLimit},
      {"shared memory", blocks_by_smem(arch, demand.smem, demand.carveout)},
      {"barriers", barriers_count ? arch.barriers_per_sm / demand.barriers : kNoLimit},
      {"blocks", arch.max_blocks_per_sm},
  }}};
  result.blocks_per_sm = kNoLimit;
  for (const auto& limit : result.limits) result.blocks_per_sm = std::min(result.blocks_per_sm, limit.blocks);
  result.warps_per_sm = result.blocks_per_sm * warps_in(demand.threads);
  result.fraction = static_cast<double>(result.warps_per_sm) / static_cast<double>(arch.max_warps_per_sm);
  return result;
}

}  // namespace launchcheck
