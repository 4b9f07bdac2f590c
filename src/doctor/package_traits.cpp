// What a package's own files tell of it.

#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "doctor/inventory.hpp"

namespace launchcheck {
namespace {

/// What follows `key` in Python or JSON: `cuda: Optional[str] = '13.2'`, `"cuda": "13.x"`, `('is_cuda_build', True)`.
std::vector<std::string_view> values_stated(std::string_view text, std::string_view key) {
  std::vector<std::string_view> values;
  for (auto at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size(), 100);
    const auto sign = rest.find_first_not_of("'\" ");
    if ((at == 0 || !(is_letter(text[at - 1]) || text[at - 1] == '_')) && sign != rest.npos &&
        contains(":=,", rest.substr(sign, 1)))
      values.push_back(rest.substr(sign + 1, rest.find_first_of(",\n", sign + 1) - sign - 1));
  }
  return values;
}

std::optional<Version> version_in(std::string_view value) {
  const auto numbers = words(value.substr(std::min(value.find_first_of("0123456789"), value.size())), ".'\")");
  if (numbers.empty() || !to_count(numbers[0])) return std::nullopt;
  const bool has_minor = numbers.size() > 1 && to_count(numbers[1]);
  return Version::parse(has_minor ? formatted("{}.{}", numbers[0], numbers[1]) : std::string(numbers[0]));
}

/// 13.0 for "2.11.0+cu130".
std::optional<Version> cuda_in_label(std::string_view text) {
  const auto at = text.find("+cu");
  const std::string_view digits = at != text.npos ? text.substr(at + 3, 3) : "";
  return digits.size() == 3 ? Version::parse(formatted("{}.{}", digits.substr(0, 2), digits[2])) : std::nullopt;
}

/// 12 for "cupy-cuda12x", "jax-cuda12-plugin" and "nvidia-cublas-cu12".
std::optional<int> major_in_name(std::string_view name) {
  for (const std::string_view marker : {"-cuda", "-cu"}) {
    const auto at = name.find(marker);
    if (const auto major = at != name.npos ? to_count(name.substr(at + marker.size(), 2)) : std::nullopt; major >= 10)
      return static_cast<int>(*major);
  }
  return std::nullopt;
}

/// For a package that links the runtime statically, and so names no CUDA in its dependencies.
std::optional<int> major_that_built(const Package& package) {
  for (const PackageBinary* binary : package.binaries) {
    if (binary->code.modules.empty()) continue;
    if (const auto toolkit = binary->code.modules.front().images.front().load().info.toolkit)
      return toolkit->major_part();
  }
  return std::nullopt;
}

std::optional<Version> cuda_of(const Package& package) {
  std::optional<int> major;
  for (const Distribution* member : package.members) major = std::max(major, major_in_name(member->name));
  // Of files for several CUDAs, the package loads the one that suits.
  std::optional<int> linked;
  for (const PackageBinary* binary : package.binaries) {
    for (const std::string& name : binary->needed) {
      const CudaLibrary* library = find_cuda_library(name);
      const auto own = library != nullptr ? library->major_of(name) : std::nullopt;
      if (own && (!linked || own < linked)) linked = own;
    }
  }
  if (!major) major = linked;
  if (!major && !package.facts.opens.empty()) major = major_that_built(package);
  return major ? Version::parse(std::to_string(*major)) : std::nullopt;
}

bool links_cuda(const PackageBinary& binary) {
  return std::ranges::any_of(binary.needed, [](const std::string& name) {
    return find_cuda_library(name) != nullptr || is_torch_cuda_library(name);
  });
}

/// A file that is set aside is not judged at all, even where the package has no other.
void add_binary(const PackageBinary& binary, const std::string& own_path, Package& package) {
  const SpecialFile* special = find_special_file(own_path);
  const bool is_test_data = special != nullptr && special->is_test_data();
  const bool is_optional = special != nullptr && special->is_optional() && package.library == nullptr;
  // Test data is often broken on purpose.
  if (binary.code.incomplete && !is_test_data)
    std::ranges::copy(binary.code.warnings, std::back_inserter(package.damage));
  for (const std::string& folder : binary.run_paths) {
    if (std::ranges::count(package.run_paths, folder) == 0) package.run_paths.push_back(folder);
  }
  package.preloads |= std::ranges::any_of(binary.needed, [](const std::string& name) {
    return name.starts_with("libtorch") || name.starts_with("libc10");
  });
  if (!binary.cpu.empty() && !is_test_data) package.host_files.push_back({binary.path, binary.cpu});
  const auto& modules = binary.code.modules;
  if (!is_test_data && !is_optional) {
    if (!modules.empty() || links_cuda(binary)) package.binaries.push_back(&binary);
  } else if (!modules.empty()) {
    package.set_aside.push_back({modules.front().file, std::ssize(modules),
                                 is_test_data ? SetAside::Reason::kTestData : SetAside::Reason::kOptional});
  }
}

bool lacks_gpu_files(const Package& package) {
  const std::string_view patterns = package.facts.cpu_only_without;
  if (patterns == "device code")
    return std::ranges::all_of(package.binaries,
                               [](const PackageBinary* binary) { return binary->code.modules.empty(); });
  return !patterns.empty() && std::ranges::none_of(package.members, [&](const Distribution* member) {
    return any_glob_matches(patterns, member->name) || std::ranges::any_of(member->files, [&](const std::string& path) {
             return any_glob_matches(patterns, within_site(*member, path));
           });
  });
}

/// For a CUDA build that does not state its version: that of the libraries which it asks for, else the table's.
std::optional<Version> cuda_implied(const Package& package) {
  std::set<int> majors;
  for (const std::string& name : package.members.front()->requirements) {
    const CudaLibrary* library = library_in_distribution(name);
    if (library != nullptr) majors.insert(major_in_name(name).value_or(13));
  }
  if (majors.size() == 1) return Version::parse(std::to_string(*majors.begin()));
  for (const PackageBuild& build : package_builds()) {
    if (build.package == package.facts.package && package.release() >= build.from &&
        (!build.to || package.release() <= build.to))
      return build.cuda;
  }
  return std::nullopt;
}

void read_stated_cuda(std::string_view text, Package& package) {
  package.cuda.reset();
  package.is_cpu_only = true;
  for (const std::string_view key : words(package.facts.cuda_key, "|")) {
    for (const std::string_view value : values_stated(text, key)) {
      if (!package.is_cpu_only || (!version_in(value) && !contains(value, "True"))) continue;
      package.cuda = version_in(value) ? version_in(value) : cuda_implied(package);
      package.is_cpu_only = false;
    }
  }
}

/// Python code cannot be followed, so these are the signs that it loads NVIDIA's libraries, or has PyTorch do so.
bool shows_preloading(const Package& package, const FileTree& tree) {
  if (package.is_conda() || package.into.is_windows || package.library != nullptr) return true;
  if (!package.facts.package.empty()) return package.facts.preloads;
  const Distribution& head = *package.members.front();
  const auto is_loader = [](const std::string& name) {
    return any_glob_matches("torch|cuda-pathfinder|cuda-toolkit|cupy*", name) || library_in_distribution(name);
  };
  if (std::ranges::any_of(head.requirements, is_loader)) return true;
  return std::ranges::any_of(package.binaries, [&](const PackageBinary* binary) {
    const std::string own = within_site(head, binary->path);
    const std::string start = binary->path.substr(0, binary->path.size() - own.size()) + own.substr(0, own.find('/'));
    const std::string text = tree.text(start + "/__init__.py");
    return std::ranges::any_of(split("import torch|from torch|pathfinder|nvidia|load_library", '|'),
                               [&](std::string_view sign) { return contains(text, sign); });
  });
}

bool is_for_windows(const Package& package) {
  const auto holds = [&](std::string_view patterns) {
    return std::ranges::any_of(package.members, [&](const Distribution* member) {
      return std::ranges::any_of(member->files,
                                 [&](const std::string& path) { return any_glob_matches(patterns, path); });
    });
  };
  return holds("*.pyd|*.dll") && !holds("*.so");
}

}  // namespace

