#include "doctor/doctor.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/parallel.hpp"
#include "doctor/cures.hpp"

namespace launchcheck {
namespace {

/// 12.8 for "libbitsandbytes_cuda128.so".
std::optional<Version> cuda_in_file_name(const std::string& name) {
  const std::string digits = name.substr(name.rfind("cuda") + 4, 3);
  return to_count(digits) && digits.size() == 3 ? Version::parse(digits.substr(0, 2) + "." + digits[2]) : std::nullopt;
}

/// Of its files for several CUDAs, the package loads the nearest that is not newer, else the nearest newer one.
void pick_binaries(Examination& exam) {
  const Package& package = exam.package;
  const Package* leader =
      package.facts.picks_among.empty() ? nullptr : exam.on.inventory.find(package.facts.cuda_follows);
  if (leader == nullptr) return;
  if (!leader->cuda) {
    exam.health.add(Health::kFails, Rule::kCpuOnly,
                    formatted("it takes its CUDA from {} {}, which has none", leader->name, leader->version));
    return;
  }
  const Version& wanted = *leader->cuda;
  std::optional<std::pair<int, const PackageBinary*>> best;
  std::erase_if(exam.binaries, [&](const PackageBinary* binary) {
    if (!any_glob_matches(package.facts.picks_among, name_in(binary->path))) return false;
    const auto cuda = cuda_in_file_name(name_in(binary->path));
    if (!cuda || cuda->major_part() != wanted.major_part()) return true;
    const int distance = *cuda <= wanted ? wanted.minor_part() - cuda->minor_part() : 100 + cuda->minor_part();
    if (!best || distance < best->first) best = {distance, binary};
    return true;
  });
  if (best) {
    exam.binaries.push_back(best->second);
    exam.health.grounds.push_back(name_in(best->second->path));
  } else {
    exam.health.add(Health::kFails, Rule::kMixedCuda,
                    formatted("it has no library for CUDA {}, which {} {} is built for", wanted.major_part(),
                              leader->name, leader->version));
  }
}

void examine_conflicts(Examination& exam) {
  const auto release = exam.package.release();
  for (const PackageConflict& conflict : package_conflicts()) {
    if (conflict.package != exam.package.name || release < conflict.from || release > conflict.to) continue;
    const Package* other = exam.on.inventory.find(conflict.beside);
    if (other == nullptr || other->release() < conflict.beside_from) continue;
    Finding& finding = exam.health.add(Health::kFails, Rule::kMissingLibrary,
                                       formatted("it needs a {} before {}, and the environment has {}", other->name,
                                                 conflict.beside_from.text(), other->version));
    finding.notes = {std::string(conflict.effect)};
    finding.fixes = {older_release_cure(exam, *other, conflict.beside_from)};
  }
}

void examine(Examination& exam, Warnings& warnings) {
  const Package& package = exam.package;
  exam.health = {package.name, package.version, package.cuda, package.is_library};
  exam.health.set_aside = package.set_aside;
  if (package.is_cpu_only) {
    const bool is_for_others = contains(package.version, "+rocm") || contains(package.version, "+xpu");
    Finding& finding =
        exam.health.add(Health::kFails, Rule::kCpuOnly,
                        is_for_others ? "this build is for another vendor's GPUs" : "this build runs only on the CPU");
    if (package.members.size() > 1 && package.members.front()->name == package.members.back()->name + "-gpu")
      finding.notes.push_back(formatted("{} has overwritten its files", package.members.back()->name));
    return;
  }
  if (const auto mismatch = check_host_cpu(package.host_files, exam.on.host_cpu)) {
    exam.health.add(Health::kFails, Rule::kHostCpu, mismatch->message);
    return;
  }
  if (package.is_damaged)
    exam.health.add(Health::kUnknown, Rule::kNoImage, "some of its files are damaged or missing; install it again");
  pick_binaries(exam);
  if (exam.health.status == Health::kFails) return;
  examine_device_code(exam, warnings);
  if (package.cuda) examine_driver(exam, *package.cuda);
  examine_libraries(exam);
  examine_compilers(exam);
  examine_conflicts(exam);
}

/// A library that fails takes the packages that load it along, unless they fail in the same way already.
void add_library_faults(Examination& exam, const std::map<const Package*, Examination*>& exams) {
  std::vector<const Package*> loaded(exam.loads.begin(), exam.loads.end());
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    const Examination& library = *exams.at(loaded[i]);
    for (const Package* further : library.loads) {
      if (exam.loads.insert(further).second) loaded.push_back(further);
    }
  }
  std::ranges::sort(loaded, {}, &Package::name);
  for (const Package* package : loaded) {
    const PackageHealth& library = exams.at(package)->health;
    exam.health.oldest_driver = std::max(exam.health.oldest_driver, library.oldest_driver);
    for (const Finding& finding : library.findings) {
      if (finding.severity != Severity::kError || exam.health.has_error(finding.rule)) continue;
      Finding& added =
          exam.health.add(Health::kFails, finding.rule,
                          formatted("in {} {}, which it loads, {}", library.name, library.version, finding.message));
      added.notes = finding.notes;
      added.fixes = finding.fixes;
    }
  }
}

/// Programs use such a library only where the GPU allows.
void excuse_if_optional(Examination& exam) {
  const auto is_optional = [](const PackageBinary* binary) {
    const SpecialFile* special = find_special_file(name_in(binary->path));
    return binary->code.modules.empty() || (special != nullptr && special->is_optional());
  };
  if (!exam.package.is_library || !exam.health.has_error(Rule::kNoImage) ||
      !std::ranges::all_of(exam.binaries, is_optional))
    return;
  exam.health = {exam.package.name, exam.package.version, exam.package.cuda, true};
  exam.health.set_aside = {{exam.package.name, 0, SetAside::Reason::kOptional}};
}

/// NVIDIA's images bring a newer driver library, which the container runtime uses on data-centre GPUs.
std::optional<Version> driver_in_image(const Environment& environment) {
  constexpr std::string_view kLibrary = "libcuda.so.";
  std::optional<Version> newest;
  if (environment.kind != Environment::Kind::kImage) return newest;
  for (const char* folder : {"/usr/local/cuda/compat", "/usr/local/cuda/compat/lib.real"}) {
    for (const std::string& name : environment.tree->names_in(folder)) {
      if (name.starts_with(kLibrary)) newest = std::max(newest, Version::parse(name.substr(kLibrary.size())));
    }
  }
  return newest;
}

/// onnxruntime's CPU edition is a distribution of its own, which other packages ask for.
bool is_cpu_edition_on_purpose(const Package& package, const Inventory& inventory) {
  const bool is_cpu_edition = package.is_cpu_only && package.facts.distributions.starts_with(package.name + "-gpu");
  return is_cpu_edition &&
         std::ranges::any_of(inventory.gpu_packages(), [](const Package* other) { return !other->is_cpu_only; });
}

Checkup checkup_of(const Inventory& inventory, const GpuHandle& gpu, const DoctorQuery& query, Warnings& warnings) {
  Checkup checkup{inventory.environment().name, gpu, query.driver};
  Setting on{inventory, gpu, query.driver,
             !query.host_cpu.empty()  ? query.host_cpu
             : !gpu->host_cpu.empty() ? gpu->host_cpu
                                      : inventory.host_cpu()};
  if (const auto own = driver_in_image(inventory.environment());
      query.driver && gpu->forward_compatible && own > query.driver) {
    on.driver = own;
    checkup.notes.push_back(
        formatted("the image's cuda-compat library is taken to stand in for driver {}", own->text()));
  }
  std::deque<Examination> exams;
  std::map<const Package*, Examination*> by_package;
  for (const Package* package : inventory.gpu_packages()) {
    if (is_cpu_edition_on_purpose(*package, inventory)) {
      checkup.notes.push_back(
          formatted("{0} {1} runs only on the CPU; {0}-gpu would take its place", package->name, package->version));
    } else {
      by_package[package] = &exams.emplace_back(Examination{on, *package, package->binaries});
    }
  }
  std::vector<Warnings> remarks(exams.size());
  parallel_for(exams.size(), [&](std::size_t i) {
    examine(exams[i], remarks[i]);
    excuse_if_optional(exams[i]);
  });
  for (const Warnings& some : remarks) std::ranges::copy(some, std::back_inserter(warnings));

  std::set<const Package*> loaded;
  bool has_users = false;
  for (Examination& exam : exams) {
    if (exam.package.is_library) continue;
    has_users = true;
    if (exam.health.status != Health::kFails) add_library_faults(exam, by_package);
    loaded.insert(exam.loads.begin(), exam.loads.end());
  }
  std::vector<std::string> unused;
  for (Examination& exam : exams) {
    PackageHealth& health = exam.health;
    // Installers leave the libraries of an earlier CUDA behind.
    if (health.is_library && has_users && !loaded.contains(&exam.package)) {
      if (health.status == Health::kFails) unused.push_back(health.name);
      continue;
    }
    if (health.is_library && health.grounds.empty() && health.findings.empty() && health.set_aside.empty()) continue;
    add_cures(exam);
    std::ranges::stable_sort(health.findings, {}, &Finding::severity);
    checkup.packages.push_back(std::move(health));
  }
  if (!unused.empty())
    checkup.notes.push_back(formatted("set aside {}, which would fail, as no package here needs {}",
                                      list_in_words(unused, 3), unused.size() == 1 ? "it" : "them"));
  return checkup;
}

void note_editable_installs(const Inventory& inventory, Checkup& checkup) {
  if (const auto names = inventory.editable_installs(); !names.empty()) {
    checkup.notes.push_back(
        formatted("the files of {} lie outside the environment, as of any editable install; "
                  "`launchcheck compat` judges a source folder",
                  list_in_words(names, 3)));
  }
}

}  // namespace

Finding& PackageHealth::add(Health health, Rule rule, std::string message) {
  status = std::max(status, health);
  return findings.emplace_back(Finding{.rule = rule,
                                       .severity = health == Health::kFails ? Severity::kError : Severity::kWarning,
                                       .message = std::move(message),
                                       .open = health == Health::kUnknown});
}

bool PackageHealth::has_error(Rule rule) const {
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
      Checkup checkup = checkup_of(inventory, gpu, query, warnings);
      if (checkup.packages.empty()) continue;
      note_editable_installs(inventory, checkup);
      if (std::ranges::count(checkup.packages, Health::kFails, &PackageHealth::status) > 0)
        diagnosis.standing = Standing::kFails;
      diagnosis.checkups.push_back(std::move(checkup));
    }
  }
  if (diagnosis.checkups.empty())
    fail("{}: holds no package that uses a GPU{}", list_in_words(names, 3),
         warnings.empty() ? "" : " and can be read (" + warnings.front() + ")");
  return diagnosis;
}

}  // namespace launchcheck
