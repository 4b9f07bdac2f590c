// Whether the libraries that a package loads are there, and of its own CUDA.

#include <algorithm>

#include "base/glob.hpp"
#include "doctor/package_check.hpp"

namespace launchcheck {
namespace {

using Names = std::set<std::string>;

std::string in_words(const Names& names) { return list_in_words({names.begin(), names.end()}, 3); }

struct MissingLibraries {
  Names missing;
  Names files;  ///< those that cannot load
  bool is_total = false;
  Names optional;
  std::map<std::string, std::string> out_of_reach;  ///< the folder of each
};

void add_note(PackageCheck& checked, const std::string& note) {
  if (std::ranges::count(checked.report.notes, note) == 0) checked.report.notes.push_back(note);
}

bool finds(PackageCheck& checked, const std::string& name, const PackageBinary* needer, bool is_essential,
           MissingLibraries& lack) {
  const auto loaded = checked.on.inventory.loader().load(name, checked.package, needer);
  if (!loaded) return false;
  const auto& [path, owner] = loaded->file;
  if (owner != nullptr && owner->library != nullptr && is_essential) checked.loads.insert(owner);
  if (loaded->is_out_of_reach && !is_torch_cuda_library(name)) {
    if (is_essential) lack.out_of_reach[name_in(path)] = parent_of(path);
  } else if (loaded->passed_over != nullptr) {
    add_note(checked,
             formatted("LD_LIBRARY_PATH makes it load {}, and not the copy of {} {}{}", path, loaded->passed_over->name,
                       loaded->passed_over->version, owner == nullptr ? "; that file's code is not judged" : ""));
  } else if (owner == nullptr && contains(name, "cudart")) {
    add_note(checked, "its CUDA libraries are the system's, in " + parent_of(path) + "; their code is not judged");
  }
  return true;
}

MissingLibraries missing_libraries_of(PackageCheck& checked) {
  MissingLibraries lack;
  std::map<std::string, std::pair<const PackageBinary*, Names>> best_by_stem;
  for (const PackageBinary* binary : checked.binaries) {
    const auto marks_it = [&](const std::string& name) {
      const CudaLibrary* library = find_cuda_library(name);
      return any_glob_matches(checked.package.facts.optional, library != nullptr ? library->stem : name);
    };
    const bool is_optional = marks_it(name_in(binary->path)) || std::ranges::any_of(binary->needed, marks_it);
    Names missing;
    for (const std::string& name : binary->needed) {
      if ((find_cuda_library(name) || is_torch_cuda_library(name)) && !finds(checked, name, binary, !is_optional, lack))
        (is_optional ? lack.optional : missing).insert(name);
    }
    const auto [entry, is_new] = best_by_stem.try_emplace(variant_stem(binary->path), binary, missing);
    if (missing.size() < entry->second.second.size()) entry->second = {binary, missing};
  }
  std::uint64_t bytes = 0;
  std::uint64_t broken_bytes = 0;
  for (const auto& [stem, best] : best_by_stem) {
    const auto& [binary, missing] = best;
    bytes += binary->size;
    if (missing.empty()) continue;
    broken_bytes += binary->size;
    lack.missing.insert(missing.begin(), missing.end());
    lack.files.insert(name_in(binary->path));
  }
  // A package is seldom of use without the most of its code.
  lack.is_total = broken_bytes * 2 >= bytes;
  for (const std::string_view stem : words(checked.package.facts.opens)) {
    const std::string name =
        checked.package.cuda ? find_cuda_library(stem)->soname(checked.package.cuda->major_part()) : "";
    // Older releases open an older cuDNN.
    if (name.empty() || checked.package.into.is_windows ||
        finds(checked, stem == "libcudnn" ? "libcudnn.so.*" : name, nullptr, true, lack))
      continue;
    lack.missing.insert(name);
    lack.is_total = true;
  }
  return lack;
}

/// What the package needs of another CUDA than PyTorch's; empty if nothing.
std::string other_cuda_than(const PackageCheck& checked, const Package& torch, const Names& missing) {
  for (const std::string& name : missing) {
    const CudaLibrary* library = find_cuda_library(name);
    const auto major = library != nullptr ? library->major_of(name) : std::nullopt;
    if (major && major != torch.cuda.value().major_part()) return formatted("CUDA {}", *major);
  }
  const auto& own = checked.package.cuda;
  const auto version = Version::parse(without_build(checked.package.version));
  if (version && version <= checked.package.facts.same_cuda_until && own && contains(own->text(), ".") &&
      own->release() != torch.cuda.value().release())
    return "CUDA " + own->text();
  return checked.package.cuda && checked.package.cuda->major_part() != torch.cuda->major_part()
             ? formatted("CUDA {}", checked.package.cuda->major_part())
             : "";
}

void add_out_of_reach(PackageCheck& checked, const MissingLibraries& lack) {
  Names names;
  Names folders;
  for (const auto& [name, folder] : lack.out_of_reach) {
    names.insert(name);
    folders.insert(folder);
  }
  Finding& finding = checked.report.add(
      PackageStatus::kUnknown, Rule::kMissingLibrary,
      formatted("the loader does not look where {} {}; it works only if the program loads {} first", in_words(names),
                names.size() == 1 ? "is" : "are", names.size() == 1 ? "that" : "them"));
  finding.notes = {"otherwise it says \"cannot open shared object file\", and may go on with the CPU"};
  if (const std::string_view call = checked.package.facts.preload_call; !call.empty())
    finding.fixes.push_back({.remedy = Remedy::kPreload, .subject = std::string(call)});
  finding.fixes.push_back({.remedy = Remedy::kLibraryPath, .subject = join({folders.begin(), folders.end()}, ":")});
}

void add_mixed_cuda(PackageCheck& checked, const Package& torch, const std::string& other,
                    const MissingLibraries& lack) {
  const bool loads = lack.missing.empty();
  const bool is_installed = checked.on.inventory.sees_all_libraries_of(checked.package);
  // torchvision and torchaudio compare the two as they are imported.
  const bool fails = checked.package.facts.comes_with == "torch" || !loads;
  Finding& finding = checked.report.add(
      fails ? (lack.is_total || loads ? PackageStatus::kFails : PackageStatus::kPartial) : PackageStatus::kOk,
      Rule::kMixedCuda,
      formatted("it is built for {}, and {} {} for CUDA {}", other, torch.name, torch.version,
                torch.cuda.value().text()));
  finding.notes = {
      loads && fails ? "it compares the two as it is imported, and raises an error"
      : loads        ? "two CUDA runtimes then share one process, which PyTorch does not support"
                     : formatted("it needs {}, which {}", in_words(lack.missing),
                          is_installed ? "neither the environment nor the system has" : "that PyTorch does not bring")};
}

}  // namespace

bool links_torch(const PackageCheck& checked) {
  return std::ranges::any_of(checked.binaries, [](const PackageBinary* binary) {
    return std::ranges::any_of(binary->needed, is_torch_cuda_library);
  });
}

void check_libraries(PackageCheck& checked) {
  const Inventory& inventory = checked.on.inventory;
  const MissingLibraries lack = missing_libraries_of(checked);
  const bool is_installed = inventory.sees_all_libraries_of(checked.package);
  const Package* torch = inventory.find("torch");
  if (torch == &checked.package || checked.package.library != nullptr) torch = nullptr;
  if (torch != nullptr && torch->is_cpu_only && links_torch(checked)) {
    checked.report.add(PackageStatus::kFails, Rule::kCpuOnly,
                       formatted("it needs PyTorch's CUDA libraries, and {} {} has none", torch->name, torch->version));
    return;
  }
  const std::string other = torch != nullptr && torch->cuda ? other_cuda_than(checked, *torch, lack.missing) : "";
  // A package that has builds for one CUDA only can but get that CUDA's libraries beside PyTorch's.
  const bool could_share = checked.package.facts.opens.empty() || has_builds(checked.package.facts.package);
  if (!other.empty() && (links_torch(checked) || checked.package.facts.same_cuda_until ||
                         (is_installed && could_share && !lack.missing.empty()))) {
    add_mixed_cuda(checked, *torch, other, lack);
  } else if (!lack.missing.empty() && !is_installed) {
    if (checked.package.library == nullptr)
      checked.report.notes.push_back(formatted("it needs {}, which these files do not hold", in_words(lack.missing)));
  } else if (!lack.missing.empty()) {
    Finding& finding = checked.report.add(
        lack.is_total ? PackageStatus::kFails : PackageStatus::kPartial, Rule::kMissingLibrary,
        formatted("it needs {}, which neither the environment nor the system has", in_words(lack.missing)));
    if (!lack.files.empty()) finding.notes.push_back(in_words(lack.files) + " cannot load");
    finding.fixes = library_fixes(checked, lack.missing);
  } else if (!lack.out_of_reach.empty() && is_installed) {
    add_out_of_reach(checked, lack);
  }
  if (!lack.optional.empty() && is_installed)
    checked.report.notes.push_back(
        formatted("its optional modules that need {} will not load", in_words(lack.optional)));
}

}  // namespace launchcheck
