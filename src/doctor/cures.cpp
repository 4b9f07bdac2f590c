#include "doctor/cures.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "doctor/package_traits.hpp"
#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

Fix aimed_at(const Environment& environment, Fix fix) {
  Installation& installation = fix.installation.value();
  if (!environment.is_active)
    installation.into.place =
        installation.into.installer == Installer::kConda ? environment.prefix : environment.interpreter;
  return fix;
}

Fix fix_of(const Examination& exam, Remedy remedy, Installation installation) {
  installation.into.installer = exam.package.installer;
  installation.into.is_windows = exam.package.is_for_windows();
  if (installation.package.empty()) installation.package = exam.package.name;
  return aimed_at(exam.on.inventory.environment(), {.remedy = remedy, .installation = std::move(installation)});
}

BuildQuery wish_of(const Setting& on, const Package& package) {
  return {package.facts.package,
          package.version,
          {package.installer},
          on.gpu,
          on.driver,
          on.host_cpu,
          package.cuda ? std::optional(package.cuda->major_part()) : std::nullopt};
}

/// All packages should end on one CUDA, and PyTorch has the least choice.
BuildQuery wish_beside_torch(const Setting& on, const Package& package) {
  BuildQuery wish = wish_of(on, package);
  const Package* torch = on.inventory.find("torch");
  if (torch == nullptr || torch == &package || !torch->cuda) return wish;
  const auto theirs = nearest_build_or_driver(wish_of(on, *torch));
  wish.preferred_cuda = (theirs ? theirs->change.toolkit : torch->cuda).value().major_part();
  return wish;
}

/// Adds the packages that have to change with it, and those of its own that would stay in the way.
Fix completed(const Setting& on, const Package& package, Fix fix) {
  Installation& installation = fix.installation.value();
  const bool is_conda = installation.into.installer == Installer::kConda;
  for (const Package* other : on.inventory.gpu_packages()) {
    const bool is_twin =
        other->facts.comes_with == package.facts.package && other->name.starts_with(package.facts.package);
    if (!is_twin) continue;
    const bool stays = installation.release.empty() && !is_conda;
    installation.requirements.push_back(other->name +
                                        (stays ? "==" + other->version.substr(0, other->version.find('+')) : ""));
  }
  const std::string wanted =
      installation.requirements.front().substr(0, installation.requirements.front().find_first_of("[=>"));
  const std::string variant = formatted("cuda{}", installation.cuda.value().major_part());
  bool shares_files = false;
  for (const Distribution* member : package.members) {
    const bool is_other_variant = contains(member->name, "-cuda1") && !contains(member->name, variant);
    const bool is_cpu_edition = wanted == member->name + "-gpu";
    if (!is_conda && (is_other_variant || is_cpu_edition)) installation.removals.push_back(member->name);
    shares_files |= is_cpu_edition || (is_other_variant && contains(wanted, variant));
  }
  // Removing one of two that share a folder damages the other.
  const auto is_wanted = [&](const Distribution* member) { return member->name == wanted; };
  if (shares_files && !is_conda && std::ranges::any_of(package.members, is_wanted))
    installation.removals.push_back(wanted);
  return aimed_at(on.inventory.environment(), std::move(fix));
}

bool has_builds(const Package& package) {
  return std::ranges::any_of(package_builds(),
                             [&](const PackageBuild& build) { return build.package == package.facts.package; });
}

std::optional<Fix> published_cure(const Setting& on, const Package& package, bool may_change_driver) {
  const BuildQuery wish = wish_beside_torch(on, package);
  auto fix = may_change_driver ? nearest_build_or_driver(wish) : nearest_build(wish);
  return fix ? std::optional(completed(on, package, std::move(*fix))) : std::nullopt;
}

/// The CUDA to build with: that of PyTorch, once PyTorch works.
std::optional<Version> cuda_to_build_with(const Setting& on) {
  const Package* torch = on.inventory.find("torch");
  const auto theirs = torch != nullptr ? nearest_build_or_driver(wish_of(on, *torch)) : std::nullopt;
  if (!theirs) return std::nullopt;
  const Version& cured = theirs->change.toolkit.value();
  const bool stays = theirs->installation.value().release.empty() && torch->cuda &&
                     torch->cuda->major_part() == cured.major_part() && toolkit_builds_for(*torch->cuda, on.gpu->arch);
  return stays ? torch->cuda : cured;
}

