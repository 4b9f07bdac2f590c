#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/situation.hpp"
#include "model/tally.hpp"

namespace launchcheck {

/// The values of a launch that may depend on a program's input. The grid's axes come first.
inline constexpr std::string_view kInputNames[] = {"grid.x", "grid.y", "grid.z", "block", "dynamic_smem"};
inline constexpr std::size_t kBlockInput = 3;
inline constexpr std::size_t kSmemInput = 4;

/// For each of those that is not constant, the most that the compiler proved it can be.
using InputBounds = std::array<std::optional<std::int64_t>, std::size(kInputNames)>;
inline constexpr std::int64_t kUnbounded = INT64_MAX;

/// What the program asks before it makes a launch.
struct TestsBefore {
  bool device = false;
  bool sizes = false;   ///< the limits on grid and block
  bool opt_in = false;  ///< whether an opt-in was taken

  friend bool operator==(const TestsBefore&, const TestsBefore&) = default;
};

/// What is known of a launch in source, beside its constant values.
struct LaunchSite {
  SourceLocation location;
  std::string source_line;
  InputBounds bounds;
  TestsBefore tests;
  bool from_device = false;
  bool may_be_set_elsewhere = false;  ///< code that was not read may set the kernel's attributes
  bool has_unread_attributes = false;
  RuleSet accepted;  ///< by a comment
};

/// A value that depends on the input, and may go over its limit.
struct OpenValue {
  std::size_t input;  ///< an index of kInputNames
  std::int64_t limit;

  /// "65535 blocks in y".
  std::string limit_text() const;
};

/// None for a verdict that has no site.
std::vector<OpenValue> open_values(const Verdict& verdict);

/// The last step of check(): an error that the source leaves in doubt becomes a warning, and one that it accepts a
/// note.
void weigh_site(const Situation& at, Verdict& verdict);

}  // namespace launchcheck
