#include "watch/refusals.hpp"

#include <algorithm>

#include "advice/askers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "watch/python_frames.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostConfigurations = 3;
constexpr std::int64_t kThreadsOfWarp = 32;
constexpr std::int64_t kMostThreadsOfBlock = 1024;

struct Shortfall {
  Rule rule;
  std::string_view unit;
  std::string measure;
  std::string_view advice;
};

/// The resources have the names that Triton gives them.
Shortfall shortfall_of(const protocol::TritonRefusal& refusal) {
  if (refusal.resource == "tensor memory")
    return {Rule::kTensorMemory, "columns", "columns of tensor memory",
            "lower the tile sizes of the accumulator, or num_stages"};
  if (refusal.resource != "threads")
    return {Rule::kSharedMemory, "bytes", "bytes of " + refusal.resource, "lower num_stages or the tile sizes"};
  if (refusal.need > kMostThreadsOfBlock) return {Rule::kBlockSize, "threads", "threads", "lower num_warps"};
  return {Rule::kRegisters, "threads", "threads",
          "the kernel's registers set that limit; lower num_warps, maxnreg or the tile sizes"};
}

/// "294912 bytes of shared memory (num_warps=8, num_stages=9), and the limit is 232448"
std::string need_of(const protocol::TritonRefusal& refusal) {
  std::vector<std::string> options;
  if (refusal.warps > 0) options.push_back(formatted("num_warps={}", refusal.warps));
  if (refusal.stages > 0) options.push_back(formatted("num_stages={}", refusal.stages));
  return formatted("{} {}{}, and the limit is {}", refusal.need, shortfall_of(refusal).measure,
                   options.empty() ? "" : " (" + join(options, ", ") + ")", refusal.limit);
}

std::string first_configurations(std::vector<std::string> needs) {
  if (needs.size() > kMostConfigurations) {
    const std::size_t more = needs.size() - kMostConfigurations;
    needs.resize(kMostConfigurations);
    needs.push_back(formatted("and {} more", more));
  }
  return join(needs, "; ");
}

}  // namespace

void Refusals::add(const protocol::TritonRefusal& refusal, GpuHandle gpu, Sighting sighting,
                   const LaunchCount& launches) {
  const auto has_its_numbers = [&](const Refused& known) {
    return known.what.process == refusal.process && known.what.need == refusal.need &&
           known.what.limit == refusal.limit;
  };
  if (refusal.ends_process) {
    const auto latest = std::find_if(refused_.rbegin(), refused_.rend(), has_its_numbers);
    if (latest != refused_.rend()) latest->what.ends_process = true;
    return;
  }
  std::erase_if(refused_, [&](const Refused& known) {
    return has_its_numbers(known) && known.what.kernel == refusal.kernel && need_of(known.what) == need_of(refusal) &&
           known.sighting.location == sighting.location;
  });
  Refused refused{refusal, std::move(gpu), std::move(sighting), passes_through(refusal.site.python, "autotuner")};
  refused.what.site = {};
  refused.launches_before = launches(refusal.process, refused.successor());
  refused_.push_back(std::move(refused));
}

std::vector<std::string> Refusals::configurations_in(Group group) {
  std::ranges::stable_sort(group, {}, [](const Refused* refused) { return refused->what.need; });
  std::vector<std::string> needs;
  for (const Refused* refused : group) {
    if (std::string need = need_of(refused->what); std::ranges::count(needs, need) == 0)
      needs.push_back(std::move(need));
  }
  return needs;
}

Verdict Refusals::failure_of(const Refused& refused, const Group& at_its_line) {
  const protocol::TritonRefusal& what = refused.what;
  const Shortfall shortfall = shortfall_of(what);
  // Inductor chooses the tiles of its own kernels, so its user has other settings.
  const Asker& asker = asker_of_kernel("", what.kernel);
  const auto advice = asker.package == "torch" ? advice_on(name_of(shortfall.rule), asker, {}) : std::nullopt;
  Finding finding{shortfall.rule,
                  Severity::kError,
                  "Triton refuses a configuration that needs " + need_of(what),
                  {advice.value_or(std::string(shortfall.advice))},
                  Gauge{what.need, what.limit, shortfall.unit}};
  auto others = configurations_in(at_its_line);
  std::erase(others, need_of(what));
  if (!others.empty()) finding.notes.push_back("others were refused too, which need " + first_configurations(others));
  if (!what.ends_process) finding.notes.emplace_back("the program failed, and never launched this kernel afterwards");
  Verdict verdict{.scenario = {.gpu = refused.gpu},
                  .symbol = what.kernel,
                  .kernel = what.kernel,
                  .launches = false,
                  .findings = {finding},
                  .sighting = refused.sighting};
  if (what.warps > 0) verdict.scenario.launch.block = Dim3{what.warps * kThreadsOfWarp};
  if (shortfall.rule == Rule::kSharedMemory) verdict.scenario.launch.dynamic_smem = what.need;
  return verdict;
}

std::string Refusals::note_on(const Group& of_one_kernel) {
  const Refused& first = *of_one_kernel.front();
  const auto needs = configurations_in(of_one_kernel);
  const auto& line = first.sighting.location;
  return formatted("{} {} of `{}`{}{}, which {} {}",
                   std::ranges::all_of(of_one_kernel, &Refused::by_autotuner) ? "the autotuner skipped"
                                                                              : "the program went on without",
                   counted(std::ssize(needs), "Triton configuration"), first.what.kernel,
                   first.gpu ? " on " + first.gpu->label() : "",
                   line ? formatted(" at {}:{}", line->file, line->line) : "", needs.size() == 1 ? "needs" : "need",
                   first_configurations(needs));
}

Refusals::Outcome Refusals::settle(bool program_failed, const LaunchCount& launches) const {
  std::map<std::pair<std::string, std::optional<SourceLocation>>, Group> by_line;
  for (const Refused& refused : refused_) by_line[{refused.what.kernel, refused.sighting.location}].push_back(&refused);
  const auto fails = [&](const Refused* refused) {
    return refused->what.ends_process ||
           (program_failed && launches(refused->what.process, refused->successor()) == refused->launches_before);
  };
  const auto least_first = [](const Refused* refused) {
    return std::tuple(!refused->what.ends_process, refused->by_autotuner, refused->what.need);
  };

  Outcome outcome;
  std::map<std::string, Group> survived;
  for (const auto& [place, group] : by_line) {
    Group failed;
    std::ranges::copy_if(group, std::back_inserter(failed), fails);
    if (failed.empty()) {
      std::ranges::copy(group, std::back_inserter(survived[place.first]));
    } else {
      outcome.failures.push_back(failure_of(*std::ranges::min(failed, {}, least_first), group));
    }
  }
  for (const auto& [kernel, group] : survived) outcome.notes.push_back(note_on(group));
  return outcome;
}

}  // namespace launchcheck
