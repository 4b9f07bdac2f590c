#pragma once

#include "report/terminal.hpp"
#include "watch/run_log.hpp"

namespace launchcheck {

/// Follows the failures that were printed as they happened. `elsewhere` has the same launches on other GPUs.
void print_run_summary(Terminal& terminal, const RunResult& result, const std::vector<Verdict>& elsewhere);
void write_run_json(Output& output, const RunResult& result, const std::vector<Verdict>& elsewhere);

}  // namespace launchcheck
