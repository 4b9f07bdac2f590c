#pragma once

// How an SM hands out registers and shared memory. Sources: docs/hardware.md.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "hardware/architecture.hpp"

namespace launchcheck {

/// The block count of a resource that a kernel does not use.
inline constexpr std::int64_t kNoLimit = INT32_MAX;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) {
  return value / unit + (value % unit != 0 ? 1 : 0);
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return divide_up(value, unit) * unit; }
constexpr std::int64_t warps_in(std::int64_t threads) { return divide_up(threads, kWarpSize); }

/// What a block is charged against the per-block register limit.
struct RegisterCharge {
  std::int64_t warps = 0;     ///< rounded up as the hardware does
  std::int64_t per_warp = 0;  ///< rounded up likewise
  std::int64_t total = 0;
};

constexpr std::int64_t register_unit(const Architecture& arch, std::int64_t regs) {
  // Fermi doubles its unit at 21, 22, 29, 30, 37, 38, 45 and 46 registers.
  const bool doubled =
      arch.capability.generation() == 2 && regs >= 21 && regs <= 46 && (regs % 8 == 5 || regs % 8 == 6);
  return arch.reg_alloc_unit * (doubled ? 2 : 1);
}

constexpr RegisterCharge register_charge(const Architecture& arch, std::int64_t regs, std::int64_t threads) {
  if (arch.regs_go_to_block) {
    const auto warps = round_up(warps_in(threads), arch.warp_round);
    return {warps, kWarpSize * regs, round_up(warps * kWarpSize * regs, arch.reg_alloc_unit)};
  }
  // 6.0 has two register pools, but refuses a block that would not fit the four of other Pascal parts.
  const auto pools = arch.capability.sm == 60 ? 4 : arch.sub_partitions;
  const auto warps = round_up(warps_in(threads), pools);
  const auto per_warp = round_up(kWarpSize * regs, register_unit(arch, regs));
  return {warps, per_warp, warps * per_warp};
}

constexpr bool registers_fit(const Architecture& arch, std::int64_t regs, std::int64_t threads) {
  return regs <= arch.regs_per_thread && register_charge(arch, regs, threads).total <= arch.regs_per_block;
}

/// `threads` is from 1 to the architecture's limit.
constexpr std::int64_t blocks_by_registers(const Architecture& arch, std::int64_t regs, std::int64_t threads) {
  if (regs == 0) return kNoLimit;
  if (!registers_fit(arch, regs, threads)) return 0;
  const auto charge = register_charge(arch, regs, threads);
  if (arch.regs_go_to_block) return arch.regs_per_sm / charge.total;
  return arch.regs_per_sm / arch.sub_partitions / charge.per_warp * arch.sub_partitions / warps_in(threads);
}

/// The most registers per thread with which a block of `threads` launches.
constexpr std::int64_t most_registers(const Architecture& arch, std::int64_t threads) {
  auto regs = std::min(arch.regs_per_thread, arch.regs_per_block / std::max<std::int64_t>(threads, 1));
  while (regs > 0 && !registers_fit(arch, regs, threads)) --regs;
  return regs;
}

/// The largest block that `regs` registers per thread allow.
constexpr std::int64_t most_threads(const Architecture& arch, std::int64_t regs) {
  auto threads = arch.max_threads_per_block;
  while (threads > 0 && !registers_fit(arch, regs, threads)) threads -= kWarpSize;
  return threads;
}

/// The smallest shared memory size that an SM can be set to and that holds `bytes`.
constexpr std::int64_t smem_config_holding(const Architecture& arch, std::int64_t bytes) {
  for (const auto config : arch.smem_configs) {
    if (config >= bytes) return config;
  }
  return arch.smem_per_sm;
}

/// `bytes` is static plus dynamic shared memory of one block.
constexpr std::int64_t blocks_by_smem(const Architecture& arch, std::int64_t bytes,
                                      std::optional<std::int64_t> carveout_percent) {
  if (bytes > arch.smem_per_block_optin) return 0;
  const auto per_block = round_up(bytes + arch.smem_reserved_per_block, arch.smem_alloc_unit);
  if (per_block == 0) return kNoLimit;
  if (!carveout_percent || arch.capability.generation() < 7) return arch.smem_per_sm / per_block;
  return smem_config_holding(arch, std::max(per_block, arch.smem_per_sm * *carveout_percent / 100)) / per_block;
}

}  // namespace launchcheck
