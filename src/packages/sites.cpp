// Python's search path, as its `site` module makes it, from files alone.

#include <algorithm>
#include <filesystem>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "packages/environment.hpp"

namespace launchcheck {
namespace {

std::string venv_setting(const Environment& found, std::string_view key) {
  const std::string text = found.tree->text(found.prefix + "/pyvenv.cfg");
  for (std::string_view line : words(text, "\n")) {
    if (lower(trim(take_piece(line, '='))) == key) return std::string(trim(line));
  }
  return {};
}

/// With forward slashes; empty unless it is absolute, here or on Windows.
std::string absolute_only(std::string_view text) {
  std::string path(text);
  if (text.substr(std::min<std::size_t>(1, text.size())).starts_with(":\\")) std::ranges::replace(path, '\\', '/');
  return path.starts_with('/') || path.find(":/") == 1 ? path : "";
}

/// The absolute paths among the string literals of a line of Python.
std::vector<std::string> paths_quoted_in(std::string_view line) {
  std::vector<std::string> paths;
  for (auto open = line.find_first_of("'\""); open != line.npos; open = line.find_first_of("'\"")) {
    const char quote = line[open];
    line.remove_prefix(open + 1);
    if (std::string path = absolute_only(take_piece(line, quote)); !path.empty()) paths.push_back(std::move(path));
  }
  return paths;
}

void add_linked_folder(Environment& found, const std::string& folder, const std::string& linked_by) {
  const std::string path = found.tree->resolved(folder);
  const auto is_record = [](const std::string& name) { return name.ends_with(".dist-info"); };
  if (path.empty()) return;
  if (path.ends_with("-packages") || std::ranges::any_of(found.tree->names_in(path), is_record)) {
    add_site(found, path);
  } else {
    found.sources.push_back({path, linked_by});
  }
}

/// Python runs a line that starts with `import`, and takes any other for a folder.
void follow_pth(Environment& found, const std::string& file) {
  const std::string text = found.tree->text(file);
  for (const std::string_view line : words(text, "\r\n")) {
    if (line.starts_with("import ") || line.starts_with("import\t")) {
      if (!contains(line, "addsitedir") && !contains(line, "sys.path")) continue;
      for (const std::string& folder : paths_quoted_in(line)) add_linked_folder(found, folder, file);
    } else if (!line.starts_with('#') && !trim(line).empty()) {
      const std::string whole = absolute_only(trim(line));
      add_linked_folder(found, whole.empty() ? formatted("{}/{}", parent_of(file), trim(line)) : whole, file);
    }
  }
}

/// setuptools maps each package of an editable install to its folder, in a module of its own.
void follow_finder(Environment& found, const std::string& file) {
  const std::string text = found.tree->text(file);
  for (const std::string_view line : words(text, "\n")) {
    for (const std::string& folder : line.starts_with("MAPPING") ? paths_quoted_in(line) : std::vector<std::string>()) {
      if (const std::string path = found.tree->resolved(folder); !path.empty()) {
        found.sources.push_back({path, file, true});
        continue;
      }
      // A module is mapped without its ending.
      for (const std::string& name : found.tree->names_in(parent_of(folder))) {
        if (name.starts_with(name_in(folder) + "."))
          found.sources.push_back({parent_of(folder) + "/" + name, file, true});
      }
    }
  }
}

std::optional<Version> python_in(std::string_view text) {
  const auto at = text.rfind("3.");
  if (at == text.npos) return std::nullopt;
  return Version::parse(text.substr(at, text.find_first_not_of("0123456789", at + 2) - at));
}

/// Where `pip install --user` puts packages: PYTHONUSERBASE, or `usual` below the folder that `variable` names.
std::string user_base(const Environment& found, const char* variable, const char* usual) {
  if (std::string chosen = found.variable("PYTHONUSERBASE"); !chosen.empty()) return chosen;
  const std::string folder = found.variable(variable);
  return folder.empty() ? "" : folder + usual;
}

void add_user_site(Environment& found, const std::string& python) {
  const std::string base = user_base(found, "HOME", "/.local");
  if (python != "py*" && !base.empty()) add_sites_of(found, base, python);
}

/// On Windows, only the DLL beside the interpreter tells its release.
void add_windows_user_site(Environment& found, const std::string& installation) {
  const std::string base = absolute_only(user_base(found, "APPDATA", "/Python"));
  if (base.empty() || installation.empty()) return;
  for (const std::string& name : found.tree->names_in(installation)) {
    if (glob_matches("python3[0-9]*.dll", name))
      add_site(found, formatted("{}/P{}/site-packages", base, name.substr(1, name.find('.') - 1)));
  }
}

}  // namespace

std::string prefix_of(const std::string& site) {
  const std::string library = parent_of(site);
  return parent_of(name_in(library) == "Lib" ? library : parent_of(library));
}

bool holds_distributions(const FileTree& tree, const std::string& folder) {
  return std::ranges::any_of(tree.names_in(folder), [](const std::string& name) {
    return name.ends_with(".dist-info") || name.ends_with(".egg-info");
  });
}

void add_site(Environment& found, const std::string& folder) {
  const std::string site = found.tree->resolved(folder);
  if (found.tree->is_folder(site) && std::ranges::count(found.sites, site) == 0) found.sites.push_back(site);
}

void add_sites_of(Environment& found, const std::string& prefix, const std::string& python) {
  for (const std::string& library : {prefix + "/local/lib/", prefix + "/lib/", prefix + "/lib64/"}) {
    for (const std::string& name : found.tree->names_in(library)) {
      if (!glob_matches(python, name) && name != "python3") continue;
      for (const char* site : {"/site-packages", "/dist-packages"}) add_site(found, library + name + site);
    }
  }
  add_site(found, prefix + "/Lib/site-packages");
}

void add_outer_sites(Environment& found, const std::string& python) {
  const bool is_venv = found.tree->has(found.prefix + "/pyvenv.cfg");
  if (is_venv && lower(venv_setting(found, "include-system-site-packages")) != "true") return;
  const std::string base = is_venv ? absolute_only(venv_setting(found, "home")) : "";
  if (found.variable("PYTHONNOUSERSITE").empty()) {
    add_user_site(found, python);
    add_windows_user_site(found, is_venv ? base : found.prefix);
  }
  if (is_venv && base.empty()) return;
  add_sites_of(found, !is_venv ? found.prefix : found.tree->has(base + "/Lib") ? base : parent_of(base), python);
}

void complete_sites(Environment& found) {
  // A linked site may link further ones.
  for (std::size_t i = 0; i < found.sites.size(); ++i) {
    for (const std::string& name : found.tree->names_in(found.sites[i])) {
      const std::string file = formatted("{}/{}", found.sites[i], name);
      try {
        if (name.ends_with(".pth") && !name.starts_with('.')) follow_pth(found, file);
        if (name.starts_with("__editable__") && name.ends_with("_finder.py")) follow_finder(found, file);
      } catch (const Error& error) {
        found.trouble.lose(error.what());
      }
    }
  }
  for (const std::string& site : found.sites) {
    const std::string library = name_in(parent_of(site));
    if (!found.python && library.starts_with("python3.")) found.python = python_in(library);
    found.is_windows |= library == "Lib";
  }
  for (const char* key : {"version", "version_info"}) {
    const std::string stated = found.python || found.prefix.empty() ? "" : venv_setting(found, key);
    if (stated.starts_with("3.")) found.python = python_in(stated.substr(0, stated.find('.', 2)));
  }
}

}  // namespace launchcheck
