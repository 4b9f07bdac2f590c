#include "watch/run_report.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/format.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

constexpr int kSignalStatus = 128;

/// The signal that cut a run short, where the program's own status is set aside; else 0.
int signal_that_counts(RunResult& run, const RunStandard& standard) {
  const int signal = run.fatal_signal();
  if (signal == 0) return 0;
  // Kernels do not run, so a program that asserts on its results aborts although nothing is wrong.
  if (signal == SIGABRT && run.played && run.coverage.reaches(standard.min_coverage.value_or(100))) {
    run.warn("the program aborted, perhaps on rejecting its own results; any later launch was not checked");
    return 0;
  }
  run.warn(formatted("the program was ended by a signal ({}), so its later launches were not checked{}",
                     strsignal(signal),
                     signal == SIGABRT && run.played && run.launches > 0
                         ? "; if it asserts on its results, --min-coverage says how far it must get"
                         : ""));
  return signal;
}

std::string place_in_words(const SourceLocation& place) {
  if (place.line > 0) return formatted("{}:{}", place.file, place.line);
  return place.function.empty() ? "the program" : formatted("`{}` in {}", place.function, place.file);
}

std::string memory_in_words(std::int64_t bytes) {
  if (bytes < (1 << 30)) return formatted("{} MiB", (bytes + (1 << 20) - 1) >> 20);
  return formatted("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30));
}

void note_results_and_memory(RunResult& run) {
  if (run.first_read) {
    run.notes.push_back(
        formatted("{} is the first place that read a result; it got zeros, so later launches may differ",
                  place_in_words(*run.first_read)));
  }
  if (run.last_read && run.timed_out) {
    run.warn(formatted(
        "the last result was read at {}; a loop that waits there for one never ends, since kernels do not run",
        place_in_words(*run.last_read)));
  }
  const auto peak = run.peak_memory.value_or(0);
  const GpuSize& size = run.played->sizes.front();
  if (peak == 0) return;
  const std::string use = formatted("peak device memory is {} of {} on {}", memory_in_words(peak),
                                    memory_in_words(size.memory_bytes.value_or(0)), run.played->name);
  if (peak > surely_usable(size)) {
    run.warn(use +
             ", so it may run out: the driver, CUDA's context and the libraries' workspaces take their share too");
  } else {
    run.notes.push_back(use + ", without CUDA's context and the libraries' workspaces");
  }
}

}  // namespace

bool is_in_doubt(const Verdict& verdict) {
  const bool is_compiled_out = std::ranges::count(verdict.findings, Rule::kCompiledOut, &Finding::rule) > 0;
  return !verdict.fails() && (!verdict.launches || is_compiled_out);
}

int RunResult::fatal_signal() const {
  return exit_status > kSignalStatus && exit_status <= kSignalStatus + SIGRTMAX ? exit_status - kSignalStatus : 0;
}

std::vector<Verdict> RunResult::doubts() const {
  std::vector<Verdict> found;
  if (played) std::ranges::copy_if(verdicts, std::back_inserter(found), is_in_doubt);
  return found;
}

void RunResult::warn(const std::string& warning) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
}

void RunReport::conclude(const RunStandard& standard) {
  fails = std::ranges::any_of(elsewhere, &Verdict::fails);
  const auto is_hidden = [](const Verdict& verdict) { return verdict.damaged && !verdict.launches; };
  is_incomplete = std::ranges::any_of(elsewhere, is_hidden);
  int signal = 0;
  for (RunResult& run : runs) {
    fails |= run.failed_launches > 0 || !run.failures.empty();
    if (standard.min_coverage && !run.coverage.reaches(*standard.min_coverage)) {
      run.warn(formatted("{} of {} launched, which is below --min-coverage {}", run.coverage.launched(),
                         counted(run.coverage.kernels(), "kernel"), *standard.min_coverage));
      fails = true;
    }
    if (run.played && run.launches == 0 && run.libraries.empty()) {
      run.warn("the dry run saw no launch, and so checked nothing");
      run.is_incomplete |= standard.launches_only;
    }
    if (run.played) note_results_and_memory(run);
    if (standard.launches_only && signal == 0) signal = signal_that_counts(run, standard);
    if (run.interruption != 0 && (run.played || standard.launches_only)) {
      run.warn("the run was interrupted, so later launches were not checked");
      signal = run.interruption;
    }
    is_incomplete |= run.is_incomplete || std::ranges::any_of(run.verdicts, is_hidden);
  }
  if (exit_status() != 0 && !standard.launches_only) {
    passed_on_status = exit_status();
  } else if (signal != 0 && !fails) {
    passed_on_status = kSignalStatus + signal;
  }
}

std::vector<Verdict> RunReport::verdicts() const {
  std::vector<Verdict> all;
  for (const RunResult& run : runs) all.insert(all.end(), run.verdicts.begin(), run.verdicts.end());
  all.insert(all.end(), elsewhere.begin(), elsewhere.end());
  return all;
}

std::vector<std::string> RunReport::gathered(std::vector<std::string> RunResult::*texts) const {
  std::vector<std::string> all;
  for (const RunResult& run : runs) {
    std::ranges::copy_if(run.*texts, std::back_inserter(all),
                         [&](const std::string& text) { return std::ranges::count(all, text) == 0; });
  }
  return all;
}

Coverage RunReport::coverage() const {
  Coverage all;
  for (const RunResult& run : runs) all.add(run.coverage);
  return all;
}

int RunReport::exit_status() const {
  const auto failed = std::ranges::find_if(runs, [](const RunResult& run) { return run.exit_status != 0; });
  return failed != runs.end() ? failed->exit_status : 0;
}

}  // namespace launchcheck
