#include "packages/distributions.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "packages/tables.hpp"
#include "read/text/json.hpp"

namespace launchcheck {
namespace {

/// Only what a name or version may hold is kept, as these go into commands.
std::string plain_word(std::string_view text) {
  std::string word;
  for (const char c : lower(text)) {
    if (is_letter(c) || is_digit(c) || (!word.empty() && contains("._-+!", {&c, 1}))) word += c;
  }
  return shortened(word, 100);
}

std::string normal_name(std::string_view name) {
  std::string word = plain_word(name);
  std::ranges::replace_if(
      word, [](char c) { return c == '_' || c == '.'; }, '-');
  return word;
}

void read_metadata(std::string_view metadata, Distribution& distribution) {
  for (std::string_view line; !trim(line = take_piece(metadata, '\n')).empty() || line.starts_with(' ');) {
    const std::string_view key = take_piece(line, ':');
    line = trim(line);
    if (key == "Name") {
      distribution.name = normal_name(line);
      distribution.is_from_index = plain_word(line) == lower(line);
    }
    if (key == "Version") distribution.version = plain_word(line);
    if (key == "Requires-Dist")
      distribution.requirements.push_back(normal_name(line.substr(0, line.find_first_of(" [(<>=!~;@"))));
  }
}

std::string without_percent_escapes(std::string_view url) {
  std::string path(take_piece(url, '%'));
  while (!url.empty()) {
    const std::string piece(take_piece(url, '%'));
    path += static_cast<char>(std::strtol(piece.substr(0, 2).c_str(), nullptr, 16));
    path.append(piece, std::min<std::size_t>(2, piece.size()));
  }
  return path;
}

/// direct_url.json, which an installer writes for a package that did not come from an index.
void read_origin(const Json& origin, Distribution& distribution) {
  constexpr std::string_view kFile = "file://";
  const std::string url = text_in(origin, "url");
  // Wheels of the packages that the tables know are often fetched by their address.
  distribution.is_from_index &= origin.contains("archive_info") &&
                                (facts_of(distribution.name) || build_recipe_of(distribution.name).package != "*");
  if (origin.contains("dir_info") && url.starts_with("file:///")) {
    const std::string path = without_percent_escapes(url.substr(kFile.size()));
    distribution.source = path.find(':') == 2 ? path.substr(1) : path;  // "/C:/src"
    distribution.is_editable = contains(origin["dir_info"].dump(), "\"editable\":true");
  } else if (origin.contains("vcs_info") && text_in(origin["vcs_info"], "vcs") == "git") {
    const std::string folder = text_in(origin, "subdirectory");
    distribution.source = formatted("git+{}@{}{}", url, text_in(origin["vcs_info"], "commit_id"),
                                    folder.empty() ? "" : "#subdirectory=" + folder);
  }
}

/// The project that owns an environment, if one does.
struct Project {
  ProjectTool tool = ProjectTool::kNone;
  std::string folder;
  std::set<std::string> names;  ///< every word of its manifest
};

Project project_of(const Environment& environment, const std::string& prefix) {
  const FileTree& tree = *environment.tree;
  Project project;
  if (const auto at = prefix.rfind("/.pixi/envs/"); at != prefix.npos) {
    project = {ProjectTool::kPixi, prefix.substr(0, at)};
  } else if (any_glob_matches("archive-v[0-9]*|environments-v[0-9]*", name_in(parent_of(prefix)))) {
    project.tool = ProjectTool::kUvCache;
  } else if (name_in(prefix) == ".venv") {
    for (const auto& [lock, tool] : {std::pair{"/pdm.lock", ProjectTool::kPdm},
                                     {"/poetry.lock", ProjectTool::kPoetry},
                                     {"/uv.lock", ProjectTool::kUv}}) {
      if (tree.has(parent_of(prefix) + lock)) project = {tool, parent_of(prefix)};
    }
  } else if (const std::string own = environment.variable("UV_PROJECT_ENVIRONMENT");
             !own.empty() && tree.resolved(own) == prefix) {
    project.tool = ProjectTool::kUv;
  }
  if (project.folder.empty()) return project;
  const std::string manifest = tree.text(project.folder + "/pyproject.toml") + tree.text(project.folder + "/pixi.toml");
  for (const std::string_view word : words(manifest, " \t\r\n\"'[],=<>~!;@")) project.names.insert(normal_name(word));
  std::error_code unknown;
  if (!tree.is_packed() && std::filesystem::equivalent(project.folder, ".", unknown)) project.folder.clear();
  return project;
}

/// The program that last changed a conda prefix. Its history has a line such as `# cmd: /bin/mamba install cupy`.
std::string conda_program_in(std::string_view history) {
  constexpr std::string_view kCommand = "# cmd: ";
  const auto at = history.rfind(kCommand);
  if (at == history.npos) return "conda";
  history.remove_prefix(at + kCommand.size());
  const std::string_view path = history.substr(0, history.find_first_of(" \r\n"));
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  return name.starts_with("micromamba") ? "micromamba" : name.starts_with("mamba") ? "mamba" : "conda";
}

class RecordReader {
 public:
  explicit RecordReader(Environment& environment) : environment_(environment), tree_(*environment.tree) {}

