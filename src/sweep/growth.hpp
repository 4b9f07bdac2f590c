#pragma once

#include <span>

#include "sweep/trial.hpp"

namespace launchcheck {

struct Forecast {
  std::int64_t size = 0;  ///< in steps
  Measure measure = Measure::kGridX;
};

/// The size at which the first use should exceed its limit, going by how each grows in the trials `below`, which are in
/// order of size. `above` is the next larger trial, or null. The answer lies outside their gap if they belie it.
std::optional<Forecast> first_excess(std::span<const Trial* const> below, const Trial* above, std::int64_t step);

}  // namespace launchcheck
