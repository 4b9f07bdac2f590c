#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/scenario.hpp"

namespace launchcheck {

/// One setting of a Scenario as text. Options, launch tables and fixes all go through these.
struct Column {
  enum class Group { kWhere, kLaunch, kKernel };

  std::string_view name;  ///< as in a launch table; the option has `-` for `_`
  Group group;
  std::string_view value_name;  ///< empty for a switch
  std::string_view help;
  /// Throws Error for a bad value.
  void (*set)(Scenario&, std::string_view);
  /// Empty if the scenario does not have this setting.
  std::string (*get)(const Scenario&);
};

/// All but `gpu` and `kernel`, which may each name several.
std::span<const Column> columns();
const Column* find_column(std::string_view name);

}  // namespace launchcheck
