#include "judge/run_report.hpp"

#include <algorithm>
#include <csignal>

#include "advice/memory.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

std::int64_t longer_of_y_and_z(const Verdict& verdict) {
  const auto& grid = verdict.scenario.launch.grid;
  return grid && verdict.launches == true ? std::max(grid->y, grid->z) : 0;
}

void note_nearest_limit(RunResult& run) {
  const auto nearest = std::ranges::max_element(run.verdicts, {}, longer_of_y_and_z);
  if (nearest == run.verdicts.end() || !nears_grid_limit(*nearest)) return;
  const auto& place = nearest->call->location;
  const std::int64_t blocks = longer_of_y_and_z(*nearest);
  run.notes.push_back(formatted(
      "`{}`{} has {} blocks along {}, and the limit is {}; `launchcheck sweep` finds the size at which it would fail",
      function_name(nearest->kernel), place && place->line > 0 ? formatted(" at {}:{}", place->file, place->line) : "",
      blocks, blocks == nearest->scenario.launch.grid->y ? "y" : "z", run.emulated->arch.max_grid[1]));
}

}  // namespace

bool nears_grid_limit(const Verdict& verdict) {
  return 2 * longer_of_y_and_z(verdict) > verdict.scenario.gpu->arch.max_grid[1];
}

bool is_in_doubt(const Verdict& verdict) {
  const auto has = [&](Rule rule) { return std::ranges::count(verdict.findings, rule, &Finding::rule) > 0; };
  return !verdict.fails() && (!verdict.launches || has(Rule::kCompiledOut) || has(Rule::kDeviceLaunch));
}

int RunResult::fatal_signal() const {
  return exit_status > kSignalStatus && exit_status <= kSignalStatus + SIGRTMAX ? exit_status - kSignalStatus : 0;
}

std::vector<Verdict> RunResult::doubts() const {
  std::vector<Verdict> found;
  if (emulated) std::ranges::copy_if(verdicts, std::back_inserter(found), is_in_doubt);
  return found;
}

void RunResult::warn(const std::string& warning) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
}

void RunReport::conclude(const RunStandard& standard) {
  for (RunResult& run : runs) {
    if (run.memory) std::ranges::move(notes_on(*run.memory, *run.emulated), std::back_inserter(run.notes));
    if (run.emulated) note_nearest_limit(run);
    run.conclusion = conclusion_of(run, standard);
  }
}

Outcome RunReport::outcome() const {
  Outcome worst = std::ranges::any_of(elsewhere, &Verdict::fails) ? Outcome::kFails
                  : std::ranges::any_of(elsewhere, is_hidden)     ? Outcome::kUnknown
                                                                  : Outcome::kPasses;
  for (const RunResult& run : runs) worst = std::max(worst, run.conclusion.outcome);
  return worst;
}

std::optional<int> RunReport::passed_on_status() const {
  for (const RunResult& run : runs) {
    if (run.conclusion.passed_on_status) return run.conclusion.passed_on_status;
  }
  return std::nullopt;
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
