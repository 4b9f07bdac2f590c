// Environments in wheels, conda packages and container images.

#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "packages/environment.hpp"
#include "packages/tables.hpp"
#include "read/archive/unpack.hpp"
#include "read/binary/file.hpp"
#include "read/collection.hpp"
#include "read/directory.hpp"
#include "read/text/json.hpp"

namespace launchcheck {
namespace {

const std::string kWheelSite = "/site-packages";

bool is_conda_part(const CollectedFile& file) { return any_glob_matches("pkg-*.tar.zst|info-*.tar.zst", file.path); }

/// conda and uv keep a second copy of each package.
bool is_in_installers_cache(std::string_view path) {
  const std::string_view above = path.substr(0, path.find("-packages/"));
  return contains(above, "/pkgs/") || contains(above, ".cache/uv/") || contains(above, ".cache/rattler/");
}

bool tells_of_packages(const CollectedFile& file) {
  const std::string& path = file.path;
  if (is_in_installers_cache(path)) return false;
  if (file.kind == FileKind::kCode) return may_be_binary("/" + path) || name_in(path).starts_with("python3");
  if (path.ends_with("/__init__.py")) return parent_of(parent_of(path)).ends_with("-packages");
  return is_conda_part(file) ||
         any_glob_matches(
             "*-info/METADATA|*-info/PKG-INFO|*-info/RECORD|*-info/INSTALLER|*-info/direct_url.json|"
             "*conda-meta/*.json|*conda-meta/history|info/"
             "index.json|*version.py|*info.py|*_wheel.json|*pyvenv.cfg|*pyproject.toml|"
             "*pixi.toml|*-packages/__editable__*|etc/ld.so.conf*",
             path) ||
         (path.ends_with(".pth") && parent_of(path).ends_with("-packages"));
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
    if (!is_conda_part(file)) {
      files.push_back(std::move(file));
    } else if (file.unpacked) {
      std::ranges::move(unpack_archive(path, *file.unpacked, budget, tells_of_packages), std::back_inserter(files));
    } else {
      fail("{}: is damaged, and cannot be unpacked", file.path);
    }
  }
  return files;
}

/// The files of one archive, and the loss of any that matters.
struct Archive {
  std::string path;
  Collection files;
  Input trouble;

  bool has(std::string_view pattern) const {
    return std::ranges::any_of(files, [&](const CollectedFile& file) {
      return std::ranges::count(file.path, '/') == 1 && glob_matches(pattern, file.path);
    });
  }
  bool is_wheel() const { return has("*.dist-info/METADATA"); }
  bool is_package() const { return is_wheel() || has("info/index.json"); }
};

Archive read_packed(const std::string& path) {
  Archive archive{path, in_context(path, [&] { return files_in(path); })};
  const bool is_package = archive.is_package();
  for (const CollectedFile& file : archive.files) {
    if (!file.found.incomplete || is_in_installers_cache(file.path)) continue;
    // The inventory finds out for itself what a library's loss means, as test data is often broken on purpose.
    if (!may_be_binary("/" + file.path) && tells_of_packages(file) && (is_package || contains(file.path, "-packages/")))
      archive.trouble.lose(file.found.warnings.front());
  }
  return archive;
}

std::shared_ptr<const ImageFacts> facts_of_image(const FileTree& tree, const std::vector<std::string>& files) {
  auto facts = std::make_shared<ImageFacts>();
  const std::string text = tree.text(formatted("/{}", kImageConfiguration));
  const Json configuration = text.empty() ? Json() : parse_json(text);
  for (const std::string& setting :
       configuration.contains("config") ? texts_in(configuration["config"], "Env") : std::vector<std::string>()) {
    std::string_view value = setting;
    const std::string_view key = take_piece(value, '=');
    facts->variables[std::string(key)] = value;
  }
  for (const std::string& path : files) {
    if (find_cuda_library(name_in(path)) && !is_in_installers_cache(path) &&
        !any_glob_matches("*-packages/*|*/stubs/*|*/.cache/*", path) && tree.has(path))
      facts->cuda_files.emplace(name_in(path), path);
  }
  return facts;
}

Environment environment_at(Environment found, const std::string& site) {
  found.prefix = prefix_of(site);
  found.name = formatted("{}({})", found.name, site.substr(1));
  found.sites = {site};
  const std::string python = name_in(parent_of(site));
  if (found.tree->has(found.prefix + "/pyvenv.cfg")) {
    add_outer_sites(found, python);
  } else if (found.prefix.ends_with("/.local") || found.prefix == "/usr/local" || found.prefix == "/usr") {
    // The system's Python sees the folders of the user, of pip and of the system's own packages.
    add_sites_of(found, "/usr", python);
  }
  complete_sites(found);
  if (found.tree->has(found.prefix + "/bin/python3")) found.interpreter = found.prefix + "/bin/python3";
  return found;
}

/// One for each folder of packages that no other one's Python sees.
std::vector<Environment> environments_in(Archive archive) {
  const auto tree = std::make_shared<FileTree>();
  tree->mount("", std::move(archive.files));
  const std::vector<std::string> files = tree->files_below("", archive.trouble);
  std::set<std::string> sites;
  for (const std::string& path : files) {
    for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
      const auto at = path.find(name);
      if (at != path.npos && !is_in_installers_cache(path)) sites.insert(path.substr(0, at + name.size() - 1));
    }
  }
  if (sites.empty()) fail("{}: holds no Python environment; `launchcheck compat` judges its other files", archive.path);
  const Environment image{.tree = tree,
                          .kind = Environment::Kind::kImage,
                          .name = archive.path,
                          .is_active = true,
                          .image = in_context(archive.path, [&] { return facts_of_image(*tree, files); })};
  std::vector<Environment> found;
  found.reserve(sites.size());
  for (const std::string& site : sites) found.push_back(environment_at(image, site));
  // A venv comes before the system's Python, and pip's folder before the system's own.
  std::ranges::stable_sort(found, std::greater(), [](const Environment& each) {
    return std::pair(each.sites.size(), each.prefix == "/usr/local");
  });
  std::set<std::string> seen;
  std::erase_if(found, [&](const Environment& each) {
    const bool is_seen = seen.contains(each.sites.front());
    if (!is_seen) seen.insert(each.sites.begin(), each.sites.end());
    return is_seen;
  });
  std::ranges::sort(found, {}, &Environment::name);
  for (const std::string& warning : archive.trouble.warnings) found.front().trouble.lose(warning);
  return found;
}

