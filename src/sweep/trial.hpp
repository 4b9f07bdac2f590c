#pragma once

// A trial is one dry run at one size. It is made in a worker's process, and this is what comes back.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/outcome.hpp"
#include "model/rule.hpp"
#include "protocol/wire.hpp"

namespace launchcheck {

/// What may grow with the size until it meets a limit of the GPU.
enum class Measure : char { kGridX, kGridY, kGridZ, kBlock, kBlockZ, kSmem, kOptIn, kCooperative, kDeviceMemory };

constexpr std::string_view name_of(Measure measure) {
  constexpr std::string_view kNames[] = {"grid.x",       "grid.y", "grid.z",           "block", "block.z",
                                         "dynamic_smem", "opt_in", "cooperative_grid", "memory"};
  return kNames[static_cast<int>(measure)];
}

/// The most that the launches of one kernel at one call site took of one limit.
struct Use {
  std::string site;  ///< for the device's memory, which count of it
  Measure measure = Measure::kGridX;
  std::int64_t needed = 0;
  std::int64_t limit = 0;
  bool is_capped = false;  ///< the memory ran out, so the program wanted more than this
  LAUNCHCHECK_MEMBERS(site, measure, needed, limit, is_capped)

  double share() const { return static_cast<double>(needed) / static_cast<double>(limit); }
};

/// A launch or allocation that failed.
struct Failure {
  std::optional<Rule> rule;
  std::string file;
  int line = 0;
  std::string function;
  /// A verdict points into its run's code, so it is printed where it was made: for people, and as fields for programs.
  std::string diagnostic;
  std::string fields;
  LAUNCHCHECK_MEMBERS(rule, file, line, function, diagnostic, fields)
};

/// Which of this machine's limits ended a trial.
enum class Cutoff : char { kNone, kTime, kHostMemory };

/// The cause of a trial that fits only if the estimates of its memory hold.
inline constexpr std::string_view kMemoryInDoubt = "memory in doubt";

struct Trial {
  std::int64_t size = 0;
  Outcome outcome = Outcome::kPasses;
  std::string reason;
  /// A key for each reason why it did not pass, the first reason first. Sizes that fail alike have a key in common.
  std::vector<std::string> causes;
  std::optional<Failure> failure;  ///< the first
  std::vector<Use> uses;
  bool had_no_work = false;  ///< it ended well, and launched nothing
  /// The GPU was nearly full, and much of it with gaps between tensors. Those differ from one size to the next.
  bool was_fragmented = false;
  Cutoff cutoff = Cutoff::kNone;
  std::int64_t milliseconds = 0;
  std::int64_t host_memory = 0;
  int strain = 0;  ///< the percentage that it took of its time or of its host memory, whichever is higher
  std::vector<std::string> warnings;
  std::string error;  ///< why the program cannot be run at all
  LAUNCHCHECK_MEMBERS(size, outcome, reason, causes, failure, uses, had_no_work, was_fragmented, cutoff, milliseconds,
                      host_memory, strain, warnings, error)
};

/// Unless the user allows more.
inline constexpr std::int64_t kLongestTrialMilliseconds = 600'000;

/// What a worker is asked to run.
struct TrialRequest {
  std::size_t gpu = 0;  ///< among the worker's
  std::vector<std::string> command;
  std::int64_t most_milliseconds = 0;
  std::int64_t most_host_memory = 0;
  LAUNCHCHECK_MEMBERS(gpu, command, most_milliseconds, most_host_memory)
};

}  // namespace launchcheck
