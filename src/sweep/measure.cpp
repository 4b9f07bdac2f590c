#include "sweep/measure.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

std::string site_of(const Verdict& verdict) {
  const SourceLocation place = verdict.call->location.value_or(SourceLocation{});
  return formatted("{} {}:{}:{} {}", verdict.symbol, place.file, place.line, place.column,
                   place.line > 0 ? "" : place.function);
}

/// It was refused memory, and did not recover. That may be in doubt.
bool is_refusal(const Verdict& verdict) {
  return verdict.launches != true && std::ranges::count(verdict.findings, Rule::kDeviceMemory, &Finding::rule) > 0;
}

bool is_fragmented(const MemoryUse& use) {
  return use.pinned > use.total / 100 * 95 && use.pinned - use.needed > use.total / 100 * 5;
}

std::vector<Use> uses_of(const RunResult& run) {
  std::map<std::pair<std::string, Measure>, Use> most;
  for (const Verdict& verdict : run.verdicts) {
    const Launch& launch = verdict.scenario.launch;
    if (!launch.grid || !launch.block) continue;
    const std::string site = site_of(verdict);
    const auto add = [&](Measure measure, std::int64_t needed, std::int64_t limit) {
      const Use use{site, measure, needed, limit};
      if (limit <= 0) return;
      Use& known = most.try_emplace({site, measure}, use).first->second;
      if (use.share() > known.share()) known = use;
    };
    const Situation at(verdict.scenario);
    add(Measure::kGridX, launch.grid->x, grid_limit(at, 0));
    add(Measure::kGridY, launch.grid->y, grid_limit(at, 1));
    add(Measure::kGridZ, launch.grid->z, grid_limit(at, 2));
    add(Measure::kBlock, launch.block->volume(), at.max_block());
    add(Measure::kBlockZ, launch.block->z, at.arch.max_block[2]);
    // A program may raise its opt-in as the size grows, or may not, so both limits are followed.
    add(Measure::kSmem, launch.dynamic_smem, at.most_opt_in());
    if (!at.opt_in_refused()) add(Measure::kOptIn, launch.dynamic_smem, at.dynamic_smem_limit());
    if (launch.cooperative) add(Measure::kCooperative, at.grid_blocks(), safe_cooperative_grid(at).value_or(0));
  }
  std::vector<Use> uses;
  uses.reserve(most.size() + 2);
  for (auto& [key, use] : most) uses.push_back(std::move(use));
  // The peak would mislead, as it includes a cache that is given back when the memory is full.
  if (const auto& memory = run.memory; memory && memory->total > 0) {
    const bool is_capped = std::ranges::any_of(run.verdicts, is_refusal) && memory->pinned <= memory->total;
    uses.push_back({"", Measure::kDeviceMemory, memory->pinned, memory->total, is_capped});
    uses.push_back({"if the estimates are short", Measure::kDeviceMemory, memory->at_worst, memory->total, is_capped});
  }
  return uses;
}

/// Memory runs out at whichever line comes first, which is no other fault.
std::string key_of(const Verdict& verdict, std::optional<Rule> rule) {
  return formatted("{} {}", rule ? name_of(*rule) : "other", rule == Rule::kDeviceMemory ? "" : site_of(verdict));
}

/// Its first sentence, less the numbers, since a message that names the size is still the same message.
std::string gist_of(std::string text) {
  text.resize(std::min(text.find(". "), text.size()));
  std::erase_if(text, [](char sign) { return is_digit(sign) || contains(".,-", {&sign, 1}); });
  return text;
}

/// Another machine may have more, so this says nothing of the GPU.
bool says_host_memory_ran_out(std::string_view last_words) {
  const auto signs = {"bad_alloc", "'t allocate memory", "Cannot allocate memory", "Unable to allocate"};
  return last_words.starts_with("MemoryError") ||
         std::ranges::any_of(signs, [&](const char* sign) { return contains(last_words, sign); });
}

}  // namespace

Trial trial_of(RunResult run, const TrialEnding& ending, const DryRuns& runs) {
  run.timed_out = ending.cutoff == Cutoff::kTime;
  const Conclusion conclusion = conclusion_of(run, runs.standard);
  Trial trial{.outcome = conclusion.outcome,
              .reason = conclusion.reason,
              .uses = uses_of(run),
              .had_no_work = run.launches == 0 && run.exit_status == 0 && run.failures.empty() && !run.is_incomplete,
              .was_fragmented = run.memory && is_fragmented(*run.memory),
              .milliseconds = ending.milliseconds,
              .host_memory = ending.host_memory,
              .strain = ending.strain,
              .warnings = run.warnings};
  if (trial.outcome == Outcome::kPasses && ending.cutoff == Cutoff::kNone) return trial;

  for (const FailureGroup& group : run.failures) {
    const Verdict& verdict = run.verdicts[group.first];
    trial.causes.push_back(key_of(verdict, verdict.cause()));
    for (const Finding& finding : verdict.findings) {
      if (finding.severity == Severity::kError) trial.causes.push_back(key_of(verdict, finding.rule));
    }
    if (trial.failure) continue;
    const SourceLocation place = verdict.call->location.value_or(SourceLocation{});
    runs.print(verdict, trial.failure.emplace(Failure{verdict.cause(), place.file, place.line, place.function}));
    if (verdict.cause()) trial.reason = verdict.findings.front().message;
  }
  if (trial.failure) return trial;

  const bool was_refused_memory = run.exit_status != 0 && says_host_memory_ran_out(ending.last_words);
  if (ending.cutoff != Cutoff::kNone || was_refused_memory) {
    trial.outcome = Outcome::kUnknown;
    trial.cutoff = ending.cutoff != Cutoff::kNone ? ending.cutoff : Cutoff::kHostMemory;
    trial.reason =
        ending.cutoff != Cutoff::kNone ? ending.excess : "this machine's memory ran out: " + ending.last_words;
    if (run.timed_out && run.last_read) trial.reason += "; " + conclusion.ending;
    trial.causes = {"cut off"};
    return trial;
  }
  if (!conclusion.ending.empty()) trial.reason = conclusion.ending;
  if (run.exit_status != 0 && !ending.last_words.empty()) {
    const bool is_rejection = trial.outcome == Outcome::kFails && run.fatal_signal() == 0;
    trial.reason = is_rejection ? "the program stops: " + ending.last_words
                                : formatted("{}; its last message was: {}", trial.reason, ending.last_words);
  }
  const bool fits_in_doubt = run.exit_status == 0 && run.memory && run.memory->doubt > 0;
  if (fits_in_doubt || std::ranges::any_of(run.verdicts, is_refusal)) {
    trial.causes = {std::string(kMemoryInDoubt)};
    return trial;
  }
  trial.causes = {formatted("{} {}", run.exit_status, gist_of(trial.reason))};
  return trial;
}

}  // namespace launchcheck