void add_cures_of_unlisted(const Examination& exam, const Finding& finding, std::vector<Fix>& fixes) {
  const Package& package = exam.package;
  const bool is_extension = std::ranges::any_of(exam.binaries, [](const PackageBinary* binary) {
    return std::ranges::any_of(binary->needed, is_torch_cuda_library);
  });
  const auto is_later = [&](const PackageBinary* binary) {
    return std::ranges::all_of(binary->code.modules, [&](const Module& module) {
      return std::ranges::all_of(module.images, [&](const Image& image) {
        return !image.info.target || image.info.target->capability > exam.on.gpu->arch.capability;
      });
    });
  };
  // Releases add newer GPUs, and drop older ones.
  const bool gpu_is_too_old = finding.rule == Rule::kNoImage && std::ranges::all_of(exam.binaries, is_later);
  const bool wants_newer = finding.rule == Rule::kMixedCuda ? package.cuda < exam.on.inventory.find("torch")->cuda
                                                            : finding.rule == Rule::kNoImage && !gpu_is_too_old;
  if (is_extension && package.installer != Installer::kConda) {
    const std::string exact = package.version.substr(0, package.version.find('+'));
    fixes.push_back(fix_of(exam, Remedy::kBuildFromSource,
                           {.cuda = cuda_to_build_with(exam.on),
                            .requirements = {package.name + (exact.empty() ? "" : "==" + exact)},
                            .replaces = true,
                            .build_variables = {"TORCH_CUDA_ARCH_LIST=" + exam.on.gpu->arch.capability.dotted()}}));
  }
  if (wants_newer)
    fixes.push_back(fix_of(exam, Remedy::kNewerRelease, {.requirements = {package.name}, .upgrades = true}));
}

/// A package that comes with PyTorch is cured by PyTorch's cure, if that is another build than the installed one.
std::optional<Fix> cure_through_torch(const Examination& exam, const Finding& finding) {
  const Package* torch = exam.on.inventory.find("torch");
  if (torch == nullptr || torch == &exam.package) return std::nullopt;
  if (exam.package.facts.comes_with != "torch" && finding.rule != Rule::kCpuOnly) return std::nullopt;
  auto fix = published_cure(exam.on, *torch, finding.rule != Rule::kDriverVersion);
  const bool is_installed_build = fix && fix->installation->release.empty() && fix->change.toolkit == torch->cuda;
  const bool reinstalls_it = exam.package.name.starts_with("torch");
  return is_installed_build && !reinstalls_it ? std::nullopt : fix;
}

std::vector<Fix> cures_for(const Examination& exam, const Finding& finding) {
  const Package& package = exam.package;
  std::vector<Fix> fixes;
  const bool is_about_driver = finding.rule == Rule::kDriverVersion || finding.rule == Rule::kPtxVersion;
  if (exam.on.gpu->arch.tegra && finding.rule != Rule::kMixedCuda)
    fixes.push_back(fix_of(exam, Remedy::kJetPackBuild, {}));
  if (has_builds(package)) {
    if (auto fix = published_cure(exam.on, package, !is_about_driver || finding.fixes.empty()))
      fixes.push_back(std::move(*fix));
  } else if (auto fix = cure_through_torch(exam, finding)) {
    fixes.push_back(std::move(*fix));
  } else if (finding.rule == Rule::kHostCpu) {
    fixes.push_back(fix_of(exam, Remedy::kOwnCpuBuild, {.requirements = {package.name}, .replaces = true}));
  } else if (!package.facts.package.empty() && !is_about_driver) {
    fixes.push_back(fix_of(exam, Remedy::kNewerRelease, {.requirements = {package.name}, .upgrades = true}));
  } else if (!is_about_driver) {
    add_cures_of_unlisted(exam, finding, fixes);
  }
  if (fixes.empty() && finding.fixes.empty()) fixes.push_back(fix_of(exam, Remedy::kNoBuild, {}));
  return fixes;
}

}  // namespace

