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

/// The same once the run has ended. Allocators free their caches and try again, so one refusal is no failure.
Verdict with_recovery(Verdict refused, bool recovered);

/// True if a program that holds this much might run out.
bool nears_memory_limit(const GpuSize& size, std::int64_t peak_bytes);

}  // namespace launchcheck
