#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace launchcheck {

struct FoundFile {
  std::string path;
  std::uint64_t size = 0;
};

bool is_directory(const std::string& path);

/// The regular files below `root` that are not empty, sorted by path. Links are followed, except to a directory that
/// holds `root`. A file that is reached twice is given once, by a path without links if there is one.
/// Adds a warning for each directory that cannot be read.
std::vector<FoundFile> files_below(const std::string& root, std::vector<std::string>& warnings);

}  // namespace launchcheck
