// Where the system's loader, or a package's own code, finds a library.

#include <algorithm>

#include "base/file.hpp"
#include "base/glob.hpp"
#include "base/platform.hpp"
#include "doctor/inventory.hpp"

namespace launchcheck {
namespace {

void add_folders(std::string_view list, std::string_view separators, std::vector<std::string>& folders) {
  for (const std::string_view folder : words(list, separators)) {
    if (trim(folder).starts_with('/')) folders.emplace_back(trim(folder.substr(0, folder.find('#'))));
  }
}

}  // namespace

Loader::Loader(const Environment& environment) : environment_(environment) {
  const FileTree& tree = *environment.tree;
  if (environment.kind == Environment::Kind::kPackages) return;
  if (environment.kind == Environment::Kind::kInstalled && platform::kHere.is_windows) {
    // Python itself ignores PATH, but PyTorch, CuPy and others add CUDA's folders from it and from CUDA_PATH.
    system_folders_ = folders_listed_in("PATH");
    for (const std::string& home : folders_listed_in("CUDA_PATH"))
      system_folders_.insert(system_folders_.end(), {home + "/bin", home + "/bin/x64"});
    return;
  }
  add_folders(environment.variable("LD_LIBRARY_PATH"), ":", library_path_);
  // conda's interpreter hands its own run path down to all that it loads.
  if (tree.has(environment.prefix + "/conda-meta")) system_folders_.push_back(environment.prefix + "/lib");
  add_folders(tree.text("/etc/ld.so.conf"), "\n", system_folders_);
  for (const std::string& name : tree.names_in("/etc/ld.so.conf.d"))
    add_folders(tree.text("/etc/ld.so.conf.d/" + name), "\n", system_folders_);
  add_folders("/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:/lib64:/lib", ":",
              system_folders_);
}

void Loader::add(const std::string& path, const Package& owner) {
  by_file_name_.emplace(path.ends_with(".dll") ? lower(name_in(path)) : name_in(path), Located{path, &owner});
}

std::vector<Located> Loader::in_packages(const std::string& pattern) const {
  std::vector<Located> found;
  const std::string start = pattern.substr(0, pattern.find('*'));
  for (auto entry = by_file_name_.lower_bound(start); entry != by_file_name_.end() && entry->first.starts_with(start);
       ++entry) {
    if (glob_matches(pattern, entry->first) && !contains(entry->second.path, "/stubs/")) found.push_back(entry->second);
  }
  return found;
}

std::optional<Located> Loader::first_in(const std::vector<std::string>& folders, const std::string& pattern) const {
  const FileTree& tree = *environment_.tree;
  for (const std::string& folder : folders) {
    for (const std::string& name : contains(pattern, "*") ? tree.names_in(folder) : std::vector{pattern}) {
      const std::string path = formatted("{}/{}", folder, name);
      const std::string target = glob_matches(pattern, name) ? tree.resolved(path) : "";
      if (target.empty()) continue;
      for (const Located& owned : in_packages(name)) {
        if (tree.resolved(owned.path) == target) return owned;
      }
      return Located{path};
    }
  }
  return std::nullopt;
}

std::optional<Located> Loader::elsewhere_in_image(const std::string& pattern) const {
  if (!environment_.image) return std::nullopt;
  const auto& files = environment_.image->cuda_files;
  const auto found = std::ranges::find_if(files, [&](const auto& file) { return glob_matches(pattern, file.first); });
  return found != files.end() ? std::optional(Located{found->second}) : std::nullopt;
}

std::optional<Loaded> Loader::load(const std::string& pattern, const Package& package,
                                   const PackageBinary* needer) const {
  const auto by_variable = first_in(library_path_, pattern);
  if (const auto by_run_path = needer != nullptr ? first_in(needer->run_paths, pattern) : std::nullopt) {
    // LD_LIBRARY_PATH comes after the old DT_RPATH, but before DT_RUNPATH.
    if (!needer->has_runpath || !by_variable || by_variable->owner == by_run_path->owner) return Loaded{*by_run_path};
    return Loaded{*by_variable, by_run_path->owner};
  }
  // A library that another file of the package has brought in is not looked for again.
  if (const auto by_sibling = first_in(package.run_paths, pattern)) return Loaded{*by_sibling};
  const auto copies = in_packages(pattern);
  const auto major = [](const Package* owner) { return owner->cuda ? owner->cuda->major_part() : 0; };
  const auto best = std::ranges::min_element(copies, {}, [&](const Located& copy) {
    return std::pair(copy.owner != &package, major(copy.owner) != major(&package));
  });
  const bool is_preloaded = best != copies.end() && (package.preloads || best->owner == &package ||
                                                     environment_.kind == Environment::Kind::kPackages);
  if (is_preloaded) return Loaded{*best};
  if (const auto outside = by_variable ? by_variable : first_in(system_folders_, pattern)) return Loaded{*outside};
  const auto stray = best != copies.end() ? *best : elsewhere_in_image(pattern);
  return stray ? std::optional(Loaded{.file = *stray, .is_out_of_reach = true}) : std::nullopt;
}

std::optional<Located> Loader::in_toolkit(const std::string& pattern) const {
  std::vector<std::string> folders = library_path_;
  folders.insert(folders.end(), system_folders_.begin(), system_folders_.end());
  if (environment_.kind == Environment::Kind::kInstalled)
    std::ranges::copy(folders_listed_in("PATH"), std::back_inserter(folders));
  for (const std::string& home :
       {environment_.variable("CUDA_HOME"), environment_.variable("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    for (const char* folder : {"/bin", "/lib64", "/nvvm/lib64", "/nvvm/bin", "/nvvm/bin/x64"}) {
      if (!home.empty()) folders.push_back(home + folder);
    }
  }
  const auto found = first_in(folders, pattern);
  return found ? found : elsewhere_in_image(pattern);
}

}  // namespace launchcheck
