#include "packages/packed_environment.hpp"

#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "read/binary/file.hpp"
#include "read/collection.hpp"
#include "read/directory.hpp"

namespace launchcheck {
namespace {

const std::string kWheelSite = "/site-packages";

bool is_conda_part(const CollectedFile& file) { return any_glob_matches("pkg-*.tar.zst|info-*.tar.zst", file.path); }

bool tells_of_packages(const CollectedFile& file) {
  // conda keeps a second copy of each package.
  if (contains(file.path, "/pkgs/")) return false;
  if (file.kind == FileKind::kCode) return may_be_binary("/" + file.path) || name_in(file.path).starts_with("python3");
  return is_conda_part(file) ||
         any_glob_matches(
             "*-info/METADATA|*-info/PKG-INFO|*-info/RECORD|*-info/INSTALLER|*-info/direct_url.json|"
             "*conda-meta/*.json|info/index.json|*version.py|*info.py|*_wheel.json",
             file.path);
}

Collection files_in(const std::string& path) {
  if (is_directory(path)) {
    Budget budget(path, 0);
    auto image = image_in_folder(path, budget, tells_of_packages);
    if (!image) fail("is no container image");
    return std::move(*image);
  }
  const Region packed = open_region(path);
  Budget budget(path, packed.size());
  Collection files;
  for (CollectedFile& file : unpack_archive(path, packed, budget, tells_of_packages)) {
    if (is_conda_part(file) && file.unpacked) {
      std::ranges::move(unpack_archive(path, *file.unpacked, budget, tells_of_packages), std::back_inserter(files));
    } else {
      files.push_back(std::move(file));
    }
  }
  return files;
}

/// Each folder of packages, with any conda prefix that holds it.
std::vector<Environment> environments_in(const Environment& image) {
  Input unused;
  std::set<std::string> sites;
  for (const std::string& path : image.tree->files_below("", unused)) {
    for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
      const auto at = path.find(name);
      if (at != path.npos && !contains(path, "/pkgs/")) sites.insert(path.substr(0, at + name.size() - 1));
    }
  }
  if (sites.empty()) fail("{}: holds no Python environment; `launchcheck compat` judges its other files", image.name);
  std::vector<Environment> found;
  for (const std::string& site : sites) {
    Environment& next = found.emplace_back(image);
    next.prefix = parent_of(parent_of(parent_of(site)));
    next.name = formatted("{}({})", image.name, site.substr(1));
    next.sites = {site};
    next.interpreter = image.tree->has(next.prefix + "/bin/python3") ? next.prefix + "/bin/python3" : "";
  }
  return found;
}

}  // namespace

std::vector<Environment> packed_environments(const std::vector<std::string>& archives) {
  const auto tree = std::make_shared<FileTree>();
  Environment found{
      .tree = tree, .kind = Environment::Kind::kPackages, .name = list_in_words(archives, 2), .is_active = true};
  for (const std::string& path : archives) {
    Collection files = in_context(path, [&] { return files_in(path); });
    for (const CollectedFile& file : files) {
      const bool matters =
          may_be_binary("/" + file.path) && (contains(file.path, "-packages/") || path.ends_with(".whl"));
      if (file.found.incomplete && matters) found.trouble.lose(file.found.warnings.front());
    }
    const auto has = [&](std::string_view pattern) {
      return std::ranges::any_of(files, [&](const CollectedFile& file) {
        return std::ranges::count(file.path, '/') == 1 && glob_matches(pattern, file.path);
      });
    };
    if (has("*.dist-info/METADATA")) {
      found.sites = {kWheelSite};
      tree->mount(kWheelSite, std::move(files));
    } else if (has("info/index.json")) {
      tree->mount(found.unpacked_conda.emplace_back(formatted("/{}", found.unpacked_conda.size())), std::move(files));
    } else {
      if (archives.size() > 1) fail("{}: is neither a wheel nor a conda package, so it has to be named alone", path);
      tree->mount("", std::move(files));
      found.kind = Environment::Kind::kImage;
      return environments_in(found);
    }
  }
  return {found};
}

}  // namespace launchcheck
