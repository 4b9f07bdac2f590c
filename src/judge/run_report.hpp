#pragma once

#include <set>

#include "check/kernel_set.hpp"
#include "files/kept_back.hpp"
#include "judge/coverage.hpp"
#include "judge/outcome.hpp"
#include "model/memory_use.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

/// True for a launch that is unknown, or that fits and does no work.
bool is_in_doubt(const Verdict& verdict);

/// True for a launch that fits, and takes over half of a grid's y or z.
bool nears_grid_limit(const Verdict& verdict);

/// True for a launch that is unknown only through damage or the want of a tool.
inline bool is_hidden(const Verdict& verdict) { return verdict.damaged && !verdict.launches; }

/// A shell gives this plus the signal for a program that one has ended.
inline constexpr int kSignalStatus = 128;

/// The failures of one kernel at one line for one cause. They may differ in size.
struct FailureGroup {
  std::size_t first = 0;  ///< among the run's verdicts
  std::int64_t count = 0;
  Launch smallest;
  Launch largest;
  bool unchecked = false;
};

/// What one run of a program showed.
struct RunResult {
  std::vector<Verdict> verdicts;  ///< one for each distinct call, in the order first seen
  std::vector<FailureGroup> failures;
  std::int64_t launches = 0;
  std::int64_t distinct_launches = 0;
  std::int64_t failed_launches = 0;
  std::int64_t rescued_launches = 0;
  Coverage coverage;
  std::set<std::string> libraries;  ///< those of NVIDIA's whose kernels a dry run skipped
  int exit_status = 0;
  std::string error_tail;  ///< the end of its standard error, if that is not 0
  bool timed_out = false;
  int interruption = 0;  ///< the signal by which the user ended it
  GpuHandle emulated;    ///< in a dry run
  std::optional<std::int64_t> peak_memory;
  std::optional<MemoryUse> memory;
  /// Where a dry program first and last read zeros in place of a result.
  std::optional<SourceLocation> first_read, last_read;
  std::string obstacle;        ///< why some of the program's launches cannot be seen
  bool is_incomplete = false;  ///< a launch may have failed unseen, and a warning says why
  /// Something that a dry run could not do for the program, which may then have failed for that reason.
  std::string shortcoming;
  bool has_unclaimed_failure = false;         ///< one that no test has asked for
  std::optional<SourceLocation> first_guess;  ///< of a shape
  std::string doubtful_failure;               ///< why a failure was not counted as one
  KeptBack kept_back;
  Conclusion conclusion;  ///< once RunReport::conclude() has run
  Warnings warnings;
  std::vector<std::string> notes;  ///< what was assumed; no fault

  /// The one that ended the program, or 0. A script's status of 128 plus a signal counts, as that is how it passes on
  /// the death of its child.
  int fatal_signal() const;

  /// The launches of a dry run that are in doubt.
  std::vector<Verdict> doubts() const;

  void warn(const std::string& warning);
};

/// All that one `launchcheck run` found.
struct RunReport {
  std::vector<RunResult> runs;     ///< one live run, or a dry one for each GPU
  std::vector<Verdict> elsewhere;  ///< a live run's launches on other GPUs

  /// Decides each run's outcome.
  void conclude(const RunStandard& standard);
  /// The worst of the runs and of the launches elsewhere.
  Outcome outcome() const;
  /// A program's own status, if that is to be launchcheck's.
  std::optional<int> passed_on_status() const;

  std::vector<Verdict> verdicts() const;

  /// Those of all runs, each once.
  std::vector<std::string> gathered(std::vector<std::string> RunResult::*texts) const;
  Warnings warnings() const { return gathered(&RunResult::warnings); }

  /// A kernel counts as launched if it was in any run.
  Coverage coverage() const;

  /// The first that is not 0.
  int exit_status() const;
};

}  // namespace launchcheck
