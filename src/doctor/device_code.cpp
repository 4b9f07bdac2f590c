#include <algorithm>

#include "base/glob.hpp"
#include "compat/compat.hpp"
#include "doctor/package_check.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// The model's other fixes are for whoever builds the code.
void add_driver_finding(PackageCheck& checked, const Finding& finding, const std::string& subject,
                        PackageStatus if_error = PackageStatus::kFails) {
  if (checked.report.has_error(finding.rule)) return;
  Finding& added = checked.report.add(finding.severity == Severity::kError ? if_error : PackageStatus::kUnknown,
                                      finding.rule, finding.message);
  added.notes = finding.notes;
  if (!subject.empty()) added.notes.insert(added.notes.begin(), "that is the CUDA of " + subject);
  std::ranges::copy_if(finding.fixes, std::back_inserter(added.fixes), [](const Fix& fix) {
    return fix.remedy == Remedy::kNewerDriver || fix.remedy == Remedy::kOlderDriver ||
           fix.remedy == Remedy::kForwardCompatibility;
  });
}

Input kernels_of(PackageCheck& checked) {
  Input code;
  for (const PackageBinary* binary : checked.binaries) {
    std::vector<const Module*> modules;
    for (const Module& module : binary->code.modules) modules.push_back(&module);
    if (modules.empty()) continue;
    if (has_no_kernels(modules)) {
      checked.report.set_aside.push_back({modules.front()->file, std::ssize(modules), SetAside::Reason::kNoKernels});
    } else {
      std::ranges::copy(binary->code.modules, std::back_inserter(code.modules));
    }
  }
  return code;
}

/// Files that a package's Python code picks for one architecture, and that say nothing of its other kernels.
bool is_only_loose_specific_code(const Input& code) {
  const auto is_specific = [](const Image& image) {
    return image.info.target && image.info.target->suffix != CodeTarget::Suffix::kNone;
  };
  return std::ranges::all_of(code.modules, [&](const Module& module) {
    return any_glob_matches("*.ptx|*.cubin", base_name(module.file)) && std::ranges::all_of(module.images, is_specific);
  });
}

std::string describe_gap(const Gap& gap) {
  std::vector<std::string> names;
  for (const std::string& kernel : gap.kernels) {
    const std::string name = "`" + shortened(function_name(kernel), 60) + "`";
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  if (gap.compiled_out > 0)
    return formatted("in {}, {} compiled out", base_name(gap.file),
                     list_in_words(names, 3) + (names.size() == 1 ? " is" : " are"));
  if (!gap.remark.empty()) return std::string(gap.remark);
  return formatted("{} lacks it in {} of {}{}", base_name(gap.file), gap.modules, counted(gap.of_modules, "module"),
                   names.empty() ? "" : ", which hold " + list_in_words(names, 3));
}

void add_gaps(PackageCheck& checked, const ArchSupport& support) {
  constexpr std::size_t kMostShown = 5;
  Finding& finding = checked.report.add(PackageStatus::kPartial, Rule::kNoImage,
                                        formatted("some kernels have no code that works on {}", support.arch.name()));
  for (const Gap& gap : support.gaps) {
    if (finding.notes.size() < kMostShown) finding.notes.push_back(describe_gap(gap));
  }
  if (support.gaps.size() > kMostShown) finding.notes.push_back("`launchcheck compat` names the other files");
  finding.notes.emplace_back("only a call that reaches one of them fails, and the package may test for the GPU first");
}

}  // namespace

void check_driver(PackageCheck& checked, const Version& cuda, const std::string& subject) {
  const Architecture& arch = checked.on.gpu->arch;
  if (arch.tegra) return;
  checked.report.oldest_driver = std::max(
      {checked.report.oldest_driver, oldest_driver_for_runtime(cuda), oldest_driver_for_cuda(arch.first_toolkit)});
  if (!checked.on.driver) return;
  for (const Finding& finding : check({.gpu = checked.on.gpu, .driver = checked.on.driver, .toolkit = cuda}).findings) {
    if (finding.rule == Rule::kDriverVersion) add_driver_finding(checked, finding, subject);
  }
}

void check_device_code(PackageCheck& checked, Warnings& warnings) {
  std::vector<Input> inputs;
  if (inputs.emplace_back(kernels_of(checked)).modules.empty()) return;
  PackageReport& result = checked.report;
  CompatQuery query{
      .gpus = {checked.on.gpu}, .driver = checked.on.driver, .host_cpu = checked.on.host_cpu, .named_gpus_only = true};
  Compatibility found;
  Warnings remarks;
  try {
    found = compatibility_of(inputs, query, remarks);
  } catch (const Error& error) {
    // Nothing but LTO IR, which the package links for the GPU that it finds.
    result.add(PackageStatus::kUnknown, Rule::kNoImage, error.what());
    return;
  }
  // Naming a gap's kernels unpacks it.
  query.names_kernels = found.gpus.front().support.status == Support::kPartial;
  if (query.names_kernels) found = compatibility_of(inputs, query, remarks);
  const GpuSupport& answer = found.gpus.front();
  const ArchSupport& support = answer.support;
  std::ranges::copy(support.set_aside, std::back_inserter(result.set_aside));
  result.oldest_driver = std::max(result.oldest_driver, support.oldest_driver);
  if (!support.unknown.empty() || !support.damage.empty()) {
    const std::string& cause = support.unknown.empty() ? support.damage : support.unknown;
    result.add(support.unknown.empty() ? PackageStatus::kFails : PackageStatus::kUnknown, Rule::kNoImage, cause);
    warnings.push_back(cause);
  } else if (support.status == Support::kNone && is_only_loose_specific_code(inputs.front())) {
    result.add(PackageStatus::kUnknown, Rule::kNoImage, "its only device code is written for other GPUs").notes = {
        "it may compile its other kernels as it runs; `launchcheck run --dry` shows those"};
  } else if (support.status == Support::kNone && answer.lack && answer.lack->rule != Rule::kNoImage) {
    add_driver_finding(checked, *answer.lack, "");
  } else if (support.status == Support::kNone) {
    Finding& finding =
        result.add(PackageStatus::kFails, Rule::kNoImage, "there is no code that runs on " + support.arch.name());
    if (answer.lack) finding.message = answer.lack->message;
    finding.notes = {"CUDA gives error 209, \"no kernel image is available for execution on the device\""};
    if (!answer.lack && !support.gaps.empty() && support.gaps.front().compiled_out > 0)
      finding.notes = {describe_gap(support.gaps.front())};
  } else if (support.status == Support::kPartial) {
    add_gaps(checked, support);
  } else if (support.status == Support::kJit) {
    result.status = std::max(result.status, PackageStatus::kJit);
    result.grounds.emplace_back(support.has_machine_code
                                    ? "machine code, and for some kernels PTX that the driver compiles"
                                    : "PTX, which the driver compiles at first use");
  } else {
    result.grounds.emplace_back("machine code");
  }
  for (const Finding& finding : answer.findings) {
    if (finding.rule == Rule::kHostCpu) continue;
    const bool is_for_some = finding.rule == Rule::kPtxVersion && support.has_machine_code;
    add_driver_finding(checked, finding, "", is_for_some ? PackageStatus::kPartial : PackageStatus::kFails);
    if (is_for_some)
      result.findings.back().notes = {
          "the kernels that have only PTX for this GPU fail, with error 222; the others run"};
  }
  if (support.unpromised && result.status <= PackageStatus::kJit)
    result.notes.push_back(
        formatted("it has no code for {} itself, and NVIDIA promises no other on a Jetson", support.arch.name()));
}

}  // namespace launchcheck