  std::vector<Distribution> take() && {
    const std::string meta = environment_.prefix + "/conda-meta";
    const bool has_prefix = !environment_.prefix.empty() || environment_.kind == Environment::Kind::kImage;
    if (has_prefix) attempt([&] { conda_ = conda_program_in(tree_.text(meta + "/history")); });
    for (const std::string& name : has_prefix ? tree_.names_in(meta) : std::vector<std::string>()) {
      if (name.ends_with(".json"))
        attempt([&] { add_conda(formatted("{}/{}", meta, name), environment_.prefix, false); });
    }
    for (const std::string& root : environment_.unpacked_conda)
      attempt([&] { add_conda(root + "/info/index.json", root, true); });
    for (const std::string& site : environment_.sites) add_site(site);
    for (const SourceFolder& source : environment_.sources) attempt([&] { add_source(source); });
    for (const auto& [path, owner] : owners_) found_[owner].files.push_back(path);
    std::vector<Distribution> visible;
    for (std::size_t i = 0; i < found_.size(); ++i) {
      if (!shadowed_.contains(i)) visible.push_back(std::move(found_[i]));
    }
    return visible;
  }

 private:
  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      environment_.trouble.lose(error.what());
    }
  }

  /// `installer` is as the record names it.
  std::size_t add(Distribution added, const std::string& prefix, const std::string& installer) {
    if (!projects_.contains(prefix)) attempt([&] { projects_[prefix] = project_of(environment_, prefix); });
    const Project& project = projects_[prefix];
    Destination& into = added.into;
    into = {.installer = installer == "conda-meta"     ? Installer::kConda
                         : installer.starts_with("uv") ? Installer::kUv
                                                       : Installer::kPip,
            .tool = project.tool,
            .project = project.folder,
            .python = environment_.python,
            .is_windows = environment_.is_windows,
            .conda = conda_};
    // These two sign their records, and often keep the environment far from the project.
    if (installer.starts_with("poetry")) into.tool = ProjectTool::kPoetry;
    if (installer.starts_with("pdm")) into.tool = ProjectTool::kPdm;
    if (!environment_.is_active)
      into.place = into.installer == Installer::kConda ? environment_.prefix : environment_.interpreter;
    added.is_declared = project.names.empty() || project.names.contains(added.name);
    by_name_.try_emplace(added.name, found_.size());
    found_.push_back(std::move(added));
    return found_.size() - 1;
  }

  void add_conda(const std::string& record_path, const std::string& root, bool is_unpacked) {
    const std::string text = tree_.text(record_path);
    const Json record = in_context(tree_.shown(record_path), [&] { return parse_json(text); });
    const std::size_t position = add({.name = normal_name(text_in(record, "name")),
                                      .version = plain_word(text_in(record, "version")),
                                      .is_from_index = true,
                                      .sites = environment_.sites},
                                     environment_.prefix, "conda-meta");
    Distribution& added = found_[position];
    added.into.is_windows |= text_in(record, "subdir").starts_with("win");
    std::vector<std::string> files =
        is_unpacked ? tree_.files_below(root, environment_.trouble) : texts_in(record, "files");
    const std::string start = is_unpacked ? "" : (root.empty() ? root : tree_.resolved(root)) + "/";
    for (const std::string& file : files) {
      const std::string path = start + file;
      if (path.ends_with("-info/METADATA") || path.ends_with("-info/PKG-INFO")) of_conda_.insert(parent_of(path));
      if (may_be_binary(path) && tree_.has(path)) owners_[path] = position;
      // pip may have replaced what conda put in site-packages.
      if (is_named_as_library(path) && !contains(file, "-packages/") &&
          (facts_of(added.name) || library_in_distribution(added.name)) && !tree_.lists(path))
        added.missing.push_back(path);
      constexpr std::string_view kSite = "/site-packages";
      if (is_unpacked && added.sites.empty() && contains(path, kSite))
        added.sites = {path.substr(0, path.find(kSite) + kSite.size())};
    }
  }

