#pragma once

#include <vector>

#include "analysis/occupancy_study.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

/// A few studies in full, with charts; many as a table, lowest first.
void print_occupancy(Terminal& terminal, const std::vector<OccupancyStudy>& studies, bool everything);
/// Adds the field "results" to an open document.
void write_occupancy(JsonWriter& json, const std::vector<OccupancyStudy>& studies);
void write_occupancy_csv(Output& output, const std::vector<OccupancyStudy>& studies);

}  // namespace launchcheck
