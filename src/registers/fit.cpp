#include "registers/fit.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "registers/fit_compiler.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostLaunchesToFit = 32;

FitOption unchanged_option(const std::vector<Verdict>& launches) {
  FitOption option{.label = "as it is", .instruction = "change nothing"};
  for (const Verdict& launch : launches) option.outcomes.push_back({launch});
  return option;
}

/// A new build that adds no spills comes first, then a smaller block, then the builds that spill least.
/// Bounds that are there say what block the kernel was written for, so raising them has a price too.
void rank_options(Fit& fit, std::int64_t spilled_before) {
  const bool bounded = std::ranges::any_of(fit.before, exceeds_own_bounds);
  std::ranges::stable_sort(fit.options, {}, [&](const FitOption& option) {
    if (option.kind == FitOption::Kind::kBlock) return std::tuple(!option.launches(), 1, std::int64_t{0}, 0.0);
    double occupancy = 0;
    for (const FitOutcome& outcome : option.outcomes) occupancy += outcome.verdict.occupancy.value_or(0);
    const bool has_a_price = bounded || option.spill_bytes() > spilled_before;
    return std::tuple(!option.launches(), has_a_price ? 2 : 0, option.spill_bytes(), -occupancy);
  });
}

const FitOption* best_new_build(const Fit& fit) {
  const auto found = std::ranges::find_if(
      fit.options, [](const FitOption& option) { return option.kind != FitOption::Kind::kBlock && option.launches(); });
  return found == fit.options.end() ? nullptr : &*found;
}

std::string reason_for_first(const Fit& fit, std::int64_t spilled_before) {
  const FitOption& best = fit.options.front();
  if (best.kind != FitOption::Kind::kBlock) {
    if (best.spill_bytes() > spilled_before) return "of the options that launch, it spills least";
    return formatted("it keeps the block, and spills {}", best.spill_bytes() == 0 ? "nothing" : "no more than before");
  }
  if (std::ranges::any_of(fit.before, exceeds_own_bounds))
    return "the kernel's own bounds say that it was written for a smaller block";
  const FitOption* compiled = best_new_build(fit);
  if (compiled == nullptr) return "it launches with the code as it is";
  return formatted("it adds no spills, and keeping the block spills at least {} bytes", compiled->spill_bytes());
}

}  // namespace

bool FitOption::launches() const {
  return std::ranges::all_of(outcomes, [](const FitOutcome& outcome) { return outcome.verdict.launches == true; });
}

std::int64_t FitOption::spill_bytes() const {
  std::int64_t bytes = 0;
  for (const FitOutcome& outcome : outcomes) bytes += outcome.verdict.resources.spill_bytes.value_or(0);
  return bytes;
}

const FitOption* Fit::patched() const {
  const auto found = std::ranges::find_if(options, [](const FitOption& one) { return one.patch && one.launches(); });
  return found == options.end() ? nullptr : &*found;
}

const FitOption* Fit::runner_up() const {
  const FitOption* compiled = patched() != nullptr ? patched() : best_new_build(*this);
  return compiled == options.data() ? nullptr : compiled;
}

Fit find_fit(const Request& request, const std::optional<SourceBuild>& source, Warnings& warnings) {
  const auto scenarios = scenarios_of(request, warnings).all();
  if (scenarios.empty()) fail("the input has no kernel for this GPU");
  if (scenarios.size() > kMostLaunchesToFit) {
    fail("{} pairs of kernel and GPU are too many to compile; choose at most {} with --kernel and --gpu",
         scenarios.size(), kMostLaunchesToFit);
  }
  Fit fit{.before = check_all(scenarios)};
  FitOption unchanged = unchanged_option(fit.before);
  const auto spilled_before = unchanged.spill_bytes();
  if (!unchanged.launches()) {
    add_compiled_options(fit, request.inputs, source);
    add_block_options(fit);
    rank_options(fit, spilled_before);
    if (fit.launches()) fit.reason = reason_for_first(fit, spilled_before);
  } else {
    fit.reason = "the launch already fits";
  }
  if (fit.options.empty()) fit.options.push_back(std::move(unchanged));
  if (!fit.launches()) return fit;
  std::vector<Verdict> after;
  for (const FitOutcome& outcome : fit.options.front().outcomes) after.push_back(outcome.verdict);
  fit.standing = standing_of(request, after);
  return fit;
}

}  // namespace launchcheck
