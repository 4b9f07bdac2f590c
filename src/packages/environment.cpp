#include "packages/environment.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/file.hpp"
#include "base/glob.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/binary/file.hpp"
#include "read/directory.hpp"
#include "read/single_file.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

std::string absolute_path(const std::string& path) {
  std::string whole = std::filesystem::absolute(path).lexically_normal().generic_string();
  if (whole.ends_with('/')) whole.pop_back();
  return whole;
}

/// "python3.12", or any release where the file's name does not tell.
std::string release_pattern(const FileTree& disk, const std::string& interpreter) {
  const std::string name = name_in(disk.resolved(interpreter));
  return glob_matches("python3.[0-9]*", name) ? name : "py*";
}

Environment at_prefix(const std::string& prefix, std::string interpreter) {
  Environment found{.tree = std::make_shared<FileTree>(), .name = prefix, .prefix = prefix};
  const FileTree& disk = *found.tree;
  for (const char* name : {"/bin/python", "/bin/python3", "/Scripts/python.exe", "/python.exe"}) {
    if (interpreter.empty() && disk.has(prefix + name)) interpreter = prefix + name;
  }
  found.interpreter = interpreter;
  if (disk.has(prefix + "/pyvenv.cfg")) add_sites_of(found, prefix, "py*");
  add_outer_sites(found, release_pattern(disk, interpreter));
  return found;
}

Environment of_interpreter(const std::string& path) {
  const FileTree disk;
  if (name_in(parent_of(path)) == "shims") {
    fail(
        "{}: is a shim, which only tells its interpreter when it is run; use `launchcheck doctor \"$(python -c "
        "'import sys; print(sys.executable)')\"`",
        path);
  }
  // A venv's interpreter is a link to one outside it.
  const std::string interpreter = disk.has(parent_of(parent_of(path)) + "/pyvenv.cfg") ? path : disk.resolved(path);
  const std::string folder = parent_of(interpreter);
  return at_prefix(disk.has(folder + "/Lib") ? folder : parent_of(folder), interpreter);
}

Environment of_folder(const std::string& folder) {
  const FileTree disk;
  if (name_in(folder).ends_with("-packages") || (holds_distributions(disk, folder) && !disk.has(folder + "/.venv"))) {
    const std::string above = prefix_of(folder);
    const bool is_managed = disk.has(above + "/pyvenv.cfg") || disk.has(above + "/conda-meta");
    if (is_managed && name_in(folder) == "site-packages") return at_prefix(above, "");
    return {.tree = std::make_shared<FileTree>(), .name = folder, .sites = {disk.resolved(folder)}};
  }
  Environment found = at_prefix(folder, "");
  if (found.sites.empty() && disk.has(folder + "/.venv")) return at_prefix(folder + "/.venv", "");
  if (found.sites.empty() && !disk.has(folder + "/conda-meta"))
    fail("{}: is no Python environment, and holds no wheels; `launchcheck compat` judges any folder", folder);
  return found;
}

/// Empty if there is none.
std::string active_prefix() {
  const std::string venv = environment("VIRTUAL_ENV");
  return venv.empty() ? environment("CONDA_PREFIX") : venv;
}

Environment active_environment() {
  // On Windows, python3 only opens the store.
  std::string python = platform::kHere.is_windows ? "" : find_on_path("python3");
  if (python.empty()) python = find_on_path("python");
  if (active_prefix().empty() && python.empty()) fail("no Python is on PATH; name an environment or a wheel");
  // Behind a shim, pip has put launchcheck beside the real interpreter.
  const std::string beside = parent_of(platform::own_program()) + "/python3";
  if (name_in(parent_of(python)) == "shims" && FileTree().has(beside)) python = beside;
  Environment found =
      active_prefix().empty() ? of_interpreter(absolute_path(python)) : of_folder(absolute_path(active_prefix()));
  const std::vector<std::string> own = std::exchange(found.sites, {});
  for (const std::string& folder : folders_listed_in("PYTHONPATH")) {
    const std::string path = found.tree->resolved(folder);
    if (holds_distributions(*found.tree, folder)) {
      add_site(found, folder);
    } else if (!path.empty()) {
      found.sources.push_back({path});
    }
  }
  for (const std::string& site : own) add_site(found, site);
  found.is_active = true;
  complete_sites(found);
  return found;
}

/// The archive itself, or those in a folder of wheels.
std::vector<std::string> archives_at(const std::string& path) {
  if (!is_directory(path)) {
    const bool is_packed = in_context(path, [&] { return starts_like_archive(start_of(open_region(path))); });
    return is_packed ? std::vector{path} : std::vector<std::string>();
  }
  const FileTree disk;
  if (disk.has(path + "/oci-layout")) return {path};
  std::vector<std::string> archives = entries_of(path);
  std::erase_if(archives,
                [](const std::string& file) { return !any_glob_matches("*.whl|*.conda|*-*-*.tar.bz2", file); });
  if (disk.has(path + "/pyvenv.cfg") || disk.has(path + "/conda-meta") || holds_distributions(disk, path))
    archives.clear();
  return archives;
}

}  // namespace

std::string Environment::variable(const char* key) const {
  if (kind == Kind::kInstalled) return environment(key);
  return image && image->variables.contains(key) ? image->variables.at(key) : "";
}

bool may_be_binary(const std::string& path) {
  const std::string name = name_in(path);
  const bool is_program = name_in(parent_of(path)) == "bin" && (!contains(name, ".") || name.ends_with(".exe"));
  return is_program || is_named_as_library(name) || (is_named_as_code(name) && !is_named_as_package(name));
}

std::vector<Environment> find_environments(const std::vector<std::string>& paths) {
  if (paths.empty()) return {active_environment()};
  std::vector<std::string> archives;
  for (const std::string& given : paths) {
    const bool is_command = !contains(given, "/") && !FileTree().has(given) && !find_on_path(given).empty();
    const std::string path = is_command ? find_on_path(given) : given;
    const auto packed = archives_at(path);
    archives.insert(archives.end(), packed.begin(), packed.end());
    if (!packed.empty()) continue;
    if (paths.size() > 1) fail("{}: only wheels and conda packages can be named together", given);
    if (!is_directory(path) && !name_in(path).starts_with("py"))
      fail("{}: is no environment, interpreter, wheel or image; `launchcheck compat` judges a binary", given);
    Environment found = is_directory(path) ? of_folder(absolute_path(path)) : of_interpreter(absolute_path(path));
    found.is_active = !active_prefix().empty() && absolute_path(active_prefix()) == found.prefix;
    complete_sites(found);
    return {found};
  }
  return packed_environments(archives);
}

}  // namespace launchcheck
