// Which change of packages clears a finding. advice/ has the words.

#include <algorithm>

#include "advice/askers.hpp"
#include "doctor/package_check.hpp"
#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

Fix fix_of(const Package& package, Remedy remedy, Installation installation) {
  installation.into = package.into;
  if (installation.package.empty()) installation.package = package.name;
  return {.remedy = remedy, .installation = std::move(installation)};
}

/// None where an index may have someone else's package of that name.
std::vector<std::string> requirement_of(const Package& package, bool keeps_version) {
  if (!package.members.front()->is_from_index) return {};
  if (!keeps_version || package.version.empty()) return {package.name};
  return {package.name + (package.is_conda() ? "=" : "==") + without_build(package.version)};
}

Fix newer_release_fix(const Package& package) {
  return fix_of(package, Remedy::kNewerRelease, {.requirements = requirement_of(package, false), .upgrades = true});
}

BuildQuery query_of(const TargetMachine& on, const Package& package) {
  return {.package = package.facts.package,
          .version = package.version,
          .into = package.into,
          .gpu = on.gpu,
          .driver = on.driver,
          .host_cpu = on.host_cpu.empty() && !package.host_files.empty() ? package.host_files.front().cpu : on.host_cpu,
          .preferred_cuda = package.cuda ? std::optional(package.cuda->major_part()) : std::nullopt,
          .installed = on.inventory.distributions()};
}

/// All packages should end on one CUDA, and PyTorch has the least choice.
BuildQuery query_beside_torch(const TargetMachine& on, const Package& package) {
  BuildQuery query = query_of(on, package);
  const Package* torch = on.inventory.find("torch");
  if (torch == nullptr || torch == &package || !torch->cuda) return query;
  const auto theirs = nearest_build_or_driver(query_of(on, *torch));
  query.preferred_cuda = (theirs ? theirs->change.toolkit : torch->cuda).value().major_part();
  return query;
}

std::optional<Fix> published_fix(const TargetMachine& on, const Package& package, bool may_change_driver) {
  const BuildQuery query = query_beside_torch(on, package);
  return may_change_driver ? nearest_build_or_driver(query) : nearest_build(query);
}

/// The CUDA to build with: that of PyTorch, once PyTorch works.
std::optional<Version> cuda_to_build_with(const TargetMachine& on) {
  const Package* torch = on.inventory.find("torch");
  const auto theirs = torch != nullptr ? nearest_build_or_driver(query_of(on, *torch)) : std::nullopt;
  if (!theirs) return std::nullopt;
  const Version& fixed = theirs->change.toolkit.value();
  const bool stays = theirs->installation.value().release.empty() && torch->cuda &&
                     torch->cuda->major_part() == fixed.major_part() && toolkit_builds_for(*torch->cuda, on.gpu->arch);
  return stays ? torch->cuda : fixed;
}

Fix source_build_fix(const PackageCheck& checked, const BuildRecipe& build) {
  const Distribution& own = *checked.package.members.front();
  const Capability gpu = checked.on.gpu->arch.capability;
  Installation installation{
      .cuda = cuda_to_build_with(checked.on),
      .requirements = own.source.empty() ? requirement_of(checked.package, true) : std::vector{own.source},
      .replaces = true,
      .is_editable = own.is_editable};
  for (const std::string_view variable : words(build.variables)) {
    installation.build_variables.push_back(
        filled(variable, {{"cc", gpu.dotted()}, {"major", std::to_string(gpu.sm / 10)}}).value());
  }
  return fix_of(checked.package, Remedy::kBuildFromSource, std::move(installation));
}

/// No table says which release that is, so there is no command.
Fix older_cuda_fix(const Package& package, const Version& cuda) {
  return fix_of(package, Remedy::kOlderRelease, {.cuda = cuda});
}

/// Releases add newer GPUs, and drop older ones.
bool is_built_for_later_gpus(const PackageCheck& checked) {
  const auto is_later = [&](const Image& image) {
    return !image.info.target || image.info.target->capability > checked.on.gpu->arch.capability;
  };
  return !checked.binaries.empty() && std::ranges::all_of(checked.binaries, [&](const PackageBinary* binary) {
    return std::ranges::all_of(binary->code.modules,
                               [&](const Module& module) { return std::ranges::all_of(module.images, is_later); });
  });
}

