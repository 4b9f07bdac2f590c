#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hardware/capability.hpp"

namespace launchcheck {

struct SourceLocation {
  std::string file;
  int line = 0;
  std::string function;
  int column = 0;  ///< 0 if unknown

  friend bool operator==(const SourceLocation&, const SourceLocation&) = default;
  friend auto operator<=>(const SourceLocation&, const SourceLocation&) = default;
};

/// What watching a program adds to a verdict.
struct CallRecord {
  std::int64_t count = 1;
  std::optional<SourceLocation> location;
  std::optional<SourceLocation> python_location;
  std::string source_line;  ///< the text at `location`
  std::string binary;
  bool observed = false;  ///< a real GPU gave this outcome
  std::optional<bool> model_agrees;
  std::string remark;                     ///< what the findings do not explain
  std::optional<Capability> recorded_on;  ///< set if it comes from a recorded table
  std::string operation;                  ///< the framework's, as "aten::add" or "AddBackward0"
  /// A backward pass has no Python line of its own, so `python_location` is that of one of these calls.
  enum class PythonCall : char { kNone, kForward, kBackward } python_call = PythonCall::kNone;
  std::vector<SourceLocation> forward_calls;  ///< where there are several that it may belong to
};

}  // namespace launchcheck
