#pragma once

// A launch table's headings as people write them: `block_size`, `gridDim.x`, `smem_dynamic_kb`.

#include <string>
#include <string_view>
#include <vector>

#include "read/text/launch_table.hpp"

namespace launchcheck {

bool is_known_column(std::string_view name);
bool is_meant_as_column(std::string_view name);

/// The columns that stand for one of ours under another name.
class ColumnMeanings {
 public:
  /// Throws Error for a heading that could mean two things, and for two that mean one.
  ColumnMeanings(const LaunchTable& table, int line);

  /// Adds our columns to the table, with a warning for each that says how it was read.
  void apply(LaunchTable& table) const;

 private:
  struct Meant {
    std::string_view column;
    std::size_t from;  ///< the table's column
    int axis;          ///< -1 for a whole value
    bool is_kilobytes;
  };

  std::vector<Meant> meant_;
};

}  // namespace launchcheck
