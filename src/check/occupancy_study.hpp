#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "check/request.hpp"

namespace launchcheck {

struct CurvePoint {
  std::int64_t value = 0;
  std::int64_t blocks_per_sm = 0;
  double occupancy = 0;
};

/// Occupancy as one quantity varies and the others stay.
struct Curve {
  std::string_view quantity;  ///< "block", "regs" or "smem"
  std::int64_t current = 0;
  std::vector<CurvePoint> points;  ///< evenly spaced; only for a chart
  /// The nearest values below and above at which an SM holds another number of blocks.
  std::optional<CurvePoint> cliff_below;
  std::optional<CurvePoint> cliff_above;
};

struct OccupancyStudy {
  Verdict verdict;  ///< for the given block, or for the best one if none is given
  bool block_was_chosen = false;
  std::optional<std::int64_t> warps_per_sm;
  std::vector<ResourceLimit> limits;
  std::vector<std::string_view> limited_by;
  std::vector<std::int64_t> best_blocks;
  double best_occupancy = 0;
  std::vector<Curve> curves;  ///< none where the kernel's numbers are unknown
};

OccupancyStudy study_occupancy(Scenario scenario, bool for_charts = false);

}  // namespace launchcheck
