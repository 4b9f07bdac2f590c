#include "compat/support.hpp"

#include <algorithm>

#include "model/check.hpp"
#include "model/rules/rules.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

void add_running(const ModuleFamily& family, const Situation& at, FileSupport& result) {
  result.relied_on.push_back(family.model);
  result.support.status = std::min(result.support.status, at.compiled_by_driver() ? Support::kJit : Support::kNative);
  result.support.has_machine_code |= family.general && !at.compiled_by_driver();
  result.support.unpromised |= at.suits == Suitability::kUnpromised;
  if (at.arch.tegra) return;
  result.support.oldest_driver = std::max(result.support.oldest_driver, oldest_working_driver(at));
  if (result.support.newer_than_tables.empty()) result.support.newer_than_tables = newer_than_tables(at);
}

void add_lacking(SupportContext& context, const ModuleFamily& family, const GapJudge::Running& running, Gap& gap,
                 FileSupport& result) {
  ArchSupport& support = result.support;
  const auto before = gap.modules;
  for (const Module* module : family.modules) {
    // With no code at all for the GPU there is nothing to tell apart, and a whole library would have to be unpacked.
    const auto finding = running.all.empty() ? GapJudge::Finding::kLeftOut
                                             : context.judge.judge(*module, family.general, support.arch, running);
    ++(finding == GapJudge::Finding::kLeftOut    ? gap.modules
       : finding == GapJudge::Finding::kAccepted ? support.accepted
                                                 : support.specialised);
    if (finding != GapJudge::Finding::kLeftOut || !context.query.names_kernels || running.all.empty()) continue;
    for (const auto& symbol : context.judge.symbols(*module)) gap.kernels.push_back(demangle(symbol));
  }
  if (gap.modules > before) result.lacking.push_back(&family);
}

/// Returns false if that leaves no kernel that works.
bool add_compiled_out(SupportContext& context, const GapJudge::Running& running, Gap gap, ArchSupport& support) {
  bool has_work = false;
  for (const Module* module : running.all) {
    const auto idle = context.damage.compiled_out(*module, support.arch);
    has_work |= idle.empty() || !std::ranges::includes(idle, context.judge.symbols(*module));
    const auto before = gap.compiled_out;
    for (const std::string& symbol : idle) {
      if (context.judge.excuses(symbol, support.arch)) continue;
      ++gap.compiled_out;
      gap.kernels.push_back(demangle(symbol));
    }
    gap.modules += gap.compiled_out > before ? 1 : 0;
  }
  if (gap.compiled_out == 0) return true;
  gap.remark = "there such a kernel is absent, or only returns or traps; the usual cause is `#if __CUDA_ARCH__`";
  support.status = std::min(support.status, Support::kPartial);
  support.gaps.push_back(std::move(gap));
  return has_work;
}

FileSupport support_of(SupportContext& context, const SurveyedFile& file, const GpuHandle& gpu) {
  FileSupport result{{gpu->arch.capability, Support::kNative}};
  const bool piecemeal = std::ranges::all_of(file.families, &ModuleFamily::specialised);
  GapJudge::Running running;
  std::vector<const ModuleFamily*> lacking;
  std::optional<FileSupport> best_piece;
  Gap gap{file.name};
  for (const ModuleFamily& family : file.families) {
    const Scenario scenario{.gpu = gpu, .kernel = family.model};
    const Situation at(scenario);
    gap.of_modules += std::ssize(family.modules);
    if (at.source == CodeSource::kNone || apply_rules(at, false).errors.any()) {
      if (family.specialised) {
        result.support.specialised += std::ssize(family.modules);
      } else {
        lacking.push_back(&family);
      }
    } else if (piecemeal) {
      FileSupport piece{{gpu->arch.capability, Support::kNative}};
      add_running(family, at, piece);
      if (!best_piece || piece.support.status > best_piece->support.status) best_piece = piece;
    } else if (!family.specialised || !file.chooses_its_kernels) {
      std::ranges::copy(family.modules, std::back_inserter(running.all));
      if (!family.general) std::ranges::copy(family.modules, std::back_inserter(running.narrow));
      if (!family.specialised) add_running(family, at, result);
    }
  }
  if (best_piece) return *best_piece;
  for (const ModuleFamily* family : lacking) add_lacking(context, *family, running, gap, result);
  if (result.support.specialised > 0 && !piecemeal)
    result.support.set_aside.push_back({file.name, result.support.specialised});
  if (piecemeal) {
    gap.modules = gap.of_modules;
    result.lacking = {&file.families.front()};
  }
  const Gap whole{.file = file.name, .of_modules = gap.of_modules};
  if (gap.modules > 0) {
    result.support.status = running.all.empty() ? Support::kNone : Support::kPartial;
    result.support.gaps.push_back(std::move(gap));
  }
  if (!file.chooses_its_kernels && !add_compiled_out(context, running, whole, result.support))
    result.support.status = Support::kNone;
  return result;
}

FileSupport best_alternative(SupportContext& context, const Alternatives& files, const GpuHandle& gpu) {
  std::vector<FileSupport> results;
  for (const SurveyedFile& file : files) results.push_back(support_of(context, file, gpu));
  FileSupport best = std::ranges::min(results, {}, [&](const FileSupport& result) {
    const bool works = result.support.status >= Support::kJit &&
                       (files.size() == 1 || !loading_trouble(result, gpu, context.query.driver));
    return std::tuple(!works, -static_cast<int>(result.support.status), result.support.oldest_driver);
  });
  // Only their names say that they are alternatives, so the report names those that would fail.
  for (const FileSupport& other : results) {
    if (other.support.status >= best.support.status || other.support.gaps.empty()) continue;
    best.support.set_aside.push_back({.file = other.support.gaps.front().file,
                                      .modules = other.support.gaps.front().modules,
                                      .has_alternative = true});
  }
  return best;
}

