#pragma once

#include <span>

#include "model/installation.hpp"
#include "packages/environment.hpp"

namespace launchcheck {

/// What one installer's record says. Files that no record owns make one for each top folder.
struct Distribution {
  std::string name;  ///< lower case, with dashes
  std::string version;
  Destination into;
  /// False where the name is only that of a folder, or the package came from a path or an address. An index may have
  /// someone else's package of that name.
  bool is_from_index = false;
  std::string source;  ///< the folder or repository that it was built from, as an installer takes it; may be empty
  bool is_editable = false;
  bool is_declared = false;               ///< the project's manifest asks for it
  std::vector<std::string> requirements;  ///< names alone, those of its extras too
  std::vector<std::string> files;         ///< those that may be binaries, links among them
  std::vector<std::string> missing;       ///< libraries that the record lists, and that are not there
  std::vector<std::string> sites;         ///< the folders that its Python files may be in
};

/// Tells the environment of a record that cannot be read.
std::vector<Distribution> distributions_in(Environment& environment);

/// The distributions that data/packages.csv makes one package of. The one that people know comes first.
std::vector<const Distribution*> members_of(std::string_view package, std::span<const Distribution> all);

/// The path without the folders above its package, whose names say nothing of the file.
std::string within_site(const Distribution& distribution, const std::string& path);

}  // namespace launchcheck
