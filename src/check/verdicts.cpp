#include "check/verdicts.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "model/check.hpp"

namespace launchcheck {
namespace {

std::vector<Verdict> judged(const Scenarios& scenarios, std::size_t first, std::size_t end,
                            const Verdicts::Finish& finish) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(end - first);
  FitElsewhere elsewhere;
  for (std::size_t i = first; i < end; ++i) {
    if (i > first && !scenarios.are_siblings(i - 1, i)) elsewhere.clear();
    verdicts.push_back(check(scenarios[i], Fixes::kWith, &elsewhere));
  }
  finish(verdicts);
  return verdicts;
}

}  // namespace

Outline::Outline(const Verdict& verdict, const std::string& lasting_name)
    : gpu(verdict.scenario.gpu.get()),
      kernel(verdict.scenario.kernel.get()),
      site(verdict.scenario.site.get()),
      name(&lasting_name),
      origin_hash(std::hash<std::string>()(verdict.scenario.origin)),
      max_block(verdict.max_block),
      launches(verdict.launches),
      estimated(verdict.estimated),
      damaged(verdict.damaged),
      is_conditional(verdict.launches == true && !verdict.conditions.empty()),
      is_named(!verdict.scenario.named.symbol.empty()),
      is_survey(kernel != nullptr && site == nullptr && verdict.scenario.launch == Launch{} &&
                verdict.scenario.origin.empty()) {
  for (const Finding& finding : verdict.findings) ++(finding.severity == Severity::kError ? errors : warnings);
  if (verdict.findings.empty()) return;
  const Finding& first = verdict.findings.front();
  rule = first.rule;
  if (!first.fixes.empty()) cure = first.fixes.front().remedy;
  if (first.gauge)
    overshoot =
        static_cast<double>(first.gauge->needed) / static_cast<double>(std::max<std::int64_t>(first.gauge->limit, 1));
}

Verdicts::Verdicts(const std::vector<Verdict>& held) : whole_([&held](std::size_t index) { return held[index]; }) {
  outlines_.reserve(held.size());
  for (const Verdict& verdict : held) outlines_.emplace_back(verdict, verdict.kernel);
}

Verdicts::Verdicts(const std::vector<const Verdict*>& held)
    : whole_([held](std::size_t index) { return *held[index]; }) {
  outlines_.reserve(held.size());
  for (const Verdict* verdict : held) outlines_.emplace_back(*verdict, verdict->kernel);
}

Verdicts::Verdicts(const Scenarios& scenarios, const Finish& finish, const Visit& visit)
    : outlines_(scenarios.size()), whole_([&scenarios, finish](std::size_t index) {
        return std::move(judged(scenarios, index, index + 1, finish).front());
      }) {
  constexpr std::size_t kBatch = 128;
  Progress progress("checking", scenarios.size(), visit ? Progress::Results::kStreamed : Progress::Results::kAtTheEnd);
  parallel_in_order((scenarios.size() + kBatch - 1) / kBatch, [&](std::size_t batch) -> std::function<void()> {
    const std::size_t first = batch * kBatch;
    auto verdicts = judged(scenarios, first, std::min(scenarios.size(), first + kBatch), finish);
    for (std::size_t i = 0; i < verdicts.size(); ++i)
      outlines_[first + i] = {verdicts[i], scenarios.kernel_name(first + i)};
    progress.advance(verdicts.size());
    if (!visit) return [] {};
    return [&visit, verdicts = std::move(verdicts)] { std::ranges::for_each(verdicts, visit); };
  });
}

}  // namespace launchcheck
