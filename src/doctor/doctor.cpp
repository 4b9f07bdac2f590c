#include "doctor/doctor.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/parallel.hpp"
#include "doctor/package_check.hpp"

namespace launchcheck {
namespace {

/// 12.8 for "libbitsandbytes_cuda128.so".
std::optional<Version> cuda_in_file_name(const std::string& name) {
  const std::string digits = name.substr(name.rfind("cuda") + 4, 3);
  return to_count(digits) && digits.size() == 3 ? Version::parse(digits.substr(0, 2) + "." + digits[2]) : std::nullopt;
}

/// With no PyTorch to choose among its files for several CUDAs, the package is judged by the one that does best. A note
/// names the CUDAs with which it does as well.
void pick_best_binary(PackageCheck& checked) {
  std::map<Version, const PackageBinary*> by_cuda;
  std::erase_if(checked.binaries, [&](const PackageBinary* binary) {
    const std::string name = name_in(binary->path);
    const auto cuda =
        any_glob_matches(checked.package.facts.picks_among, name) ? cuda_in_file_name(name) : std::nullopt;
    if (cuda) by_cuda[*cuda] = binary;
    return cuda.has_value();
  });
  std::map<PackageStatus, std::vector<Version>> by_status;
  for (const auto& [cuda, binary] : by_cuda) {
    PackageCheck alone{checked.on, checked.package, {binary}};
    Warnings unused;
    check_device_code(alone, unused);
    check_driver(alone, cuda);
    by_status[alone.report.status].push_back(cuda);
  }
  if (by_status.empty()) return;
  const auto& [status, best] = *by_status.begin();
  checked.report.cuda = best.front();
  checked.binaries.push_back(by_cuda.at(best.front()));
  checked.report.grounds.push_back(name_in(checked.binaries.back()->path));
  if (by_status.size() == 1) return;
  std::vector<std::string> releases;
  for (const Version& cuda : best) releases.push_back(cuda.text());
  checked.report.notes.push_back(
      formatted("it loads the file for {}'s CUDA, and this holds only with those for CUDA {}",
                checked.package.facts.cuda_follows, list_in_words(releases, releases.size())));
}

/// Of its files for several CUDAs, the package loads the nearest that is not newer, else the nearest newer one.
void pick_binaries(PackageCheck& checked) {
  const Package& package = checked.package;
  if (package.facts.picks_among.empty()) return;
  const Package* leader = checked.on.inventory.find(package.facts.cuda_follows);
  if (leader == nullptr) return pick_best_binary(checked);
  if (!leader->cuda) {
    checked.report.add(PackageStatus::kFails, Rule::kCpuOnly,
                       formatted("it takes its CUDA from {} {}, which has none", leader->name, leader->version));
    return;
  }
  const Version& wanted = *leader->cuda;
  std::optional<std::pair<int, const PackageBinary*>> best;
  std::erase_if(checked.binaries, [&](const PackageBinary* binary) {
    if (!any_glob_matches(package.facts.picks_among, name_in(binary->path))) return false;
    const auto cuda = cuda_in_file_name(name_in(binary->path));
    if (!cuda || cuda->major_part() != wanted.major_part()) return true;
    const int distance = *cuda <= wanted ? wanted.minor_part() - cuda->minor_part() : 100 + cuda->minor_part();
    if (!best || distance < best->first) best = {distance, binary};
    return true;
  });
  if (best) {
    checked.binaries.push_back(best->second);
    checked.report.grounds.push_back(name_in(best->second->path));
  } else {
    checked.report.add(PackageStatus::kFails, Rule::kMixedCuda,
                       formatted("it has no library for CUDA {}, which {} {} is built for", wanted.major_part(),
                                 leader->name, leader->version));
  }
}

void check_conflicts(PackageCheck& checked) {
  const auto release = checked.package.release();
  for (const PackageConflict& conflict : package_conflicts()) {
    if (conflict.package != checked.package.name || release < conflict.from || release > conflict.to) continue;
    const Package* other = checked.on.inventory.find(conflict.beside);
    if (other == nullptr || other->release() < conflict.beside_from) continue;
    Finding& finding = checked.report.add(PackageStatus::kFails, Rule::kMissingLibrary,
                                          formatted("it needs a {} before {}, and the environment has {}", other->name,
                                                    conflict.beside_from.text(), other->version));
    finding.notes = {std::string(conflict.effect)};
    finding.fixes = {older_release_fix(*other, conflict.beside_from)};
  }
}

bool has_dropped_gpu(const Package& package, const Gpu& gpu) {
  return package.library != nullptr && package.library->has_dropped(gpu.arch.capability) &&
         package.release() >= package.library->dropped_in;
}

void check_package(PackageCheck& checked, Warnings& warnings) {
  const Package& package = checked.package;
  checked.report = {package.name, package.version, package.cuda, package.library != nullptr};
  checked.report.set_aside = package.set_aside;
  if (package.is_cpu_only) {
    const bool is_for_others = contains(package.version, "+rocm") || contains(package.version, "+xpu");
    Finding& finding = checked.report.add(
        PackageStatus::kFails, Rule::kCpuOnly,
        is_for_others ? "this build is for another vendor's GPUs" : "this build runs only on the CPU");
    if (package.members.size() > 1 && package.members.front()->name == package.members.back()->name + "-gpu")
      finding.notes.push_back(formatted("{} has overwritten its files", package.members.back()->name));
    return;
  }
  if (const auto mismatch = check_host_cpu(package.host_files, checked.on.host_cpu)) {
    checked.report.add(PackageStatus::kFails, Rule::kHostCpu, mismatch->message);
    return;
  }
  if (!package.damage.empty()) {
    Finding& finding =
        checked.report.add(PackageStatus::kUnknown, Rule::kNoImage, "some of its files are damaged or missing");
    finding.notes = {package.damage.front()};
    finding.fixes = {reinstall_fix(package)};
  }
  if (has_dropped_gpu(package, *checked.on.gpu)) {
    checked.report
        .add(PackageStatus::kFails, Rule::kNoImage,
             formatted("there is no support for {}, which was dropped in {}", checked.on.gpu->arch.capability.name(),
                       package.library->dropped_in->text()))
        .notes = {"it still loads, and the calls that need a kernel fail"};
    return;
  }
  pick_binaries(checked);
  if (checked.report.status == PackageStatus::kFails) return;
  check_device_code(checked, warnings);
  if (const auto cuda = checked.report.cuda) check_driver(checked, *cuda);
  check_libraries(checked);
  check_compilers(checked);
  check_conflicts(checked);
}

/// The packages that load a library share its faults, unless they fail in the same way already.
void add_library_faults(PackageCheck& checked, const std::map<const Package*, PackageCheck*>& checks) {
  std::vector<const Package*> loaded(checked.loads.begin(), checked.loads.end());
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    const PackageCheck& library = *checks.at(loaded[i]);
    for (const Package* further : library.loads) {
      if (checked.loads.insert(further).second) loaded.push_back(further);
    }
  }
  std::ranges::sort(loaded, {}, &Package::name);
  for (const Package* package : loaded) {
    const PackageReport& library = checks.at(package)->report;
    checked.report.oldest_driver = std::max(checked.report.oldest_driver, library.oldest_driver);
    for (const Finding& finding : library.findings) {
      const bool is_error = finding.severity == Severity::kError;
      const bool is_about_code = finding.rule == Rule::kNoImage && library.status != PackageStatus::kFails;
      if ((!is_error && !is_about_code) || checked.report.has_error(finding.rule)) continue;
      Finding& added =
          checked.report.add(library.status, finding.rule,
                             formatted("in {} {}, which it loads, {}", library.name, library.version, finding.message));
      added.notes = finding.notes;
      added.fixes = finding.fixes;
      // PyTorch's wheels ask for one release of each library, so only another build of PyTorch changes that.
      const bool is_pinned = checked.package.facts.package == "torch" && !checked.package.is_conda();
      if (has_dropped_gpu(*package, *checked.on.gpu) && !is_pinned)
        added.fixes = {older_release_fix(*package, package->library->dropped_in.value())};
    }
  }
}

/// Programs use such a library only where the GPU allows.
void excuse_if_optional(PackageCheck& checked) {
  const auto is_optional = [](const PackageBinary* binary) {
    const SpecialFile* special = find_special_file(name_in(binary->path));
    return binary->code.modules.empty() || (special != nullptr && special->is_optional());
  };
  if (checked.package.library == nullptr || !checked.report.has_error(Rule::kNoImage) ||
      has_dropped_gpu(checked.package, *checked.on.gpu) || !std::ranges::all_of(checked.binaries, is_optional))
    return;
  checked.report = {checked.package.name, checked.package.version, checked.package.cuda, true};
  checked.report.set_aside = {{checked.package.name, 0, SetAside::Reason::kOptional}};
}

/// onnxruntime's CPU edition is a distribution of its own, which other packages ask for.
bool is_cpu_edition_on_purpose(const Package& package, const Inventory& inventory) {
  const bool is_cpu_edition = package.is_cpu_only && package.facts.distributions.starts_with(package.name + "-gpu");
  return is_cpu_edition &&
         std::ranges::any_of(inventory.gpu_packages(), [](const Package* other) { return !other->is_cpu_only; });
}

EnvironmentReport report_on(const Inventory& inventory, const GpuHandle& gpu, const DoctorQuery& query,
                            Warnings& warnings) {
  EnvironmentReport report{inventory.environment().name, gpu, query.driver};
  TargetMachine on{inventory, gpu, query.driver,
                   !query.host_cpu.empty()  ? query.host_cpu
                   : !gpu->host_cpu.empty() ? gpu->host_cpu
                                            : inventory.host_cpu()};
  if (const auto own = driver_in_image(inventory.environment());
      query.driver && gpu->forward_compatible && own > query.driver) {
    on.driver = own;
    report.notes.push_back(
        formatted("the image's cuda-compat library is taken to stand in for driver {}", own->text()));
  }
  std::deque<PackageCheck> checks;
  std::map<const Package*, PackageCheck*> by_package;
  for (const Package* package : inventory.gpu_packages()) {
    if (is_cpu_edition_on_purpose(*package, inventory)) {
      report.notes.push_back(
          formatted("{0} {1} runs only on the CPU; {0}-gpu would take its place", package->name, package->version));
    } else {
      by_package[package] = &checks.emplace_back(PackageCheck{on, *package, package->binaries});
    }
  }
  std::vector<Warnings> remarks(checks.size());
  parallel_for(checks.size(), [&](std::size_t i) {
    check_package(checks[i], remarks[i]);
    excuse_if_optional(checks[i]);
  });
  for (const Warnings& some : remarks) std::ranges::copy(some, std::back_inserter(warnings));

  std::set<const Package*> loaded;
  bool has_users = false;
  for (PackageCheck& checked : checks) {
    if (checked.package.library != nullptr) continue;
    has_users = true;
    if (checked.report.status != PackageStatus::kFails) add_library_faults(checked, by_package);
    loaded.insert(checked.loads.begin(), checked.loads.end());
  }
  std::vector<std::string> unused;
  for (PackageCheck& checked : checks) {
    PackageReport& result = checked.report;
    // Installers leave the libraries of an earlier CUDA behind.
    if (result.is_library && has_users && !loaded.contains(&checked.package)) {
      if (result.status == PackageStatus::kFails) unused.push_back(result.name);
      continue;
    }
    if (result.is_library && result.grounds.empty() && result.findings.empty() && result.set_aside.empty()) continue;
    add_fixes(checked);
    std::ranges::copy(checked.package.damage, std::back_inserter(report.damage));
    std::ranges::stable_sort(result.findings, {}, &Finding::severity);
    report.packages.push_back(std::move(result));
  }
  if (auto container = check_container(inventory.environment(), *gpu, query.driver);
      container && !report.packages.empty())
    report.packages.push_back(std::move(*container));
  if (!unused.empty())
    report.notes.push_back(formatted("set aside {}, which would fail, as no package here needs {}",
                                     list_in_words(unused, 3), unused.size() == 1 ? "it" : "them"));
  return report;
}

}  // namespace

