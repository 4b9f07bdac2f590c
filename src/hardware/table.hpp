#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/version.hpp"
#include "hardware/capability.hpp"

namespace launchcheck {

/// One row of a file in data/. Those files quote nothing, so a cell is a view into the program's own copy.
class TableRow {
 public:
  TableRow(const std::vector<std::string_view>& header, std::string_view line);

  std::string_view text(std::string_view column) const;
  std::optional<std::int64_t> optional_number(std::string_view column) const;
  /// 0 for an empty cell.
  int number(std::string_view column) const { return static_cast<int>(optional_number(column).value_or(0)); }
  std::optional<Version> version(std::string_view column) const { return Version::parse(text(column)); }
  Capability capability(std::string_view column) const { return Capability::parse(text(column)).value(); }

 private:
  const std::vector<std::string_view>& header_;
  std::vector<std::string_view> cells_;
};

std::vector<std::string_view> table_lines(std::string_view table);
std::vector<std::string_view> table_cells(std::string_view line);

template <typename Convert>
auto read_table(std::string_view table, Convert convert) {
  const auto lines = table_lines(table);
  const auto header = table_cells(lines.front());
  std::vector<decltype(convert(std::declval<TableRow>()))> rows;
  rows.reserve(lines.size());
  for (std::size_t i = 1; i < lines.size(); ++i) rows.push_back(convert(TableRow(header, lines[i])));
  return rows;
}

}  // namespace launchcheck