/// At least 1, since a log's images have no size.
std::uint64_t code_bytes(const SurveyedFile& file) {
  std::uint64_t bytes = 1;
  for (const ModuleFamily& family : file.families) {
    for (const Module* module : family.modules) {
      for (const Image& image : module->images) bytes += image.size;
    }
  }
  return bytes;
}

/// For a file that the table says is written for other GPUs.
void add_foreign(SupportContext& context, const SurveyedFile& file, ArchSupport& sum) {
  std::int64_t modules = 0;
  for (const ModuleFamily& family : file.families) modules += std::ssize(family.modules);
  if (file.special->fails_beyond.empty() || sum.arch <= file.special->to) {
    sum.specialised += modules;
    sum.set_aside.push_back({file.name, modules});
  } else if (context.judge.accepts_file(file.name, sum.arch)) {
    sum.accepted += modules;
  } else {
    sum.status = std::min(sum.status, Support::kPartial);
    sum.gaps.push_back({file.name, modules, modules, {}, file.special->fails_beyond});
  }
}

}  // namespace

std::optional<Finding> loading_trouble(const FileSupport& file, const GpuHandle& gpu,
                                       const std::optional<Version>& driver) {
  std::optional<Finding> doubt;
  if (!driver && !file.support.unpromised) return doubt;
  for (const KernelHandle& model : file.relied_on) {
    const Verdict verdict = check({.gpu = gpu, .driver = driver, .kernel = model});
    if (verdict.fails()) return verdict.findings.front();
    for (const Finding& finding : verdict.findings) {
      const bool is_about_loading =
          finding.rule == Rule::kDriverVersion || finding.rule == Rule::kPtxVersion || finding.rule == Rule::kNoImage;
      if (!doubt && is_about_loading && finding.open) doubt = finding;
    }
  }
  return doubt;
}

FileSupport support_of(SupportContext& context, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
  FileSupport total{{gpu->arch.capability, Support::kNative}};
  const bool has_essential =
      std::ranges::any_of(code, [](const Alternatives& files) { return !files.front().optional; });
  // A bundled NVIDIA library that runs is no support by the package that bundles it.
  const auto is_own = [](const Alternatives& files) {
    return !files.front().chooses_its_kernels && !files.front().optional;
  };
  const bool has_own = std::ranges::any_of(code, is_own);
  std::uint64_t own_bytes = 0;
  std::uint64_t in_running_files = 0;
  std::uint64_t in_machine_code = 0;
  for (const Alternatives& files : code) {
    ArchSupport& sum = total.support;
    if (const SpecialFile* special = files.front().special;
        special && code.size() > 1 && special->is_for_other_gpus(sum.arch)) {
      add_foreign(context, files.front(), sum);
      continue;
    }
    FileSupport file = best_alternative(context, files, gpu);
    const std::uint64_t bytes = is_own(files) || !has_own ? code_bytes(files.front()) : 0;
    own_bytes += bytes;
    in_running_files += file.support.status != Support::kNone ? bytes : 0;
    in_machine_code += file.support.has_machine_code ? bytes : 0;
    sum.specialised += file.support.specialised;
    sum.accepted += file.support.accepted;
    if (!file.support.gaps.empty() && (context.judge.accepts_file(file.support.gaps[0].file, sum.arch) ||
                                       (has_essential && files.front().optional))) {
      (files.front().optional ? sum.specialised : sum.accepted) += file.support.gaps[0].modules;
      const bool is_listed = files.front().special != nullptr && files.front().special->is_optional();
      if (files.front().optional) {
        sum.set_aside.push_back({file.support.gaps[0].file, file.support.gaps[0].modules,
                                 is_listed ? SetAside::Reason::kOptional : SetAside::Reason::kOtherGpus});
      }
      continue;
    }
    // NVIDIA's libraries choose for themselves among their kernels.
    if (!files.front().chooses_its_kernels)
      std::ranges::move(file.support.set_aside, std::back_inserter(sum.set_aside));
    sum.status = std::min(sum.status, std::max(file.support.status, Support::kPartial));
    sum.unpromised |= file.support.unpromised;
    sum.oldest_driver = std::max(sum.oldest_driver, file.support.oldest_driver);
    if (sum.newer_than_tables.empty()) sum.newer_than_tables = file.support.newer_than_tables;
    std::ranges::move(file.support.gaps, std::back_inserter(sum.gaps));
    std::ranges::move(file.relied_on, std::back_inserter(total.relied_on));
    std::ranges::move(file.lacking, std::back_inserter(total.lacking));
  }
  // Nor is one small file that was built for more GPUs than the rest, unless the user has accepted every gap.
  constexpr std::uint64_t kSmallShare = 5;
  total.support.has_machine_code = in_machine_code * kSmallShare >= own_bytes;
  const bool next_to_nothing = in_running_files * kSmallShare < own_bytes && !total.support.gaps.empty();
  if (in_running_files == 0 || next_to_nothing)
    total.support = {.arch = total.support.arch, .gaps = total.support.gaps};
  if (total.support.status != Support::kNone) total.support.damage = context.damage.on(total.support.arch);
  total.support.unknown = context.damage.unknown_on(total.support.arch);
  if (!total.support.damage.empty() || !total.support.unknown.empty()) total.support.status = Support::kPartial;
  if (!total.support.newer_than_tables.empty()) total.support.oldest_driver.reset();
  return total;
}

}  // namespace launchcheck
