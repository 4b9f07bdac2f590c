#include "advice/wording.hpp"

#include <algorithm>
#include <bit>

#include "advice/sentences.hpp"
#include "base/text.hpp"
#include "hardware/catalogue.hpp"
#include "hardware/gpu_search.hpp"
#include "packages/builds.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kForAnyone = "anyone";

/// Its subject in data/advice.csv; empty for what only an author in CUDA C++ can do.
std::string_view subject_of(Remedy remedy) {
  using enum Remedy;
  constexpr std::pair<Remedy, std::string_view> kSubjects[] = {{kRequiredBlock, "block"},
                                                               {kSmallerBlock, "block"},
                                                               {kBlockWithinAxes, "block"},
                                                               {kNonEmptyBlock, "empty"},
                                                               {kNonEmptyGrid, "empty"},
                                                               {kSwapGridAndBlock, "swap"},
                                                               {kGridAlongX, "grid-axis"},
                                                               {kFewerBlocks, "grid-limit"},
                                                               {kOptIn, "opt-in"},
                                                               {kLessDynamicSmem, "less-shared"},
                                                               {kLessStaticSmem, "less-shared"},
                                                               {kLessTensorMemory, "less-tmem"},
                                                               {kSmallerParameters, "parameters-size"},
                                                               {kSmallerStack, "stack"},
                                                               {kStacksWithinMemory, "stack"},
                                                               {kRegisterCap, "register-cap"},
                                                               {kAddBounds, "register-cap"},
                                                               {kAddTarget, "target"},
                                                               {kAddTargetWithOlderToolkit, "target"},
                                                               {kOlderToolkit, "older-toolkit"},
                                                               {kUnsetJitVariable, kForAnyone},
                                                               {kFreeMemory, kForAnyone},
                                                               {kNewerLibrary, kForAnyone},
                                                               {kOlderLibrary, kForAnyone},
                                                               {kNewerDriver, kForAnyone},
                                                               {kForwardCompatibility, kForAnyone},
                                                               {kOlderDriver, kForAnyone}};
  const auto* found = std::ranges::find(kSubjects, remedy, &std::pair<Remedy, std::string_view>::first);
  return found != std::end(kSubjects) ? found->second : "";
}

std::string join_axes(const Dim3& size) {
  std::string text = std::to_string(size.x);
  if (size.y != 1 || size.z != 1) text += ", " + std::to_string(size.y);
  return size.z != 1 ? text + ", " + std::to_string(size.z) : text;
}

Values values_of(const Verdict& verdict, const Finding& finding, const Fix& fix) {
  const Change& change = fix.change;
  Values values;
  add_values_of(*verdict.scenario.gpu, values);
  const auto add = [&](const char* name, const std::optional<std::int64_t>& number) {
    if (number) values.emplace(name, std::to_string(*number));
  };
  if (const auto block = change.block ? change.block : verdict.scenario.launch.block) {
    add("threads", block->volume());
    // Triton takes only powers of two.
    add("warps", static_cast<std::int64_t>(std::bit_floor(
                     static_cast<std::uint64_t>(std::max<std::int64_t>(1, block->volume() / kWarpSize)))));
    values.emplace("block", join_axes(*block));
  }
  for (const auto& bytes : {change.dynamic_smem, change.opt_in, change.static_smem, change.stack, change.params})
    add("bytes", bytes);
  add("regs", change.regs);
  if (finding.gauge) add("limit", finding.gauge->limit);
  if (change.toolkit) values.emplace("cuda", change.toolkit->text());
  if (change.compiled_for) values.emplace("target", change.compiled_for->back().name().substr(3));
  return values;
}

/// A Jetson, a card for a desktop and one for a data centre do not replace each other.
bool is_of_its_class(const Gpu& gpu, Capability other) {
  if (gpu.arch.tegra != find_architecture(other)->tegra) return false;
  const auto is_data_centre = [](const GpuModel* model) { return model->segment == "datacenter"; };
  const auto matches = gpu.sizes.empty() || gpu.arch.tegra ? std::vector<GpuMatch>() : find_gpus(gpu.name);
  if (matches.empty() || std::ranges::any_of(matches.front().models, is_data_centre)) return true;
  return std::ranges::any_of(
      catalogue(), [&](const GpuModel& model) { return model.capability == other && model.segment == "geforce"; });
}

const std::string& binary_of(const Verdict& verdict) {
  static const std::string kNone;
  if (verdict.call && !verdict.call->binary.empty()) return verdict.call->binary;
  return verdict.scenario.kernel ? verdict.scenario.kernel->file : kNone;
}

