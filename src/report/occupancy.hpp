#pragma once

#include <vector>

#include "check/occupancy_study.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

inline constexpr std::size_t kMostCharted = 3;

/// A few studies in full, with charts; many as a table, lowest first.
void print_occupancy(Terminal& terminal, const std::vector<OccupancyStudy>& studies, bool everything);
void write_occupancy_json(Output& output, const std::vector<OccupancyStudy>& studies, const Warnings& warnings);
void write_occupancy_csv(Output& output, const std::vector<OccupancyStudy>& studies);

}  // namespace launchcheck
