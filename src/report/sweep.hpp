#pragma once

#include "model/verdict.hpp"
#include "report/terminal.hpp"
#include "sweep/sweep.hpp"

namespace launchcheck {

/// Fills in a failure's diagnostic and fields.
void print_failure(const Verdict& verdict, Failure& failure);
void print_progress(Terminal& terminal, const Gpu& gpu, const Trial& trial);

void print_sweep(Terminal& terminal, const SweepReport& report);
void write_sweep_json(Output& output, const SweepReport& report);

}  // namespace launchcheck
