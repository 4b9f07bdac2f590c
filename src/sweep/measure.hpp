#pragma once

#include "sweep/watchdog.hpp"
#include "sweep/worker.hpp"

namespace launchcheck {

/// A run's outcome, why it did not pass, and how much of each limit it used. The size is left for the caller.
Trial trial_of(RunResult run, const TrialEnding& ending, const DryRuns& runs);

}  // namespace launchcheck
