#pragma once

// Whether a program's allocations fit into the GPU's memory.

#include "model/verdict.hpp"

namespace launchcheck {

/// One that the GPU had no room for.
struct RefusedAllocation {
  std::uint64_t bytes = 0;
  std::uint64_t bytes_in_use = 0;
};

/// The GPU of `target` has one size.
Verdict check_allocation(const Scenario& target, const RefusedAllocation& allocation);

/// The same once the run has ended, if the program got its memory after all.
Verdict as_recovered(Verdict refused);

}  // namespace launchcheck
