#pragma once

#include "report/terminal.hpp"
#include "watch/run_log.hpp"

namespace launchcheck {

struct RunReport {
  std::vector<RunResult> runs;     ///< one live run, or a dry one for each GPU
  std::vector<Verdict> elsewhere;  ///< a live run's launches on other GPUs

  std::vector<Verdict> verdicts() const;
};

/// Follows the failures that were printed as they happened.
void print_run_summary(Terminal& terminal, const RunReport& report);
void write_run_json(Output& output, const RunReport& report);

}  // namespace launchcheck
