#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/fix.hpp"
#include "model/rule.hpp"
#include "model/scenario.hpp"

namespace launchcheck {

enum class Severity { kError, kWarning };

constexpr std::string_view name_of(Severity severity) { return severity == Severity::kError ? "error" : "warning"; }

/// The arithmetic of a finding in two numbers.
struct Gauge {
  std::int64_t needed = 0;
  std::int64_t limit = 0;
  std::string_view unit;
};

/// What the runtime and the driver API return. Empty where no call returns anything, as for a failed build.
struct ErrorCodes {
  std::optional<int> runtime;
  std::optional<int> driver;
};

struct Finding {
  Rule rule = Rule::kGridSize;
  Severity severity = Severity::kError;
  std::string message;
  std::vector<std::string> notes;
  std::optional<Gauge> gauge;
  std::vector<Fix> fixes;
  bool open = false;  ///< a warning that leaves the verdict unknown
};

struct Verdict {
  Scenario scenario;
  std::string symbol;  ///< empty for bare numbers
  std::string kernel;  ///< demangled
  /// Empty when the deciding code cannot be read; a warning then says why.
  std::optional<bool> launches;
  bool estimated = false;
  bool damaged = false;  ///< damage, or the want of a ptxas, hides the deciding code
  ErrorCodes errors;
  std::optional<ErrorCodes> rescued_from;  ///< what the launch would have given without `--rescue`
  std::optional<int> opt_in_error;         ///< what cudaFuncSetAttribute returns, if there is an opt-in

  std::optional<CodeTarget> image;  ///< the code that the GPU runs or compiles
  Resources resources;              ///< the numbers that were used
  std::optional<std::int64_t> max_block;
  std::optional<std::int64_t> max_regs;  ///< for this block
  std::optional<std::int64_t> blocks_per_sm;
  std::optional<double> occupancy;

  /// Errors in the driver's order, then warnings.
  std::vector<Finding> findings;
  /// For each rule that lacked a number, the values with which it holds.
  std::vector<std::string> thresholds;
  /// Those of the thresholds that a pass depends on, each to follow the word "fits".
  std::vector<std::string> conditions;

  std::optional<CallRecord> call;
  bool is_for_author = true;  ///< whoever asks compiles the kernel with nvcc

  bool fails() const { return launches == false; }
  /// The file of a Triton cache entry, which tells configurations of one kernel apart; else empty.
  std::string entry() const { return scenario.kernel && scenario.kernel->triton_launch ? scenario.kernel->file : ""; }
  /// The rule that gives the error; none for a failure that was seen and that no rule explains.
  std::optional<Rule> cause() const {
    if (findings.empty() || findings.front().severity != Severity::kError) return std::nullopt;
    return findings.front().rule;
  }
  std::string_view cause_name() const { return cause() ? name_of(*cause()) : "other"; }
};

}  // namespace launchcheck