void add_fixes_of_unlisted(const PackageCheck& checked, const Finding& finding, std::vector<Fix>& fixes) {
  const Package& package = checked.package;
  const Capability gpu = checked.on.gpu->arch.capability;
  const BuildRecipe& build = build_recipe_of(package.name);
  if (gpu < build.oldest_gpu) {
    fixes.emplace_back(fix_of(package, Remedy::kNotForThisGpu, {})).subject = build.oldest_gpu.value().name();
    return;
  }
  const bool gpu_is_too_old = finding.rule == Rule::kNoImage && is_built_for_later_gpus(checked);
  const bool wants_newer = finding.rule == Rule::kMixedCuda ? package.cuda < checked.on.inventory.find("torch")->cuda
                                                            : finding.rule == Rule::kNoImage && !gpu_is_too_old;
  if (links_torch(checked) && !package.is_conda()) fixes.push_back(source_build_fix(checked, build));
  if (wants_newer && !package.members.front()->is_editable) fixes.push_back(newer_release_fix(package));
  if (gpu_is_too_old && fixes.empty())
    fixes.push_back(older_cuda_fix(package, newest_toolkit_for(checked.on.gpu->arch)));
}

/// A package that comes with PyTorch is fixed with PyTorch, if that needs another build than the installed one.
std::optional<Fix> fix_through_torch(const PackageCheck& checked, const Finding& finding) {
  const Package* torch = checked.on.inventory.find("torch");
  if (torch == nullptr || torch == &checked.package) return std::nullopt;
  if (checked.package.facts.comes_with != "torch" && finding.rule != Rule::kCpuOnly) return std::nullopt;
  auto fix = published_fix(checked.on, *torch, finding.rule != Rule::kDriverVersion);
  const bool is_installed_build = fix && fix->installation->release.empty() && fix->change.toolkit == torch->cuda;
  const auto& until = checked.package.facts.same_cuda_until;
  // PyTorch's index has no build of a companion that is older than PyTorch itself.
  const bool reinstalls_it =
      checked.package.name.starts_with("torch") && !(until && until->release() < torch->release());
  return is_installed_build && !reinstalls_it ? std::nullopt : fix;
}

std::vector<Fix> fixes_for(const PackageCheck& checked, const Finding& finding) {
  const Package& package = checked.package;
  std::vector<Fix> fixes;
  const bool is_about_driver = finding.rule == Rule::kDriverVersion || finding.rule == Rule::kPtxVersion;
  if (checked.on.gpu->arch.tegra && finding.rule != Rule::kMixedCuda)
    fixes.push_back(fix_of(package, Remedy::kJetPackBuild, {}));
  if (has_builds(package.facts.package)) {
    if (auto fix = published_fix(checked.on, package, !is_about_driver || finding.fixes.empty()))
      fixes.push_back(std::move(*fix));
  } else if (auto fix = fix_through_torch(checked, finding)) {
    fixes.push_back(std::move(*fix));
  } else if (finding.rule == Rule::kHostCpu) {
    fixes.push_back(
        fix_of(package, Remedy::kOwnCpuBuild, {.requirements = requirement_of(package, false), .replaces = true}));
  } else if (finding.rule == Rule::kNoImage && !package.facts.package.empty() && is_built_for_later_gpus(checked)) {
    fixes.push_back(older_cuda_fix(package, newest_toolkit_for(checked.on.gpu->arch)));
  } else if (!package.facts.package.empty() && !is_about_driver) {
    fixes.push_back(newer_release_fix(package));
  } else if (!is_about_driver) {
    add_fixes_of_unlisted(checked, finding, fixes);
  }
  if (fixes.empty() && finding.fixes.empty()) {
    fixes.push_back(has_builds(package.facts.package) ? without_a_build(query_of(checked.on, package))
                                                      : fix_of(package, Remedy::kNoBuild, {}));
  }
  return fixes;
}

}  // namespace

