#pragma once

#include "judge/run_report.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

/// Follows the failures that were printed as they happened.
void print_run_summary(Terminal& terminal, const RunReport& report);
/// `verdicts` are the report's, or some of them.
void write_run_json(Output& output, const RunReport& report, const std::vector<Verdict>& verdicts);

}  // namespace launchcheck
