#pragma once

#include "analysis/diff.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

inline const std::vector<std::string> kChangeHeadings{"kernel", "arch",   "registers",     "shared",
                                                      "stack",  "spills", "largest block", "occupancy"};

/// Under kChangeHeadings: "16 -> 18" where a figure changed.
Spans change_cells(const KernelChange& change);
std::string describe_line_change(const LineChange& line);
std::string diff_summary(const BuildDiff& diff);

void print_diff(Terminal& terminal, const BuildDiff& diff, bool everything);
void write_diff_markdown(Output& output, const BuildDiff& diff, bool everything);
void write_diff_json(Output& output, const BuildDiff& diff, const Warnings& warnings);

}  // namespace launchcheck