bool is_torch_cuda_library(std::string_view name) {
  return any_glob_matches("libtorch_cuda.so|libc10_cuda.so|torch_cuda.dll|c10_cuda.dll", name);
}

Package package_of(std::vector<const Distribution*> members, const std::map<std::string, PackageBinary>& binaries,
                   const FileTree& tree) {
  const PackageFacts* facts = facts_of(members.front()->name);
  Package package{.facts = facts != nullptr ? *facts : PackageFacts{}};
  const Distribution& head = *members.front();
  package.name = head.name;
  package.version = head.version;
  package.into = head.into;
  package.library = library_in_distribution(head.name);
  package.members = std::move(members);
  for (const Distribution* member : package.members) {
    for (const std::string& path : member->files) {
      if (const auto found = binaries.find(path); found != binaries.end())
        add_binary(found->second, within_site(*member, path), package);
    }
    // People delete tests and optional libraries to make an image smaller.
    for (const std::string& path : member->missing) {
      if (find_special_file(within_site(*member, path)) == nullptr)
        package.damage.push_back(tree.shown(path) + ": is in the package's record, but is not there");
    }
  }
  package.into.is_windows |= is_for_windows(package);
  package.preloads = package.preloads || shows_preloading(package, tree);
  package.cuda = cuda_of(package);
  package.is_cpu_only = lacks_gpu_files(package);
  for (const std::string& site : package.facts.cuda_stated_in.empty() ? std::vector<std::string>() : head.sites) {
    const std::string text = tree.text(formatted("{}/{}", site, package.facts.cuda_stated_in));
    if (text.empty()) continue;
    read_stated_cuda(text, package);
    if (!package.is_cpu_only && lacks_gpu_files(package) && package.damage.empty())
      package.damage.push_back(formatted("{}: is a CUDA build, but its CUDA library is not there", package.name));
    break;
  }
  if (package.facts.same_cuda_until) {
    const std::string stated =
        head.sites.empty() ? "" : tree.text(formatted("{}/{}/version.py", head.sites[0], head.name));
    if (const auto labelled = cuda_in_label(head.version + stated)) package.cuda = labelled;
  }
  return package;
}

}  // namespace launchcheck