void add_fixes(PackageCheck& checked) {
  for (Finding& finding : checked.report.findings) {
    const bool has_own_fix =
        finding.rule == Rule::kMissingLibrary || (!finding.fixes.empty() && finding.fixes.front().installation);
    const bool needs_one = finding.severity == Severity::kError || finding.rule == Rule::kMixedCuda;
    if (has_own_fix || !needs_one || checked.package.library != nullptr) continue;
    const std::vector<Fix> fixes = fixes_for(checked, finding);
    finding.fixes.insert(finding.fixes.begin(), fixes.begin(), fixes.end());
    // Many users cannot change the driver.
    const DriverBranch* branch = checked.on.driver ? find_driver_branch(*checked.on.driver) : nullptr;
    if (fixes.empty() && finding.rule == Rule::kDriverVersion && !has_builds(checked.package.facts.package) &&
        branch != nullptr && checked.report.oldest_driver > checked.on.driver &&
        toolkit_builds_for(branch->max_cuda, checked.on.gpu->arch))
      finding.fixes.push_back(older_cuda_fix(checked.package, branch->max_cuda));
  }
}

std::vector<Fix> library_fixes(const PackageCheck& checked, const std::set<std::string>& files) {
  const Package& package = checked.package;
  if (std::ranges::any_of(files, is_torch_cuda_library)) {
    BuildQuery query = query_of(checked.on, package);
    query.package = "torch";
    query.version.clear();
    query.required_cuda = query.preferred_cuda;
    auto fix = nearest_build_or_driver(query);
    return fix ? std::vector{std::move(*fix)} : std::vector<Fix>();
  }
  // The package's own requirements name the releases that it was built with.
  BuildQuery query = query_beside_torch(checked.on, package);
  if (package.cuda) query.required_cuda = package.cuda->major_part();
  const bool is_conda = package.is_conda();
  if (auto fix = is_conda ? std::nullopt : nearest_build(query); fix && fix->installation->release.empty()) {
    const Installation& published = *fix->installation;
    if (contains(published.requirements.front(), "[") || !published.index.empty()) {
      Fix own =
          fix_of(package, Remedy::kInstallLibraries, {.cuda = package.cuda, .requirements = published.requirements});
      own.subject = fix->subject;
      return {own};
    }
  }
  Installation installation{.cuda = package.cuda, .index = is_conda ? "conda-forge" : ""};
  const int own_major = query.required_cuda.value_or(
      query.preferred_cuda.value_or(newest_toolkit_for(checked.on.gpu->arch).major_part()));
  for (const std::string& file : files) {
    const CudaLibrary* library = find_cuda_library(file);
    if (library == nullptr) continue;
    const int major = library->major_of(file).value_or(own_major);
    const std::string number(words(file.substr(0, file.find(".dll")), "._").back());
    std::string requirement = library->distribution(major, is_conda);
    if (library->has_dropped(checked.on.gpu->arch.capability) &&
        to_count(number) == library->dropped_in->major_part()) {
      requirement = library->before_dropping(major, is_conda);
    } else if (library->has_own_releases() && to_count(number)) {
      requirement += formatted("{}{}.*", is_conda ? "=" : "==", number);
    }
    if (std::ranges::count(installation.requirements, requirement) == 0)
      installation.requirements.push_back(std::move(requirement));
  }
  if (is_conda) installation.requirements.push_back(formatted("cuda-version={}", own_major));
  return {fix_of(package, Remedy::kInstallLibraries, std::move(installation))};
}

std::vector<Fix> compiler_fixes(const PackageCheck& checked, const RuntimeCompiler& compiler, const Version& cuda) {
  const Version& first = checked.on.gpu->arch.first_toolkit;
  const CudaLibrary* library = find_cuda_library(compiler.file);
  if (library == nullptr || first.major_part() != cuda.major_part()) return {};
  const bool is_conda = checked.package.is_conda();
  const std::string name = library->distribution(cuda.major_part(), is_conda);
  const std::string requirement =
      formatted("{}>={}{}", name, first.text(), contains(name, "-cu1") ? "" : formatted(",<{}", cuda.major_part() + 1));
  return {fix_of(checked.package, Remedy::kNewerCompiler,
                 {.package = std::string(compiler.name),
                  .cuda = first,
                  .requirements = {requirement},
                  .index = is_conda ? "conda-forge" : ""})};
}

Fix older_release_fix(const Package& package, const Version& below) {
  return fix_of(package, Remedy::kOlderRelease, {.requirements = {package.name + "<" + below.text()}});
}

Fix reinstall_fix(const Package& package) {
  // The index that a build with a label came from is not recorded.
  const bool is_plain = !contains(package.version, "+") && package.members.size() == 1;
  return fix_of(
      package, Remedy::kReinstall,
      {.requirements = is_plain ? requirement_of(package, true) : std::vector<std::string>(), .replaces = true});
}

}  // namespace launchcheck
