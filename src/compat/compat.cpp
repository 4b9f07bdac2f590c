#include "compat/compat.hpp"

#include <algorithm>
#include <set>

#include "advice/wording.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/damage.hpp"
#include "compat/gaps.hpp"
#include "compat/host_cpu.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"
#include "model/rules/rules.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// One file on one GPU.
struct FileSupport {
  ArchSupport support;
  std::vector<KernelHandle> relied_on;  ///< the families that the status rests on
  std::vector<const ModuleFamily*> lacking;
};

struct Judging {
  const CompatQuery& query;
  GapJudge judge;
  Damage damage;
};

void add_running(const ModuleFamily& family, const Situation& at, FileSupport& result) {
  result.relied_on.push_back(family.model);
  result.support.status = std::min(result.support.status, at.compiled_by_driver() ? Support::kJit : Support::kNative);
  result.support.has_machine_code |= family.general && !at.compiled_by_driver();
  result.support.unpromised |= at.suits == Suitability::kUnpromised;
  if (at.arch.tegra) return;
  result.support.oldest_driver = std::max(result.support.oldest_driver, oldest_working_driver(at));
  if (result.support.newer_than_tables.empty()) result.support.newer_than_tables = newer_than_tables(at);
}

void add_lacking(Judging& judging, const ModuleFamily& family, const GapJudge::Running& running, Gap& gap,
                 FileSupport& result) {
  ArchSupport& support = result.support;
  const auto before = gap.modules;
  for (const Module* module : family.modules) {
    // With no code at all for the GPU there is nothing to tell apart, and a whole library would have to be unpacked.
    const auto finding = running.all.empty() ? GapJudge::Finding::kLeftOut
                                             : judging.judge.judge(*module, family.general, support.arch, running);
    ++(finding == GapJudge::Finding::kLeftOut    ? gap.modules
       : finding == GapJudge::Finding::kAccepted ? support.accepted
                                                 : support.specialised);
    if (finding != GapJudge::Finding::kLeftOut || !judging.query.names_kernels || running.all.empty()) continue;
    for (const auto& symbol : judging.judge.symbols(*module)) gap.kernels.push_back(demangle(symbol));
  }
  if (gap.modules > before) result.lacking.push_back(&family);
}

FileSupport support_of(Judging& judging, const SurveyedFile& file, const GpuHandle& gpu) {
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
  for (const ModuleFamily* family : lacking) add_lacking(judging, *family, running, gap, result);
  if (result.support.specialised > 0 && !piecemeal)
    result.support.set_aside.push_back({file.name, result.support.specialised});
  if (piecemeal) {
    gap.modules = gap.of_modules;
    result.lacking = {&file.families.front()};
  }
  if (gap.modules > 0) {
    result.support.status = running.all.empty() ? Support::kNone : Support::kPartial;
    result.support.gaps.push_back(std::move(gap));
  }
  return result;
}

/// The first error that the code would meet with `driver`; else the first doubt whether it loads.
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

FileSupport best_alternative(Judging& judging, const Alternatives& files, const GpuHandle& gpu) {
  std::vector<FileSupport> results;
  for (const SurveyedFile& file : files) results.push_back(support_of(judging, file, gpu));
  return std::ranges::min(results, {}, [&](const FileSupport& result) {
    const bool works = result.support.status >= Support::kJit &&
                       (files.size() == 1 || !loading_trouble(result, gpu, judging.query.driver));
    return std::tuple(!works, -static_cast<int>(result.support.status), result.support.oldest_driver);
  });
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
void add_foreign(Judging& judging, const SurveyedFile& file, ArchSupport& sum) {
  std::int64_t modules = 0;
  for (const ModuleFamily& family : file.families) modules += std::ssize(family.modules);
  if (file.special->fails_beyond.empty() || sum.arch <= file.special->to) {
    sum.specialised += modules;
    sum.set_aside.push_back({file.name, modules});
  } else if (judging.judge.accepts_file(file.name, sum.arch)) {
    sum.accepted += modules;
  } else {
    sum.status = std::min(sum.status, Support::kPartial);
    sum.gaps.push_back({file.name, modules, modules, {}, file.special->fails_beyond});
  }
}

FileSupport support_of(Judging& judging, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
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
      add_foreign(judging, files.front(), sum);
      continue;
    }
    FileSupport file = best_alternative(judging, files, gpu);
    const std::uint64_t bytes = is_own(files) || !has_own ? code_bytes(files.front()) : 0;
    own_bytes += bytes;
    in_running_files += file.support.status != Support::kNone ? bytes : 0;
    in_machine_code += file.support.has_machine_code ? bytes : 0;
    sum.specialised += file.support.specialised;
    sum.accepted += file.support.accepted;
    if (!file.support.gaps.empty() && (judging.judge.accepts_file(file.support.gaps[0].file, sum.arch) ||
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
  if (total.support.status != Support::kNone) total.support.damage = judging.damage.on(total.support.arch);
  total.support.unknown = judging.damage.unknown_on(total.support.arch);
  if (!total.support.damage.empty() || !total.support.unknown.empty()) total.support.status = Support::kPartial;
  if (!total.support.newer_than_tables.empty()) total.support.oldest_driver.reset();
  return total;
}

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

GpuSupport answer_for_device(Judging& judging, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
  const FileSupport total = support_of(judging, code, gpu);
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
    for (const Gap& gap : support.gaps) modules += gap.modules;
    answer.answer =
        support.status == Support::kNone
            ? "not supported: there is no code that runs on " + arch
            : formatted("only partly supported: there is no code for {} in {}, whose kernels fail with error 209", arch,
                        counted(modules, "module"));
    if (const auto trouble = loading_trouble(total, gpu, judging.query.driver);
        trouble && support.status == Support::kPartial)
      answer.findings.push_back(*trouble);
    if (!total.lacking.empty()) add_build_fixes(*total.lacking.front(), judging.query.driver, answer);
  } else if (const auto trouble = loading_trouble(total, gpu, judging.query.driver)) {
    const bool fails = trouble->severity == Severity::kError;
    answer.answer = (fails ? "not supported with this driver: " : "unknown: ") + trouble->message;
    answer.findings.push_back(*trouble);
    const auto& driver = judging.query.driver;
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
GpuSupport answer_for(Judging& judging, const std::vector<Alternatives>& code, const GpuHandle& gpu) {
  const std::string_view host_cpu = judging.query.host_cpu.empty() ? gpu->host_cpu : judging.query.host_cpu;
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
  GpuSupport answer = answer_for_device(judging, mismatch ? code : loading, gpu);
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
  Judging judging{query, GapJudge(query.accepted), Damage(inputs, warnings)};
  Compatibility result{.set_aside = std::move(set_aside), .verified = judging.damage.is_complete()};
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
    if (!query.named_gpus_only) result.architectures.push_back(support_of(judging, code, gpu).support);
  }
  for (const GpuHandle& gpu : query.gpus) result.gpus.push_back(answer_for(judging, code, gpu));
  // With no GPU named, every row of the table is the answer.
  if (std::ranges::any_of(inputs, &Input::incomplete) || (query.gpus.empty() && judging.damage.is_found()))
    result.standing = Standing::kDamaged;
  if (!std::ranges::all_of(result.gpus, &GpuSupport::supported)) result.standing = Standing::kFails;
  return result;
}

}  // namespace launchcheck
