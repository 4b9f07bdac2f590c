#include "doctor/inventory.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "base/platform.hpp"
#include "base/progress.hpp"
#include "hardware/host_cpu.hpp"
#include "read/binary/elf.hpp"
#include "read/binary/pe.hpp"
#include "read/single_file.hpp"

namespace launchcheck {
namespace {

void add_linkage(const Region& content, PackageBinary& binary) {
  if (is_windows_binary(content)) binary.needed = needed_dlls(content);
  if (!content.starts_with(ElfFile::kMagic)) return;
  const ElfFile elf(content);
  if (elf.header().is_cubin || elf.header().relocatable) return;
  // Code for other accelerators is ELF too, and needs no library.
  binary.needed = elf.dynamic_texts(DT_NEEDED);
  if (!binary.needed.empty() || elf.find(".dynamic") != nullptr) binary.cpu = host_cpu_in_elf(elf.header().machine);
  for (const int tag : {DT_RUNPATH, DT_RPATH}) {
    for (const std::string& list : elf.dynamic_texts(tag)) {
      binary.has_runpath |= tag == DT_RUNPATH;
      for (std::string_view folder : words(list, ":")) {
        const bool is_relative = folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
        if (is_relative) folder.remove_prefix(std::min(folder.find('/'), folder.size()));
        binary.run_paths.push_back((is_relative ? parent_of(binary.path) : "") + std::string(folder));
      }
    }
  }
}

void read_package_binary(const FileTree& tree, PackageBinary& binary) {
  const std::string name = tree.shown(binary.path);
  try {
    if (!tree.has(binary.path)) fail("cannot be opened, or is a link that leads nowhere");
    const auto content = tree.open(binary.path);
    if (!content && tree.is_packed()) return;
    if (kind_of_file(binary.path, content ? start_of(*content) : "") != FileKind::kCode || !content) return;
    add_linkage(*content, binary);
    binary.code = read_device_code(name, *content, Location::kInArchive, {CodeScope::kAll, name, content->size()});
  } catch (const Error& error) {
    binary.code.lose(formatted("{}: {}", name, error.what()));
  }
}

}  // namespace

Inventory::Inventory(Environment environment)
    : environment_(std::move(environment)), distributions_(distributions_in(environment_)), loader_(environment_) {
  read_binaries();
  gather_packages();
  if (environment_.interpreter.empty()) return;
  PackageBinary python{environment_.interpreter};
  read_package_binary(*environment_.tree, python);
  host_cpu_ = python.cpu;
}

void Inventory::read_binaries() {
  const FileTree& tree = *environment_.tree;
  std::set<std::string> paths;
  for (const Distribution& distribution : distributions_)
    paths.insert(distribution.files.begin(), distribution.files.end());
  std::vector<PackageBinary*> order;
  for (const std::string& path : paths) {
    const std::string target = tree.resolved(path);
    if (target.empty() ? !is_named_as_library(path) : target != path && paths.contains(target)) continue;
    PackageBinary& binary = *order.emplace_back(&(binaries_[path] = {path}));
    binary.size = tree.size(target);
  }
  // The largest first, so that no core is left with it at the end.
  std::ranges::sort(order, std::greater(), &PackageBinary::size);
  Progress progress("reading " + environment_.name, order.size());
  parallel_for(order.size(), [&](std::size_t i) {
    read_package_binary(tree, *order[i]);
    progress.advance();
  });
}

void Inventory::gather_packages() {
  std::map<std::string, std::vector<const Distribution*>> members;
  for (const Distribution& distribution : distributions_) {
    const PackageFacts* facts = facts_of(distribution.name);
    if (facts == nullptr) {
      members[distribution.name].push_back(&distribution);
    } else {
      members[std::string(facts->package)] = members_of(facts->package, distributions_);
    }
  }
  for (auto& [name, distributions] : members) {
    Package& package = packages_.emplace_back(package_of(std::move(distributions), binaries_, *environment_.tree));
    for (const Distribution* member : package.members) {
      for (const std::string& path : member->files) loader_.add(path, package);
    }
  }
  for (Package& package : packages_) {
    if (const Package* leader = package.facts.cuda_follows.empty() ? nullptr : find(package.facts.cuda_follows)) {
      const bool is_versioned_as_cuda = leader->facts.package.empty();
      package.cuda = is_versioned_as_cuda ? leader->release() : leader->cuda;
      if (is_versioned_as_cuda && package.cuda)
        package.cuda = Version::parse(std::to_string(package.cuda->major_part()));
    }
    if (package.library != nullptr || !package.damage.empty() || !package.facts.package.empty() ||
        !package.binaries.empty())
      gpu_packages_.push_back(&package);
  }
}

const Package* Inventory::find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      packages_, [&](const Package& package) { return package.facts.package == name || package.name == name; });
  return found != packages_.end() ? &*found : nullptr;
}

bool Inventory::sees_all_libraries_of(const Package& package) const {
  if (environment_.kind == Environment::Kind::kPackages) return false;
  const bool is_for_windows = package.into.is_windows;
  // As from WSL, which sees a Windows environment but not its PATH.
  return environment_.kind == Environment::Kind::kImage ? !is_for_windows
                                                        : is_for_windows == platform::kHere.is_windows;
}

}  // namespace launchcheck
