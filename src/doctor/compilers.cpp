// Whether the compilers that a package runs know the GPU.

#include <algorithm>

#include "base/file.hpp"
#include "doctor/package_check.hpp"
#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

struct FoundCompiler {
  Located file;
  std::optional<Version> cuda;
};

/// Each of NVIDIA's compilers holds the text that its `--version` prints.
std::optional<Version> release_of(const Located& file, const FileTree& tree) {
  if (file.owner != nullptr && file.owner->library != nullptr) return file.owner->release();
  constexpr std::string_view kMark = "Cuda compilation tools, release ";
  const auto content = in_context(file.path, [&] { return tree.open(file.path); });
  if (!content) return std::nullopt;
  RegionSearch search(*content);
  Buffer buffer;
  for (auto at = search.find(kMark, 0); at; at = search.find(kMark, *at + 1)) {
    const std::uint64_t start = *at + kMark.size();
    const auto text =
        content->read(start, std::min<std::uint64_t>(8, content->size() - start), "a version", buffer).text();
    if (const auto version = Version::parse(text.substr(0, text.find_first_not_of("0123456789.")))) return version;
  }
  return std::nullopt;
}

std::string pattern_of(const RuntimeCompiler& compiler, const Package& package) {
  const CudaLibrary* library = find_cuda_library(compiler.file);
  const bool for_windows = package.into.is_windows;
  if (library == nullptr || !compiler.file.starts_with("lib"))
    return std::string(compiler.file) + (for_windows ? ".exe" : "");
  std::string soname = package.cuda ? library->soname(package.cuda->major_part(), for_windows) : "";
  if (library->major_of(soname)) return soname;
  return for_windows ? lower(compiler.file.substr(3)) + "*_0.dll" : std::string(compiler.file) + ".so*";
}

/// The package's own copy, else NVIDIA's package of the same CUDA, else the system's.
std::optional<FoundCompiler> find_compiler(const PackageCheck& checked, const RuntimeCompiler& compiler) {
  const Inventory& inventory = checked.on.inventory;
  const FileTree& tree = *inventory.environment().tree;
  const std::string pattern = pattern_of(compiler, checked.package);
  if (const std::string own =
          checked.package.facts.package == "triton" && !tree.is_packed()
              ? environment(pattern == "ptxas" ? "TRITON_PTXAS_PATH" : "TRITON_PTXAS_BLACKWELL_PATH")
              : "";
      tree.has(own))
    return FoundCompiler{{own}, release_of({own}, tree)};
  std::vector<Located> files = inventory.loader().in_packages(pattern);
  std::erase_if(files, [&](const Located& file) {
    return !file.owner || (file.owner != &checked.package && file.owner->library == nullptr);
  });
  if (const auto outside = inventory.loader().in_toolkit(pattern); outside && files.empty()) files.push_back(*outside);
  std::vector<FoundCompiler> found;
  found.reserve(files.size());
  for (const Located& file : files) found.push_back({file, release_of(file, tree)});
  if (found.empty()) return std::nullopt;
  return std::ranges::min(found, {}, [&](const FoundCompiler& one) {
    const bool is_same_cuda =
        one.cuda && checked.package.cuda && one.cuda->major_part() == checked.package.cuda->major_part();
    return std::pair(one.file.owner != &checked.package, !is_same_cuda);
  });
}

