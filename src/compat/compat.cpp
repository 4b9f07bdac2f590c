#include "compat/compat.hpp"

#include <algorithm>
#include <set>

#include "advice/wording.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/host_cpu.hpp"
#include "compat/support.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"

namespace launchcheck {
namespace {

void add_build_fixes(const ModuleFamily& lacking, const std::optional<Version>& driver, GpuSupport& answer) {
  const Verdict verdict = check({.gpu = answer.gpu, .driver = driver, .kernel = lacking.model});
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError && !answer.lack && finding.rule != Rule::kDriverVersion)
      answer.lack = finding;
  }
  answer.fixes = fixes_for_file(verdict, lacking.modules.front()->links_torch);
}

std::string driver_in_words(const ArchSupport& support) {
  if (!support.newer_than_tables.empty())
    return formatted("a driver for {}, which is newer than the tables", support.newer_than_tables);
  return support.oldest_driver ? formatted("driver {} or later", support.oldest_driver->text()) : "";
}

GpuSupport answer_for_device(SupportContext& context, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
  const FileSupport total = support_of(context, code, gpu);
  const ArchSupport& support = total.support;
  GpuSupport answer{gpu, support};
  const std::string arch = support.arch.name();
  const std::string needs = driver_in_words(support);
  if (!support.unknown.empty()) {
    answer.answer = "unknown, because " + support.unknown;
    answer.fixes = {{Remedy::kNewerLaunchcheck}};
  } else if (!support.damage.empty()) {
    answer.answer = "not fully supported: " + support.damage;
    answer.fixes = {{Remedy::kFetchAgain}};
  } else if (support.status <= Support::kPartial) {
    std::int64_t modules = 0;
    std::int64_t kernels = 0;
    for (const Gap& gap : support.gaps)
      (gap.compiled_out > 0 ? kernels : modules) += std::max(gap.compiled_out, gap.modules);
    answer.answer =
        support.status == Support::kNone
            ? "not supported: there is no code that runs on " + arch
            : formatted("only partly supported: there is no code for {} in {}, whose kernels fail with error 209", arch,
                        counted(modules, "module"));
    if (modules == 0 && kernels > 0) {
      answer.answer =
          formatted("{} supported: {} {} compiled out for {}", support.status == Support::kNone ? "not" : "only partly",
                    counted(kernels, "kernel"), kernels == 1 ? "is" : "are", arch);
    }
    if (const auto trouble = loading_trouble(total, gpu, context.query.driver);
        trouble && support.status == Support::kPartial)
      answer.findings.push_back(*trouble);
    if (!total.lacking.empty()) add_build_fixes(*total.lacking.front(), context.query.driver, answer);
  } else if (const auto trouble = loading_trouble(total, gpu, context.query.driver)) {
    const bool fails = trouble->severity == Severity::kError;
    answer.answer = (fails ? "not supported with this driver: " : "unknown: ") + trouble->message;
    answer.findings.push_back(*trouble);
    const auto& driver = context.query.driver;
    const bool too_old = support.oldest_driver ? driver && driver->certainly_before(*support.oldest_driver)
                                               : fails && !support.newer_than_tables.empty();
    if (too_old)
      answer.fixes.push_back({.remedy = Remedy::kNewerDriver,
                              .change = {.driver = support.oldest_driver},
                              .subject = support.newer_than_tables});
    for (const Fix& fix : trouble->fixes) {
      if (!fix.change.gpu && !(too_old && fix.remedy == Remedy::kNewerDriver)) answer.fixes.push_back(fix);
    }
  } else {
    answer.supported = true;
    answer.answer = formatted("supported, {}{}",
                              support.status == Support::kJit ? "by PTX that the driver compiles" : "by machine code",
                              needs.empty() ? "" : ", with " + needs);
    if (support.unpromised)
      answer.answer += "; but for Jetson parts NVIDIA promises only an exact match, and there is none";
  }
  return answer;
}

/// Where a package holds its files for several CPUs, only those that load are judged.
GpuSupport answer_for(SupportContext& context, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
  const std::string_view host_cpu = context.query.host_cpu.empty() ? gpu->host_cpu : context.query.host_cpu;
  std::vector<HostFile> host_files;
  std::vector<Alternatives> loading;
  for (const Alternatives& files : code) {
    Alternatives kept;
    for (const SurveyedFile& file : files) {
      if (host_files.emplace_back(HostFile{file.name, file.host_cpu}).loads_on(host_cpu)) kept.push_back(file);
    }
    if (!kept.empty()) loading.push_back(std::move(kept));
  }
  const auto mismatch = check_host_cpu(host_files, host_cpu);
  GpuSupport answer = answer_for_device(context, mismatch ? code : loading, gpu);
  answer.host_cpu = host_cpu;
  if (!mismatch) return answer;
  answer.answer = formatted("not supported: {}{}", mismatch->message,
                            answer.supported ? "" : "; its device code is " + answer.answer);
  answer.supported = false;
  answer.findings.insert(answer.findings.begin(), *mismatch);
  answer.fixes.insert(answer.fixes.begin(), {.remedy = Remedy::kBuildForCpu, .subject = std::string(host_cpu)});
  return answer;
}