/// In place of a rebuild, the published build that suits.
bool take_published_build(const Asker& asker, const Verdict& verdict, Fix& fix) {
  const Scenario& scenario = verdict.scenario;
  if (asker.package.empty()) return false;
  Fix published{.remedy = Remedy::kJetPackBuild, .installation = Installation{.package = std::string(asker.package)}};
  if (!scenario.gpu->arch.tegra) {
    BuildQuery query = query_for_binary(asker.package, binary_of(verdict));
    query.gpu = scenario.gpu;
    query.driver = scenario.driver;
    query.host_cpu = scenario.gpu->host_cpu;
    if (scenario.kernel && scenario.kernel->runtime) query.preferred_cuda = scenario.kernel->runtime->major_part();
    const auto build = nearest_build_or_driver(query);
    if (!build) return false;
    // The installed build may be the right one, and still lack this kernel, as PyTorch lacks MAGMA's on a T4.
    const auto& offered = build->installation;
    if (verdict.call && offered && !query.version.empty() && offered->release.empty() && scenario.kernel &&
        offered->cuda && offered->cuda == scenario.kernel->runtime) {
      fix.sentence = advice_on("gap", asker, {}).value_or("");
      return !fix.sentence.empty();
    }
    published = *build;
  }
  fix.sentence = advice_for(published);
  fix.installation = published.installation;
  fix.safe = false;
  return true;
}

bool word_fix(const Asker& asker, const Verdict& verdict, const Finding& finding, Fix& fix) {
  if (fix.change.gpu) return asker.writes_cuda() && is_of_its_class(*verdict.scenario.gpu, *fix.change.gpu);
  const std::string_view subject = subject_of(fix.remedy);
  if (subject == kForAnyone || asker.name == "cuda") return true;
  if ((subject == "target" || subject == "older-toolkit") && finding.rule != Rule::kJit &&
      take_published_build(asker, verdict, fix))
    return true;
  if (!fix.change.driver || !asker.writes_cuda())
    fix.sentence = advice_on(subject, asker, values_of(verdict, finding, fix)).value_or("");
  return !fix.sentence.empty() || asker.writes_cuda();
}

}  // namespace

Verdict addressed_to(const Asker& asker, Verdict verdict, Fixes fixes) {
  verdict.is_for_author = asker.writes_cuda();
  if (!verdict.scenario.gpu) return verdict;
  for (Finding& finding : verdict.findings) {
    std::vector<Fix> kept;
    for (Fix& fix : finding.fixes) {
      if (fixes == Fixes::kWithout || !word_fix(asker, verdict, finding, fix)) continue;
      if (fix.sentence.empty() || std::ranges::count(kept, fix.sentence, &Fix::sentence) == 0)
        kept.push_back(std::move(fix));
    }
    finding.fixes = std::move(kept);
  }
  return verdict;
}

void address_all(std::vector<Verdict>& verdicts, const Asker* asker) {
  std::map<std::pair<std::string_view, std::string_view>, const Asker*> known;
  for (Verdict& verdict : verdicts) {
    if (std::ranges::all_of(verdict.findings, [](const Finding& finding) { return finding.fixes.empty(); })) continue;
    const auto& kernel = verdict.scenario.kernel;
    const std::string& binary = binary_of(verdict);
    const auto [entry, is_new] = known.try_emplace({binary, verdict.symbol}, asker);
    if (entry->second == nullptr)
      entry->second =
          &asker_of_kernel(binary, verdict.symbol, kernel && kernel->triton_launch ? "/triton/runtime/" : "");
    verdict = addressed_to(*entry->second, std::move(verdict));
  }
}

std::vector<Fix> fixes_for_file(const Verdict& verdict, bool is_torch_extension) {
  std::vector<Fix> fixes;
  const Asker& asker = asker_of_kernel(verdict.scenario.kernel->file, "");
  for (const Finding& finding : verdict.findings) {
    if (finding.severity != Severity::kError || finding.fixes.empty() || finding.fixes.front().change.gpu) continue;
    Fix fix = finding.fixes.front();
    const bool adds_target = subject_of(fix.remedy) == "target";
    if (Fix published = fix; adds_target && take_published_build(asker, verdict, published))
      fixes.push_back(std::move(published));
    fixes.push_back(fix);
    if (adds_target && is_torch_extension) fixes.push_back({Remedy::kTorchTargets, fix.change});
  }
  return fixes;
}

}  // namespace launchcheck