void add_cures(Examination& exam) {
  for (Finding& finding : exam.health.findings) {
    const bool has_own_cure =
        finding.rule == Rule::kMissingLibrary || (finding.rule == Rule::kRuntimeCompiler && !finding.fixes.empty());
    const bool is_curable = finding.severity == Severity::kError || finding.rule == Rule::kMixedCuda;
    if (has_own_cure || !is_curable || exam.package.is_library) continue;
    const std::vector<Fix> fixes = cures_for(exam, finding);
    finding.fixes.insert(finding.fixes.begin(), fixes.begin(), fixes.end());
  }
}

std::vector<Fix> library_cures(const Examination& exam, const std::set<std::string>& files) {
  const Package& package = exam.package;
  if (std::ranges::any_of(files, is_torch_cuda_library)) {
    BuildQuery wish = wish_of(exam.on, package);
    wish.package = "torch";
    wish.version.clear();
    wish.required_cuda = wish.preferred_cuda;
    auto fix = nearest_build_or_driver(wish);
    return fix ? std::vector{aimed_at(exam.on.inventory.environment(), std::move(*fix))} : std::vector<Fix>();
  }
  // The package's own requirements name the releases that it was built with.
  BuildQuery wish = wish_beside_torch(exam.on, package);
  if (package.cuda) wish.required_cuda = package.cuda->major_part();
  const bool is_conda = package.installer == Installer::kConda;
  if (auto fix = is_conda ? std::nullopt : nearest_build(wish); fix && fix->installation->release.empty()) {
    Installation& installation = *fix->installation;
    if (contains(installation.requirements.front(), "[") || !installation.index.empty())
      return {
          fix_of(exam, Remedy::kInstallLibraries, {.cuda = package.cuda, .requirements = installation.requirements})};
  }
  Installation installation{.cuda = package.cuda, .index = is_conda ? "conda-forge" : ""};
  const int own_major =
      wish.required_cuda.value_or(wish.preferred_cuda.value_or(newest_toolkit_for(exam.on.gpu->arch).major_part()));
  for (const std::string& file : files) {
    const CudaLibrary* library = find_cuda_library(file);
    if (library == nullptr) continue;
    const int major = library->major_of(file).value_or(own_major);
    const std::string number(words(file.substr(0, file.find(".dll")), "._").back());
    const bool has_own_releases = library->stem == "libcudnn" && to_count(number);
    std::string requirement = library->distribution(major, is_conda) +
                              (has_own_releases ? formatted("{}{}.*", is_conda ? "=" : "==", number) : "");
    if (std::ranges::count(installation.requirements, requirement) == 0)
      installation.requirements.push_back(std::move(requirement));
  }
  if (is_conda) installation.requirements.push_back(formatted("cuda-version={}", own_major));
  return {fix_of(exam, Remedy::kInstallLibraries, std::move(installation))};
}

std::vector<Fix> compiler_cures(const Examination& exam, const RuntimeCompiler& compiler, const Version& cuda) {
  const Version& first = exam.on.gpu->arch.first_toolkit;
  const CudaLibrary* library = find_cuda_library(compiler.file);
  if (library == nullptr || first.major_part() != cuda.major_part()) return {};
  const bool is_conda = exam.package.installer == Installer::kConda;
  const std::string name = library->distribution(cuda.major_part(), is_conda);
  const std::string requirement =
      formatted("{}>={}{}", name, first.text(), contains(name, "-cu1") ? "" : formatted(",<{}", cuda.major_part() + 1));
  return {fix_of(exam, Remedy::kNewerCompiler,
                 {.package = std::string(compiler.name),
                  .cuda = first,
                  .requirements = {requirement},
                  .index = is_conda ? "conda-forge" : ""})};
}

Fix older_release_cure(const Examination& exam, const Package& other, const Version& below) {
  return aimed_at(
      exam.on.inventory.environment(),
      {.remedy = Remedy::kOlderRelease,
       .installation = Installation{
           .package = other.name, .requirements = {other.name + "<" + below.text()}, .into = {other.installer}}});
}

}  // namespace launchcheck
