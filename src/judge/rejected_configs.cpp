#include "judge/rejected_configs.hpp"

#include <algorithm>

#include "advice/askers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "locate/python_frames.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostConfigurations = 3;
constexpr std::int64_t kThreadsOfWarp = 32;
constexpr std::int64_t kMostThreadsOfBlock = 1024;

struct Shortfall {
  Rule rule;
  std::string_view unit;
  std::string measure;
};

/// The resources have the names that Triton gives them.
Shortfall shortfall_of(const protocol::RejectedConfig& config) {
  if (config.resource == "tensor memory") return {Rule::kTensorMemory, "columns", "columns of tensor memory"};
  if (config.resource != "threads") return {Rule::kSharedMemory, "bytes", "bytes of " + config.resource};
  if (config.need > kMostThreadsOfBlock) return {Rule::kBlockSize, "threads", "threads"};
  return {Rule::kRegisters, "threads", "threads"};
}

/// "294912 bytes of shared memory (num_warps=8, num_stages=9), and the limit is 232448"
std::string need_of(const protocol::RejectedConfig& config) {
  std::vector<std::string> options;
  if (config.warps > 0) options.push_back(formatted("num_warps={}", config.warps));
  if (config.stages > 0) options.push_back(formatted("num_stages={}", config.stages));
  return formatted("{} {}{}, and the limit is {}", config.need, shortfall_of(config).measure,
                   options.empty() ? "" : " (" + join(options, ", ") + ")", config.limit);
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

void RejectedConfigs::add(const protocol::RejectedConfig& config, GpuHandle gpu, CallRecord record,
                          const LaunchCount& launches) {
  const auto has_its_numbers = [&](const Rejected& known) {
    return known.what.process == config.process && known.what.need == config.need && known.what.limit == config.limit;
  };
  if (config.ends_process) {
    const auto latest = std::find_if(rejected_.rbegin(), rejected_.rend(), has_its_numbers);
    if (latest != rejected_.rend()) latest->what.ends_process = true;
    return;
  }
  std::erase_if(rejected_, [&](const Rejected& known) {
    return has_its_numbers(known) && known.what.kernel == config.kernel && need_of(known.what) == need_of(config) &&
           known.call.location == record.location;
  });
  Rejected rejected{config, std::move(gpu), std::move(record), passes_through(config.site.python, "autotuner")};
  rejected.what.site = {};
  rejected.launches_before = launches(config.process, rejected.successor());
  rejected_.push_back(std::move(rejected));
}

std::vector<std::string> RejectedConfigs::configurations_in(Group group) {
  std::ranges::stable_sort(group, {}, [](const Rejected* rejected) { return rejected->what.need; });
  std::vector<std::string> needs;
  for (const Rejected* rejected : group) {
    if (std::string need = need_of(rejected->what); std::ranges::count(needs, need) == 0)
      needs.push_back(std::move(need));
  }
  return needs;
}

Verdict RejectedConfigs::failure_of(const Rejected& rejected, const Group& at_its_line) {
  const protocol::RejectedConfig& what = rejected.what;
  const Shortfall shortfall = shortfall_of(what);
  // Inductor chooses the tiles of its own kernels, so its user has other settings.
  const Asker& asker = asker_of_kernel("", what.kernel);
  auto advice = asker.package == "torch" ? advice_on(name_of(shortfall.rule), asker, {}) : std::nullopt;
  if (!advice) advice = advice_on(formatted("refused-{}", name_of(shortfall.rule)), asker_named("triton"), {});
  Finding finding{shortfall.rule,
                  Severity::kError,
                  "Triton refuses a configuration that needs " + need_of(what),
                  {advice.value()},
                  Gauge{what.need, what.limit, shortfall.unit}};
  auto others = configurations_in(at_its_line);
  std::erase(others, need_of(what));
  if (!others.empty()) finding.notes.push_back("others were refused too, which need " + first_configurations(others));
  if (!what.ends_process) finding.notes.emplace_back("the program failed, and never launched this kernel afterwards");
  Launch launch;
  if (what.warps > 0) launch.block = Dim3{what.warps * kThreadsOfWarp};
  if (shortfall.rule == Rule::kSharedMemory) launch.dynamic_smem = what.need;
  return {.scenario = {.gpu = rejected.gpu, .launch = launch},
          .symbol = what.kernel,
          .kernel = what.kernel,
          .launches = false,
          .findings = {finding},
          .call = rejected.call};
}

std::string RejectedConfigs::note_on(const Group& of_one_kernel) {
  const Rejected& first = *of_one_kernel.front();
  const auto needs = configurations_in(of_one_kernel);
  const auto& line = first.call.location;
  return formatted("{} {} of `{}`{}{}, which {} {}",
                   std::ranges::all_of(of_one_kernel, &Rejected::by_autotuner) ? "the autotuner skipped"
                                                                               : "the program went on without",
                   counted(std::ssize(needs), "Triton configuration"), first.what.kernel,
                   first.gpu ? " on " + first.gpu->label() : "",
                   line ? formatted(" at {}:{}", line->file, line->line) : "", needs.size() == 1 ? "needs" : "need",
                   first_configurations(needs));
}

RejectedConfigs::Outcome RejectedConfigs::settle(bool program_failed, const LaunchCount& launches) const {
  std::map<std::pair<std::string, std::optional<SourceLocation>>, Group> by_line;
  for (const Rejected& rejected : rejected_)
    by_line[{rejected.what.kernel, rejected.call.location}].push_back(&rejected);
  const auto fails = [&](const Rejected* rejected) {
    return rejected->what.ends_process ||
           (program_failed && launches(rejected->what.process, rejected->successor()) == rejected->launches_before);
  };
  const auto least_first = [](const Rejected* rejected) {
    return std::tuple(!rejected->what.ends_process, rejected->by_autotuner, rejected->what.need);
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
