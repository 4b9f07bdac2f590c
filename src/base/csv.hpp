#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

struct CsvRecord {
  int line = 0;
  std::vector<std::string> cells;
};

/// Splits RFC 4180 text into records, leaving out those whose cells are all blank. Throws on an unclosed quote.
std::vector<CsvRecord> parse_csv(std::string_view text, char separator = ',');

/// One line of CSV. A cell that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_line(const std::vector<std::string>& cells);
/// Adds one cell, written as csv_line() would, and no separator.
void append_csv_cell(std::string& line, std::string_view cell);
/// Undoes the apostrophe that csv_line() adds.
std::string_view without_formula_guard(std::string_view cell);

}  // namespace launchcheck