Environment installed_together(const std::vector<const Archive*>& archives) {
  const auto tree = std::make_shared<FileTree>();
  Environment found{.tree = tree, .kind = Environment::Kind::kPackages, .is_active = true};
  std::vector<std::string> names;
  for (const Archive* archive : archives) {
    names.push_back(archive->path);
    for (const std::string& warning : archive->trouble.warnings) found.trouble.lose(warning);
    if (archive->is_wheel()) found.sites = {kWheelSite};
    tree->mount(archive->is_wheel() ? kWheelSite
                                    : found.unpacked_conda.emplace_back(formatted("/{}", found.unpacked_conda.size())),
                archive->files);
  }
  found.name = list_in_words(names, 2);
  return found;
}

/// Those that are builds of one package, or that hold a library of the same path.
std::set<const Archive*> rivals_among(const std::vector<Archive>& archives) {
  std::map<std::string, const Archive*> holders;
  std::set<const Archive*> rivals;
  for (const Archive& archive : archives) {
    for (const CollectedFile& file : archive.files) {
      const bool is_record = file.path.ends_with(".dist-info/METADATA") && std::ranges::count(file.path, '/') == 1;
      if (!is_record && !is_named_as_library(file.path)) continue;
      const std::string key = is_record ? lower(file.path.substr(0, file.path.find('-'))) : file.path;
      if (const Archive* first = holders.try_emplace(key, &archive).first->second; first != &archive)
        rivals.insert({first, &archive});
    }
  }
  return rivals;
}

}  // namespace

std::vector<Environment> packed_environments(const std::vector<std::string>& paths) {
  std::vector<Archive> archives;
  for (const std::string& path : paths) {
    if (archives.emplace_back(read_packed(path)).is_package()) continue;
    if (paths.size() > 1) fail("{}: is neither a wheel nor a conda package, so it has to be named alone", path);
    return environments_in(std::move(archives.front()));
  }
  const auto rivals = rivals_among(archives);
  std::vector<const Archive*> common;
  for (const Archive& archive : archives) {
    if (!rivals.contains(&archive)) common.push_back(&archive);
  }
  if (rivals.empty()) return {installed_together(common)};
  std::vector<Environment> found;
  common.insert(common.begin(), nullptr);
  for (const Archive* rival : rivals) {
    common.front() = rival;
    found.push_back(installed_together(common));
  }
  return found;
}

}  // namespace launchcheck
