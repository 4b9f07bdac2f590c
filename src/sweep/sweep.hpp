#pragma once

#include <functional>

#include "hardware/gpu.hpp"
#include "sweep/search.hpp"

namespace launchcheck {

struct SweepPlan {
  std::vector<std::string> command;  ///< with {} for the size
  Sizes sizes;
  std::vector<GpuHandle> gpus;
  std::optional<double> timeout_seconds;    ///< of each trial
  std::optional<std::int64_t> host_memory;  ///< of all that run at once
  std::vector<std::string> worker;          ///< the command that starts one
};

struct GpuSweep {
  GpuHandle gpu;
  std::vector<Trial> trials;

  /// The end of the first range that passes.
  std::optional<std::int64_t> largest(const Sizes& sizes) const;
  /// Where the user named no end, one size that passes is an answer. Else all must.
  Outcome outcome(const Sizes& sizes) const;
};

struct SweepReport {
  Sizes sizes;
  std::vector<GpuSweep> gpus;
  int interruption = 0;  ///< the signal by which the user ended it
  std::vector<std::string> warnings;
};

/// Runs trials until the search is over or the user interrupts it. Throws if the program cannot be run dry.
SweepReport sweep(const SweepPlan& plan, const std::function<void(const Gpu&, const Trial&)>& on_trial);

}  // namespace launchcheck