/// No `driver` stands for one that is newer than the tables, and so outranks all.
void raise_need(std::optional<DriverNeed>& need, const std::optional<Version>& driver, const std::string& reason) {
  if (!need || (need->driver && (!driver || driver > need->driver))) need = {driver, reason};
}

void add_driver_needs(const Alternatives& files, Compatibility& result) {
  const auto runtime_of = [](const SurveyedFile& file) { return file.families.front().model->runtime; };
  for (const ModuleFamily& family : std::ranges::min_element(files, {}, runtime_of)->families) {
    const Kernel& model = *family.model;
    if (const auto driver = model.runtime ? oldest_driver_for_runtime(*model.runtime) : std::nullopt) {
      raise_need(result.oldest_driver, toolkit_is_newer_than_tables(*model.runtime) ? std::nullopt : driver,
                 formatted("the CUDA {} runtime", model.runtime->text()));
    }
    const bool only_ptx = std::ranges::all_of(model.builds, [](const Build& build) { return build.info.target->ptx; });
    for (const Build& build : model.builds) {
      if (build.info.zstd)
        raise_need(result.oldest_driver, oldest_driver_for_cuda(kFirstToolkitReadingZstd), "zstd-compressed code");
      if (build.info.form == EntryForm::kConcatenated)
        raise_need(result.oldest_driver, oldest_driver_for_cuda(kToolkitWithConcatenation), "`nvcc --concat`");
      if (const auto& version = build.info.toolkit; build.info.form == EntryForm::kTileIr && only_ptx && version)
        raise_need(result.oldest_driver, oldest_driver_for_cuda(*version), "Tile IR " + version->text());
      if (!build.info.ptx_version) continue;
      const std::string reason = "PTX ISA " + build.info.ptx_version->text();
      raise_need(result.oldest_driver_for_ptx, oldest_driver_for_ptx(*build.info.ptx_version), reason);
      if (only_ptx && !family.specialised)
        raise_need(result.oldest_driver, oldest_driver_for_ptx(*build.info.ptx_version), reason);
    }
  }
}

}  // namespace

Compatibility compatibility_of(const std::vector<Input>& inputs, const CompatQuery& query, Warnings& warnings) {
  std::vector<SetAside> set_aside;
  const auto code = survey_code(inputs, set_aside, warnings);
  if (code.empty()) {
    const Module& first = inputs.front().modules.front();
    const std::string why = first.images.empty() ? "" : first.images.front().info.unreadable;
    fail("{}: no image names its target and can be read, so nothing can be said{}", first.file,
         why.empty() ? "" : " (" + why + ")");
  }
  SupportContext context{query, GapJudge(query.accepted), Damage(inputs, warnings)};
  Compatibility result{.set_aside = std::move(set_aside), .verified = context.damage.is_complete()};
  std::set<CodeTarget> targets;
  for (const Alternatives& files : code) {
    add_driver_needs(files, result);
    for (const SurveyedFile& file : files) {
      if (!file.host_cpu.empty()) result.host_cpus.insert(file.host_cpu);
      for (const ModuleFamily& family : file.families) {
        for (const Build& build : family.model->builds) targets.insert(*build.info.target);
      }
    }
  }
  result.targets.assign(targets.begin(), targets.end());
  std::ranges::stable_sort(result.targets, {}, &CodeTarget::ptx);
  for (const CodeTarget& target : result.targets) {
    if (find_architecture(target.capability) == nullptr)
      warnings.push_back(
          formatted("the GPUs that {} is for have no row, as their limits are not known", target.name()));
  }
  for (const GpuHandle& gpu : generic_gpus()) {
    if (!query.named_gpus_only) result.architectures.push_back(support_of(context, code, gpu).support);
  }
  for (const GpuHandle& gpu : query.gpus) result.gpus.push_back(answer_for(context, code, gpu));
  // With no GPU named, every row of the table is the answer.
  if (std::ranges::any_of(inputs, &Input::incomplete) || (query.gpus.empty() && context.damage.is_found()))
    result.standing = Standing::kDamaged;
  if (!std::ranges::all_of(result.gpus, &GpuSupport::supported)) result.standing = Standing::kFails;
  return result;
}

}  // namespace launchcheck
