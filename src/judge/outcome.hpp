#pragma once

// Whether a run passes. The command, the Python API, pytest, CMake and the Action all take their answer from here.

#include <optional>
#include <string>
#include <string_view>

namespace launchcheck {

struct RunResult;

/// From best to worst.
enum class Outcome : char { kPasses, kUnknown, kFails };

constexpr std::string_view name_of(Outcome outcome) {
  return outcome == Outcome::kPasses ? "passes" : outcome == Outcome::kFails ? "fails" : "unknown";
}

/// What the user asks of a run.
struct RunStandard {
  bool launches_only = false;
  std::optional<double> min_coverage;
  bool names_gpus = false;
};

struct Conclusion {
  Outcome outcome = Outcome::kPasses;
  std::string reason;
  std::optional<int> passed_on_status;  ///< the program's, if that is to be launchcheck's
  std::string ending;                   ///< the last clause of `reason`, if that tells more than what was launched
};

Conclusion conclusion_of(const RunResult& run, const RunStandard& standard);

}  // namespace launchcheck
