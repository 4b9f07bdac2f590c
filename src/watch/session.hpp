#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "advice/askers.hpp"
#include "judge/run_report.hpp"

namespace launchcheck {

/// A dry run whose program forks one child after another. Each child is a part of the run, with a result of its own.
class RunParts {
 public:
  /// All that was seen since the last part. What a `child` did to the device is then forgotten, as its parent never
  /// saw it.
  virtual RunResult take(int exit_status, bool child) = 0;
  /// Differs once the program has changed a file outside the caches.
  virtual std::size_t state_of_files() = 0;

 protected:
  ~RunParts() = default;
};

struct Watch {
  std::vector<std::string> command;
  std::string method = "auto";
  bool aborts = false;
  bool keeps_going = false;
  bool rescues = false;
  std::optional<double> timeout_seconds;
  double compute_seconds = 20;        ///< the work that a dry run may spend on values, as on one core
  int devices = 1;                    ///< the GPUs that a dry run emulates
  std::vector<std::string> writable;  ///< where a dry run's program may change the real files
  /// These four are as in Reporting.
  bool locates_all = false;
  const Asker* asker = nullptr;
  std::function<void(const Verdict&)> on_trouble;
  std::function<std::string(const Verdict&)> describe;
  bool discards_files = false;  ///< all that a dry run's program wrote, outside the caches
  /// If set, runs on a thread of its own. It is told to stop when the program has ended.
  std::function<void(std::stop_token, RunParts&)> beside;
};

RunResult run_live(const Watch& watch);
/// Emulates each GPU in turn, until the user interrupts one. Throws if the program cannot be run that way.
std::vector<RunResult> run_dry(const Watch& watch, const std::vector<GpuHandle>& gpus, std::optional<Version> driver);

}  // namespace launchcheck
