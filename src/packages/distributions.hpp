#pragma once

#include "model/installation.hpp"
#include "packages/environment.hpp"

namespace launchcheck {

/// What one installer's record says. Files that no record owns make one for each top folder.
struct Distribution {
  std::string name;  ///< lower case, with dashes
  std::string version;
  Installer installer = Installer::kPip;
  bool is_editable = false;
  std::vector<std::string> files;  ///< those that may be binaries, links among them
  std::vector<std::string> sites;  ///< the folders that its Python files may be in
};

/// Tells the environment of a record that cannot be read.
std::vector<Distribution> distributions_in(Environment& environment);

}  // namespace launchcheck
