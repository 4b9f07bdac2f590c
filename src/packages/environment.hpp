#pragma once

#include <memory>

#include "packages/file_tree.hpp"

namespace launchcheck {

/// A folder of source that an editable install puts on Python's search path.
struct SourceFolder {
  std::string path;
  std::string linked_by;    ///< the file in site-packages that names it
  bool is_package = false;  ///< it is one package, and not a folder of them
};

/// What the environments of one container image share.
struct ImageFacts {
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> cuda_files;  ///< NVIDIA's libraries and compilers outside any package, by name
};

/// Where one Python's packages lie.
struct Environment {
  enum class Kind : char {
    kInstalled,
    kImage,
    kPackages,  ///< wheels or conda packages, without what an installer would bring along
  };

  std::shared_ptr<const FileTree> tree;
  Kind kind = Kind::kInstalled;
  std::string name;                ///< as it is shown
  std::string prefix;              ///< empty for a lone folder of packages
  std::vector<std::string> sites;  ///< in Python's order
  std::vector<SourceFolder> sources;
  std::string interpreter;  ///< may be empty
  std::optional<Version> python;
  bool is_windows = false;
  bool is_active = false;  ///< a plain `pip` installs into it
  /// For conda packages: the folder at which each is mounted.
  std::vector<std::string> unpacked_conda;
  std::shared_ptr<const ImageFacts> image;
  Input trouble;  ///< what could not be read

  /// An environment variable, as its programs would see it.
  std::string variable(const char* key) const;
};

/// One environment, or for a container image each that it holds. With no paths, the active one.
/// Runs nothing. Throws Error, naming the path, if it is no environment.
std::vector<Environment> find_environments(const std::vector<std::string>& paths);

/// Judges by the name alone.
bool may_be_binary(const std::string& path);

// packed_environment.cpp

/// Wheels and conda packages make one environment together, or one for each of those that would overwrite each other.
/// An image, or a packed environment, has to come alone.
std::vector<Environment> packed_environments(const std::vector<std::string>& archives);

// sites.cpp: the search path, as Python's `site` module makes it.

/// "/usr" for "/usr/lib/python3.12/site-packages".
std::string prefix_of(const std::string& site);
bool holds_distributions(const FileTree& tree, const std::string& folder);
void add_site(Environment& found, const std::string& folder);
/// `python` is a pattern, such as "python3.12".
void add_sites_of(Environment& found, const std::string& prefix, const std::string& python);
/// Adds the user's and the base installation's folders, if the Python at the prefix sees them.
void add_outer_sites(Environment& found, const std::string& python);
/// Follows the .pth files of the sites, and notes the release of Python and the system that they are for.
void complete_sites(Environment& found);

}  // namespace launchcheck
