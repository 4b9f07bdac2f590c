#pragma once

#include <memory>

#include "packages/file_tree.hpp"

namespace launchcheck {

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
  std::string interpreter;         ///< may be empty
  bool is_active = false;          ///< a plain `pip` installs into it
  /// For conda packages: the folder at which each is mounted.
  std::vector<std::string> unpacked_conda;
  Input trouble;  ///< what could not be read
};

/// One environment, or for a container image each that it holds. With no paths, the active one.
/// Runs nothing. Throws Error, naming the path, if it is no environment.
std::vector<Environment> find_environments(const std::vector<std::string>& paths);

/// Judges by the name alone.
bool may_be_binary(const std::string& path);

}  // namespace launchcheck
