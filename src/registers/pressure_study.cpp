#include "registers/pressure_study.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "model/allocation.hpp"
#include "model/situation.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// Each takes nvdisasm a second or so, and fills a screen.
constexpr std::size_t kMostPressureStudies = 8;

std::string why_no_code(const Verdict& verdict) {
  const auto why = std::ranges::find_if(verdict.findings, [](const Finding& finding) {
    return finding.rule == Rule::kNoImage || finding.rule == Rule::kJit;
  });
  std::string text =
      formatted("`{}` has no readable code for {}", shortened(verdict.kernel, 100), verdict.scenario.gpu->label());
  if (why != verdict.findings.end()) text += ": " + why->message;
  const Build* build = Situation(verdict.scenario).build;
  const Capability gpu = verdict.scenario.gpu->arch.capability;
  return build != nullptr && build->no_estimate.contains(gpu) ? text + "; " + build->no_estimate.at(gpu) : text;
}

std::vector<PressureStudy> with_readable_code(std::vector<Verdict> verdicts, Warnings& warnings) {
  std::vector<PressureStudy> studies;
  Warnings reasons;
  for (Verdict& verdict : verdicts) {
    const Situation at(verdict.scenario);
    if (at.build != nullptr && (at.source == CodeSource::kCubin || at.source == CodeSource::kEstimatedPtx)) {
      studies.push_back({std::move(verdict)});
    } else {
      reasons.push_back(why_no_code(verdict));
    }
  }
  if (studies.empty()) fail("{}", reasons.empty() ? "the input has no kernel for this GPU" : reasons.front());
  warnings.insert(warnings.end(), reasons.begin(), reasons.end());
  return studies;
}

const Image& image_behind(const KernelSet& kernels, const Scenario& scenario) {
  const Build& wanted = *Situation(scenario).build;
  for (const KernelHandle& kernel : kernels.find_if_present(scenario.kernel->symbol)) {
    if (kernel->file != scenario.kernel->file) continue;
    for (const Build& build : kernel->builds) {
      if (build.info.target == wanted.info.target && build.resources == wanted.resources)
        return kernels.image_of(*kernel, build);
    }
  }
  fail("the code of `{}` was not found", scenario.kernel->name);
}

void complete_study(PressureStudy& study, const KernelSet& kernels) {
  const Scenario& scenario = study.verdict.scenario;
  const Situation at(scenario);
  study.profile = in_context(scenario.kernel->file, [&] {
    return profile_pressure(image_behind(kernels, scenario), scenario.kernel->symbol, at.arch.capability);
  });
  // A kernel is given the registers of the hungriest function that is linked to it.
  for (const std::string& function : scenario.kernel->calls.linked_functions) {
    if (at.build->info.unlinked || at.source != CodeSource::kCubin) break;
    PressureProfile callee = profile_pressure(image_behind(kernels, scenario), function, at.arch.capability);
    if (callee.peak_live <= study.profile.peak_live) continue;
    study.profile = std::move(callee);
    study.linked_function = demangle(function);
  }
  if (!at.block_is_valid()) return;
  const auto budget = most_registers(at.arch, at.threads().value_or(1));
  const auto beyond_peak = std::max<std::int64_t>(at.resources.regs.value_or(0) - study.profile.peak_live, 0);
  study.budget = budget;
  study.live_budget = std::max<std::int64_t>(budget - beyond_peak, 0);
}

}  // namespace

Pressure study_pressure(const Request& request, bool all, Warnings& warnings) {
  if (std::ranges::any_of(request.inputs, &Input::is_log))
    fail("a build log holds no code; give the .cu file, or a binary built with -lineinfo");
  std::vector<Verdict> verdicts;
  for (const Scenario& scenario : scenarios_of(request, warnings).all())
    verdicts.push_back(check(scenario, Fixes::kWithout));
  const Standing standing = standing_of(request, verdicts);
  auto studies = with_readable_code(std::move(verdicts), warnings);
  std::ranges::stable_sort(studies, std::greater(), [](const PressureStudy& study) {
    return std::pair(study.verdict.fails(), study.verdict.resources.regs);
  });
  if (!all && studies.size() > kMostPressureStudies) {
    warnings.push_back(
        formatted("showing the {} of {} results with the most registers; choose with --kernel and --gpu, "
                  "or add --all",
                  kMostPressureStudies, studies.size()));
    studies.resize(kMostPressureStudies);
  }
  std::set<Capability> gpus;
  for (const PressureStudy& study : studies) gpus.insert(study.verdict.scenario.gpu->arch.capability);
  const KernelSet kernels(request.inputs, {gpus.begin(), gpus.end()});
  parallel_for(studies.size(), [&](std::size_t index) { complete_study(studies[index], kernels); });
  return {std::move(studies), standing};
}

}  // namespace launchcheck
