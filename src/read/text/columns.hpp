#pragma once

// From text to declared fields. Options, launch tables and baselines all go through these.

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "model/provenance.hpp"

namespace launchcheck {

/// One setting of a Scenario that the user can state.
struct Column {
  enum class Group { kWhere, kLaunch, kKernel };

  std::string_view name;  ///< as in a launch table; the option has `-` for `_`
  Group group;
  std::string_view value_name;  ///< empty for a switch
  std::string_view help;
  /// Throws Error for a bad value.
  std::function<void(Scenario&, std::string_view)> set;
  /// Empty if the scenario does not have this setting.
  std::function<std::string(const Scenario&)> get;
};

/// All but `gpu` and `kernel`, which may each name several.
std::span<const Column> columns();
const Column* find_column(std::string_view name);

/// The text of a saved row under a column's name; empty if it has none.
using SavedRow = std::function<std::string(std::string_view column)>;

// Each throws an Error that names the column.
Resources resources_in(const SavedRow& row);
Provenance provenance_in(const SavedRow& row);

}  // namespace launchcheck
