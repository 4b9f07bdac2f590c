#pragma once

#include <vector>

#include "registers/diff.hpp"
#include "registers/fit.hpp"
#include "registers/pressure_study.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

/// `patch_file` is where the patch was written; empty if it was not.
void print_fit(Terminal& terminal, const Fit& fit, const std::string& patch_file);
void write_fit_json(Output& output, const Fit& fit, const Warnings& warnings);

void print_diff(Terminal& terminal, const BuildDiff& diff, bool everything);
void write_diff_markdown(Output& output, const BuildDiff& diff, const Warnings& warnings, bool everything);
void write_diff_page(Output& output, const BuildDiff& diff, const Warnings& warnings);
void write_diff_json(Output& output, const BuildDiff& diff, const Warnings& warnings);

/// Of many inlined lines, shows only those that bear on the peak or spill, unless `all`.
void print_pressure(Terminal& terminal, const std::vector<PressureStudy>& studies, bool all);
void write_pressure_json(Output& output, const std::vector<PressureStudy>& studies, const Warnings& warnings);

}  // namespace launchcheck