  void add_record(const std::string& site, const std::string& folder, const std::set<std::string>& binaries) {
    Distribution read{.sites = {site}};
    read_metadata(tree_.text(folder + (folder.ends_with(".dist-info") ? "/METADATA" : "/PKG-INFO")), read);
    if (read.name.empty()) return;
    if (const std::string origin = tree_.text(folder + "/direct_url.json"); !origin.empty())
      read_origin(in_context(tree_.shown(folder + "/direct_url.json"), [&] { return parse_json(origin); }), read);
    const std::size_t position = add(std::move(read), prefix_of(site), lower(tree_.text(folder + "/INSTALLER")));
    Distribution& added = found_[position];
    // Python takes the first site that has it.
    if (first_site_.try_emplace(added.name, site).first->second != site) shadowed_.insert(position);
    const std::string record = tree_.text(folder + "/RECORD");
    for (const std::string_view line : words(record, "\r\n")) {
      const std::string_view file = line.substr(0, line.find(','));
      const std::string path = formatted("{}/{}", site, file);
      if (file.ends_with(".pth") || file.starts_with("__editable__")) linked_by_[path] = position;
      if (!binaries.contains(path)) {
        // The walk of the site does not enter a folder that is a link.
        if (!is_named_as_library(file) || file.starts_with("..")) continue;
        if (!tree_.has(path)) {
          added.missing.push_back(path);
          continue;
        }
      }
      // cuDNN for CUDA 12 and for 13 overwrite each other, and the size tells which came last.
      const auto size = to_count(line.substr(line.rfind(',') + 1));
      if (!owners_.contains(path) || size == static_cast<std::int64_t>(tree_.size(path))) owners_[path] = position;
    }
  }

  /// "ops-1.0-py3.12.egg/", "ops.libs/" and "ops.cpython-312.so" are all of ops.
  std::size_t owner_by_name(const std::string& site, const std::string& top) {
    const std::string name = normal_name(top.substr(0, top.find_first_of(".-", 1)));
    const auto known = by_name_.find(name);
    return known != by_name_.end() ? known->second : add({.name = name, .sites = {site}}, prefix_of(site), "");
  }

  void add_site(const std::string& site) {
    // pip renames what it is about to replace to `~orch`, and leaves that if it is interrupted. Python cannot import
    // it.
    std::set<std::string> binaries;
    for (std::string& path : tree_.files_below(site, environment_.trouble)) {
      if (may_be_binary(path) && path[site.size() + 1] != '~') binaries.insert(std::move(path));
    }
    for (const std::string& name : tree_.names_in(site)) {
      const std::string folder = formatted("{}/{}", site, name);
      if (any_glob_matches("[!~]*.dist-info|[!~]*.egg-info", name) && !of_conda_.contains(folder))
        attempt([&] { add_record(site, folder, binaries); });
    }
    for (const std::string& path : binaries) {
      if (owners_.contains(path)) continue;
      const auto start = site.size() + 1;
      owners_[path] = owner_by_name(site, path.substr(start, path.find('/', start) - start));
    }
  }

  /// Only what Python can import counts, and not the build folders and environments beside it.
  void add_source(const SourceFolder& source) {
    const std::string site = source.is_package ? parent_of(source.path) : source.path;
    const auto recorded = linked_by_.find(source.linked_by);
    for (const std::string& top : source.is_package ? std::vector{name_in(source.path)} : tree_.names_in(site)) {
      const std::string path = formatted("{}/{}", site, top);
      const bool is_package = tree_.has(path + "/__init__.py") || (source.is_package && tree_.is_folder(path));
      for (const std::string& file : is_package ? tree_.files_below(path, environment_.trouble) : std::vector{path}) {
        if (!is_named_as_library(file) || owners_.contains(file)) continue;
        const std::size_t owner = recorded != linked_by_.end() ? recorded->second : owner_by_name(site, top);
        owners_[file] = owner;
        if (std::ranges::count(found_[owner].sites, site) == 0) found_[owner].sites.push_back(site);
      }
    }
  }

  Environment& environment_;
  const FileTree& tree_;
  std::string conda_ = "conda";
  std::vector<Distribution> found_;
  // Each of these maps to positions in found_.
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, std::size_t> owners_;     ///< by a binary's path
  std::map<std::string, std::size_t> linked_by_;  ///< by the path of a file that adds to Python's search path
  std::set<std::size_t> shadowed_;
  std::set<std::string> of_conda_;  ///< the folders of metadata that conda installed
  std::map<std::string, std::string> first_site_;
  std::map<std::string, Project> projects_;  ///< by prefix
};

}  // namespace

std::vector<Distribution> distributions_in(Environment& environment) { return RecordReader(environment).take(); }

std::vector<const Distribution*> members_of(std::string_view package, std::span<const Distribution> all) {
  const PackageFacts* facts = facts_of(package);
  std::vector<const Distribution*> members;
  for (const std::string_view pattern : words(facts != nullptr ? facts->distributions : "", "|")) {
    for (const Distribution& each : all) {
      if (glob_matches(pattern, each.name)) members.push_back(&each);
    }
  }
  return members;
}

std::string within_site(const Distribution& distribution, const std::string& path) {
  const auto site =
      std::ranges::find_if(distribution.sites, [&](const auto& folder) { return path.starts_with(folder + "/"); });
  return site != distribution.sites.end() ? path.substr(site->size() + 1) : name_in(path);
}

}  // namespace launchcheck