void add_missing(PackageCheck& checked, const RuntimeCompiler& compiler) {
  const std::string file = pattern_of(compiler, checked.package);
  if (!checked.on.inventory.sees_all_libraries_of(checked.package)) {
    checked.report.notes.push_back(formatted("it compiles with {}, which these files do not hold", compiler.name));
    return;
  }
  const Package* torch = checked.on.inventory.find("torch");
  const auto& cuda = checked.package.cuda;
  if (cuda && torch != nullptr && torch->cuda && torch->cuda->major_part() != cuda->major_part() &&
      !checked.report.has_error(Rule::kMixedCuda)) {
    checked.report.add(compiler.if_missing, Rule::kMixedCuda,
                       formatted("it needs the {} of CUDA {}, and {} {} has brought CUDA {}", compiler.name,
                                 cuda->major_part(), torch->name, torch->version, torch->cuda->text()));
  }
  if (checked.report.has_error(Rule::kMissingLibrary) || checked.report.has_error(Rule::kMixedCuda)) return;
  Finding& finding = checked.report.add(
      compiler.if_missing, Rule::kMissingLibrary,
      formatted("it compiles with {} ({}), which neither the environment nor the system has", compiler.name, file));
  finding.fixes = library_fixes(checked, {file});
}

void judge_compiler(PackageCheck& checked, const RuntimeCompiler& compiler, const FoundCompiler& found) {
  const Architecture& arch = checked.on.gpu->arch;
  const std::string path = checked.on.inventory.environment().tree->shown(found.file.path);
  if (!found.cuda) {
    if (compiler.if_too_old == PackageStatus::kFails)
      checked.report.add(PackageStatus::kUnknown, Rule::kRuntimeCompiler,
                         formatted("it compiles with {}, whose release cannot be read", path));
    return;
  }
  const std::string label = formatted("{} {}", compiler.name, found.cuda->text());
  const bool is_too_old = found.cuda->certainly_before(arch.first_toolkit);
  if (toolkit_builds_for(*found.cuda, arch) || (is_too_old && compiler.if_too_old == PackageStatus::kOk)) {
    if (compiler.if_too_old == PackageStatus::kPartial) return;
    checked.report.grounds.push_back(label);
    check_driver(checked, *found.cuda, "its " + label);
    return;
  }
  const PackageStatus level =
      compiler.if_too_old == PackageStatus::kPartial ? PackageStatus::kPartial : PackageStatus::kFails;
  // One cause is enough where a package's whole CUDA is wrong for the GPU.
  if (checked.report.has_error(Rule::kRuntimeCompiler) ||
      (level == PackageStatus::kPartial && checked.report.status == PackageStatus::kFails))
    return;
  Finding& finding =
      checked.report.add(level, Rule::kRuntimeCompiler,
                         formatted("it compiles {} with {}, which {} {}",
                                   level == PackageStatus::kPartial ? "some operations" : "its kernels", label,
                                   is_too_old ? "does not know" : "no longer builds for", arch.capability.name()));
  finding.notes = {is_too_old ? formatted("the first CUDA that does is {}", arch.first_toolkit.text())
                              : formatted("the last CUDA that does is {}", newest_toolkit_for(arch).text()),
                   "the compiler is " + path};
  if (is_too_old && found.file.owner != &checked.package)
    finding.fixes = compiler_fixes(checked, compiler, *found.cuda);
}

}  // namespace

void check_compilers(PackageCheck& checked) {
  const Package& package = checked.package;
  const Capability gpu = checked.on.gpu->arch.capability;
  if (package.facts.oldest_gpu && gpu < *package.facts.oldest_gpu) {
    checked.report.add(PackageStatus::kPartial, Rule::kRuntimeCompiler,
                       formatted("it compiles for {} and later; programs that do not use it still run",
                                 package.facts.oldest_gpu->name()));
    return;
  }
  std::set<std::string_view> settled;
  for (const RuntimeCompiler& compiler : runtime_compilers()) {
    if (compiler.package != package.facts.package || settled.contains(compiler.name) ||
        package.release() < compiler.from_release || gpu < compiler.from_gpu)
      continue;
    if (const auto found = find_compiler(checked, compiler)) {
      judge_compiler(checked, compiler, *found);
      settled.insert(compiler.name);
    } else if (compiler.if_missing != PackageStatus::kOk) {
      add_missing(checked, compiler);
    }
  }
}

}  // namespace launchcheck