Finding& PackageReport::add(PackageStatus level, Rule rule, std::string message) {
  status = std::max(status, level);
  return findings.emplace_back(
      Finding{.rule = rule,
              .severity = level == PackageStatus::kFails ? Severity::kError : Severity::kWarning,
              .message = std::move(message),
              .open = level == PackageStatus::kUnknown});
}

bool PackageReport::has_error(Rule rule) const {
  return std::ranges::any_of(
      findings, [&](const Finding& finding) { return finding.rule == rule && finding.severity == Severity::kError; });
}

Diagnosis diagnose(const DoctorQuery& query, Warnings& warnings) {
  Diagnosis diagnosis;
  std::vector<std::string> names;
  for (Environment& environment : find_environments(query.paths)) {
    const Inventory inventory(std::move(environment));
    names.push_back(inventory.environment().name);
    const Input& trouble = inventory.environment().trouble;
    std::ranges::copy(trouble.warnings, std::back_inserter(warnings));
    if (trouble.incomplete) diagnosis.standing = std::max(diagnosis.standing, Standing::kDamaged);
    for (const GpuHandle& gpu : query.gpus) {
      EnvironmentReport report = report_on(inventory, gpu, query, warnings);
      if (report.packages.empty()) continue;
      if (&gpu == query.gpus.data()) std::ranges::copy(report.damage, std::back_inserter(warnings));
      if (!report.damage.empty()) diagnosis.standing = std::max(diagnosis.standing, Standing::kDamaged);
      if (std::ranges::count(report.packages, PackageStatus::kFails, &PackageReport::status) > 0)
        diagnosis.standing = Standing::kFails;
      diagnosis.environments.push_back(std::move(report));
    }
  }
  if (diagnosis.environments.empty())
    fail("{}: holds no package that uses a GPU{}", list_in_words(names, 3),
         warnings.empty() ? "" : " and can be read (" + warnings.front() + ")");
  return diagnosis;
}

}  // namespace launchcheck
