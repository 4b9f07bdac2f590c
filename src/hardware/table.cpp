#include "hardware/table.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/format.hpp"
#include "base/text.hpp"

namespace launchcheck {

TableRow::TableRow(const std::vector<std::string_view>& header, std::string_view line)
    : header_(header), cells_(table_cells(line)) {
  if (cells_.size() != header_.size()) throw std::logic_error(formatted("wrong number of cells in `{}`", line));
}

std::string_view TableRow::text(std::string_view column) const {
  return cells_.at(static_cast<std::size_t>(std::find(header_.begin(), header_.end(), column) - header_.begin()));
}

std::optional<std::int64_t> TableRow::optional_number(std::string_view column) const { return to_count(text(column)); }

std::vector<std::string_view> table_lines(std::string_view table) {
  auto lines = split(trim(table), '\n');
  for (auto& line : lines) line = trim(line);
  return lines;
}

std::vector<std::string_view> table_cells(std::string_view line) { return split(line, ','); }

}  // namespace launchcheck
