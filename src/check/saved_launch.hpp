#pragma once

// A verdict as a row of a launch table, with all that is needed to reach it again without the input.

#include <memory>
#include <optional>

#include "model/cells.hpp"
#include "model/verdict.hpp"
#include "read/text/launch_table.hpp"

namespace launchcheck {

/// The settings that the user can state, then the kernel's other facts. Every verdict has the same columns.
Cells launch_cells(const Scenario& scenario, const Resources& resources);

std::string heading_line(const Cells& cells);
std::string value_line(const Cells& cells);

struct SavedKernel {
  std::shared_ptr<const Kernel> kernel;  ///< with numbers for one of its images
  Capability arch;                       ///< the GPU that the row was saved for
  /// The numbers can count as the user's own, and so be held to the compiler's limits. Not so if a driver gave them.
  bool may_be_edited = true;
};

/// Empty for a row that launchcheck did not write, or that holds no kernel.
std::optional<SavedKernel> saved_kernel_in(const LaunchTable& table, const CsvRecord& row);

}  // namespace launchcheck
