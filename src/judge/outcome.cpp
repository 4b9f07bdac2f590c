#include "judge/outcome.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "advice/memory.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/run_report.hpp"

namespace launchcheck {
namespace {

using enum Outcome;

std::string place_in_words(const SourceLocation& place) {
  if (place.line > 0) return formatted("{}:{}", place.file, place.line);
  return place.function.empty() ? "an unknown place" : formatted("`{}` in {}", place.function, place.file);
}

std::string launches_in_words(const RunResult& run) {
  if (run.launches == 0 && !run.libraries.empty())
    return "no launch was made outside " + list_in_words({run.libraries.begin(), run.libraries.end()});
  if (run.launches == 0) return "no kernel launch was seen";
  const std::string rescued = run.rescued_launches > 0 ? formatted(", {} rescued", run.rescued_launches) : "";
  if (run.failed_launches > 0)
    return formatted("{} of {} failed{}{}", run.failed_launches, counted(run.launches, "launch"),
                     run.has_unclaimed_failure || run.exit_status != 0 ? "" : " on purpose", rescued);
  const auto unknowns = std::ranges::count_if(run.verdicts, [](const Verdict& verdict) { return !verdict.launches; });
  return formatted("{} ({} distinct{}){}, none failed", counted(run.launches, "launch"), run.distinct_launches,
                   unknowns > 0 ? formatted(", {} unknown", unknowns) : "", rescued);
}

std::string ending_in_words(const RunResult& run) {
  if (run.timed_out) return "the program was ended at the timeout";
  const int signal = run.fatal_signal();
  return formatted("the program ended with status {}{}", run.exit_status,
                   signal != 0 ? formatted(" ({})", strsignal(signal)) : "");
}

/// Kernels do not run, so a program that checks its results rejects them although nothing is wrong.
bool may_have_rejected_results(const RunResult& run) {
  return run.first_read && (run.fatal_signal() == 0 || run.fatal_signal() == SIGABRT);
}

bool is_forgiven(const RunResult& run, const RunStandard& standard) {
  if (!standard.launches_only || run.timed_out || run.interruption != 0) return false;
  if (!run.emulated) return run.fatal_signal() == 0;
  return may_have_rejected_results(run) &&
         (standard.min_coverage ? run.coverage.reaches(*standard.min_coverage) : run.coverage.own().reaches(100));
}

/// For a run that ended badly with no failing launch.
Conclusion blame_ending(const RunResult& run, const RunStandard& standard) {
  const std::string ending = ending_in_words(run);
  if (run.interruption != 0) return {kUnknown, "the run was interrupted, so later launches were not checked"};
  if (!run.emulated) return {run.timed_out ? kUnknown : kFails, ending};
  if (!run.shortcoming.empty()) return {kUnknown, formatted("{}, perhaps because {}", ending, run.shortcoming)};
  if (run.timed_out && run.last_read)
    return {kUnknown, formatted("{}, perhaps waiting at {} for a result that is never computed", ending,
                                place_in_words(*run.last_read))};
  // Only something outside the program sends SIGKILL, such as this machine's lack of memory.
  if (run.timed_out || run.fatal_signal() == SIGKILL)
    return {kUnknown, ending + ", so later launches were not checked"};
  if (!run.first_read) return {kFails, ending + " before it read any result, so it would on the GPU too"};
  const char* way_out = !may_have_rejected_results(run) ? ""
                        : standard.launches_only        ? " (--min-coverage says how far it must get first)"
                                                        : " (--launches-only can forgive that)";
  return {kUnknown, formatted("{}, perhaps on meeting values that were not computed{}", ending, way_out)};
}

/// Why a run in which nothing failed is still no pass; empty if it is one.
std::string doubt_about(const RunResult& run, const RunStandard& standard) {
  if (run.launches == 0 && run.libraries.empty()) {
    // A live program that was seen to launch nothing has no failing launch, but it says nothing of another GPU.
    if (run.emulated || !run.obstacle.empty()) return "nothing was checked";
    if (standard.names_gpus) return "nothing was checked (--dry runs a program without its GPU)";
  }
  if (!run.doubtful_failure.empty()) return run.doubtful_failure;
  if (run.memory && run.memory->doubt > 0)
    return formatted(
        "the job fits only if the estimates of its memory hold; it may need up to {} more than the GPU has",
        memory_in_words(run.memory->doubt));
  if (std::ranges::any_of(run.verdicts, is_hidden)) return "damage or a missing ptxas hides what decides a launch";
  return run.is_incomplete ? "a launch may have failed unseen" : "";
}

}  // namespace

Conclusion conclusion_of(const RunResult& run, const RunStandard& standard) {
  const bool ended_badly = run.exit_status != 0 || (run.interruption != 0 && (run.emulated || standard.launches_only));
  // A test may expect its launch to fail. It then claims the failure, and the suite's own status decides.
  const bool has_failure =
      run.has_unclaimed_failure || (ended_badly && (run.failed_launches > 0 || !run.failures.empty()));
  const bool is_excused = ended_badly && is_forgiven(run, standard);
  const bool lacks_coverage = standard.min_coverage && !run.coverage.reaches(*standard.min_coverage);

  std::vector<std::string> facts{launches_in_words(run)};
  if (run.failed_launches == 0 && !run.failures.empty()) facts.insert(facts.begin(), "out of device memory");
  if (const Coverage counts = standard.min_coverage ? run.coverage : run.coverage.own();
      lacks_coverage || (run.emulated && counts.kernels() > 0)) {
    facts.push_back(formatted("{} of {} launched", counts.launched(), counted(counts.kernels(), "kernel")));
    if (lacks_coverage) facts.back() += formatted(", which is below --min-coverage {}", *standard.min_coverage);
  }
  if (run.first_read)
    facts.push_back("values that were not computed were first read at " + place_in_words(*run.first_read));
  if (run.first_guess) facts.push_back("the largest possible shape was taken at " + place_in_words(*run.first_guess));

  Conclusion conclusion;
  if (has_failure || lacks_coverage) {
    conclusion = {kFails, run.exit_status != 0 ? ending_in_words(run) : ""};
  } else if (ended_badly && !is_excused) {
    conclusion = blame_ending(run, standard);
  } else if (const std::string doubt = doubt_about(run, standard); !doubt.empty()) {
    conclusion = {kUnknown, doubt};
  } else if (is_excused) {
    conclusion.reason = ending_in_words(run) + ", which --launches-only forgives";
  }
  conclusion.ending = conclusion.reason;
  if (!conclusion.reason.empty()) facts.push_back(conclusion.reason);
  conclusion.reason = join(facts, "; ");

  const bool status_is_ours = standard.launches_only && (has_failure || lacks_coverage || is_excused || run.timed_out);
  if (ended_badly && !status_is_ours && (run.exit_status != 0 || !has_failure))
    conclusion.passed_on_status = run.exit_status != 0 ? run.exit_status : kSignalStatus + run.interruption;
  return conclusion;
}

}  // namespace launchcheck
