#pragma once

#include "judge/run_report.hpp"
#include "model/verdict.hpp"
#include "report/terminal.hpp"
#include "sweep/sweep.hpp"

namespace launchcheck {

/// Follows the failures that were printed as they happened.
void print_run_summary(Terminal& terminal, const RunReport& report);
/// `verdicts` are the report's, or some of them.
void write_run_json(Output& output, const RunReport& report, const std::vector<Verdict>& verdicts);

/// Fills in a failure's diagnostic and fields.
void print_failure(const Verdict& verdict, Failure& failure);
void print_progress(Terminal& terminal, const Gpu& gpu, const Trial& trial);

void print_sweep(Terminal& terminal, const SweepReport& report);
void write_sweep_json(Output& output, const SweepReport& report);

}  // namespace launchcheck
