#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/csv.hpp"

namespace launchcheck {

/// A launch table as text. The cells' meaning is in read/text/columns.hpp.
struct LaunchTable {
  std::string file;
  std::vector<std::string> columns;  ///< lower case, with `_` between words
  std::vector<CsvRecord> rows;
  std::vector<std::string> warnings;

  bool has(std::string_view column) const;
  /// Empty if the table has no such column.
  std::string_view cell(const CsvRecord& row, std::string_view column) const;
};

/// Throws an Error that names the file, and the line where there is one.
LaunchTable read_launch_table(const std::string& file, std::string_view bytes);

}  // namespace launchcheck
