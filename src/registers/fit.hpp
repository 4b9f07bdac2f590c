#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/triage.hpp"
#include "registers/source_patch.hpp"
#include "toolkit/nvcc.hpp"

namespace launchcheck {

/// What one option makes of one kernel on one GPU.
struct FitOutcome {
  Verdict verdict;
  Change change;
};

struct FitOption {
  enum class Kind : char { kUnchanged, kAttribute, kFlag, kBlock };

  Kind kind = Kind::kUnchanged;
  std::string label;
  std::string instruction;
  std::vector<FitOutcome> outcomes;  ///< one for each launch asked about
  std::optional<SourcePatch> patch;

  bool launches() const;
  /// Over all outcomes.
  std::int64_t spill_bytes() const;
};

struct Fit {
  std::vector<Verdict> before;
  std::vector<FitOption> options;  ///< best first
  std::string reason;              ///< why the first is recommended; empty if none launches
  std::vector<std::string> notes;
  Standing standing = Standing::kFails;  ///< with the first option

  bool launches() const { return !options.empty() && options.front().launches(); }
  /// The best option that launches and has a patch; null if there is none.
  const FitOption* patched() const;
  /// The new build to offer beside the best option: the one with a patch, if any. Null if it is the best itself.
  const FitOption* runner_up() const;
};

/// Compiles and judges the ways to make the request's block launch. Each option is one change for all the kernels and
/// GPUs asked about. `source` is set if the input is a source file.
Fit find_fit(const Request& request, const std::optional<SourceBuild>& source, Warnings& warnings);

/// Launch bounds and register caps, each compiled. What cannot be compiled leaves a note that says why.
void add_compiled_options(Fit& fit, const std::vector<Input>& inputs, const std::optional<SourceBuild>& source);
/// Smaller blocks for the code as it is, the safest first.
void add_block_options(Fit& fit);

}  // namespace launchcheck
