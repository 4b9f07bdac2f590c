#include "check/occupancy_study.hpp"

#include <algorithm>

namespace launchcheck {
namespace {

struct Sweep {
  std::string_view quantity;
  std::int64_t BlockDemand::*member;
  std::int64_t first;
  std::int64_t last;
  std::int64_t step;        ///< between the points of a chart
  std::int64_t cliff_step;  ///< between the values that can differ
};

CurvePoint point_at(const Situation& at, BlockDemand demand, std::int64_t BlockDemand::*member, std::int64_t value) {
  demand.*member = value;
  const auto& required = at.resources.required_block;
  if (demand.threads > at.resources.launch_bounds.value_or(demand.threads) ||
      (required && demand.threads != required->volume()))
    return {value};
  const Occupancy occupancy = occupancy_of(at.arch, demand);
  return {value, occupancy.blocks_per_sm, occupancy.fraction};
}

Curve curve_of(const Situation& at, const Sweep& sweep, bool for_chart) {
  const BlockDemand demand = at.demand();
  const auto point = [&](std::int64_t value) { return point_at(at, demand, sweep.member, value); };
  Curve curve{sweep.quantity, demand.*sweep.member};
  for (auto value = sweep.first; for_chart && value <= sweep.last; value += sweep.step)
    curve.points.push_back(point(value));

  const auto blocks = point(curve.current).blocks_per_sm;
  const auto unit = sweep.cliff_step;
  for (auto value = std::min(round_up(curve.current, unit) - unit, sweep.last);
       value >= sweep.first && !curve.cliff_below; value -= unit) {
    if (point(value).blocks_per_sm != blocks) curve.cliff_below = point(value);
  }
  for (auto value = round_up(curve.current, unit) + 1; value <= sweep.last && !curve.cliff_above; value += unit) {
    if (point(value).blocks_per_sm != blocks) curve.cliff_above = point(value);
  }
  if (sweep.member != &BlockDemand::threads || curve.current > sweep.last) return curve;
  // Launch bounds need not be a whole number of warps.
  for (auto* cliff : {&curve.cliff_below, &curve.cliff_above}) {
    const std::int64_t nearer = cliff == &curve.cliff_below ? 1 : -1;
    while (*cliff && point((*cliff)->value + nearer).blocks_per_sm != blocks) *cliff = point((*cliff)->value + nearer);
  }
  return curve;
}

void find_best_blocks(const Situation& at, OccupancyStudy& study) {
  for (auto threads = kWarpSize; threads < at.max_block() + kWarpSize; threads += kWarpSize) {
    const CurvePoint point = point_at(at, at.demand(), &BlockDemand::threads, std::min(threads, at.max_block()));
    if (point.occupancy > study.best_occupancy) study.best_blocks.clear();
    if (point.occupancy >= study.best_occupancy && point.occupancy > 0) study.best_blocks.push_back(point.value);
    study.best_occupancy = std::max(study.best_occupancy, point.occupancy);
  }
}

}  // namespace

OccupancyStudy study_occupancy(Scenario scenario, bool for_charts) {
  OccupancyStudy study;
  Launch& launch = scenario.launch;
  const Situation at(scenario);
  const bool known = check(scenario, Fixes::kWithout).max_block.has_value();
  if (known) find_best_blocks(at, study);
  if (!launch.block && known) {
    study.block_was_chosen = true;
    // The largest of the best, as cudaOccupancyMaxPotentialBlockSize chooses.
    launch.block =
        at.resources.required_block.value_or(Dim3{study.best_blocks.empty() ? kWarpSize : study.best_blocks.back()});
  }
  study.verdict = check(scenario);
  if (study.verdict.blocks_per_sm && launch.block)
    study.warps_per_sm = *study.verdict.blocks_per_sm * warps_in(*at.threads());
  if (!known || !at.block_is_valid()) return study;

  const Occupancy occupancy = occupancy_of(at.arch, at.demand());
  for (const ResourceLimit& limit : occupancy.limits) {
    if (limit.blocks != kNoLimit) study.limits.push_back(limit);
    if (limit.blocks == occupancy.blocks_per_sm) study.limited_by.push_back(limit.resource);
  }
  const Architecture& arch = at.arch;
  constexpr std::int64_t kChartPoints = 64;
  const auto smem_step = round_up(divide_up(arch.smem_per_block_optin, kChartPoints), arch.smem_alloc_unit);
  const auto regs_step = divide_up(arch.regs_per_thread, kChartPoints);
  for (const Sweep& sweep :
       {Sweep{"block", &BlockDemand::threads, kWarpSize, arch.max_threads_per_block, kWarpSize, kWarpSize},
        Sweep{"regs", &BlockDemand::regs, regs_step, arch.regs_per_thread, regs_step, 1},
        Sweep{"smem", &BlockDemand::smem, 0, arch.smem_per_block_optin, smem_step, arch.smem_alloc_unit}}) {
    study.curves.push_back(curve_of(at, sweep, for_charts));
  }
  return study;
}

}  // namespace launchcheck
