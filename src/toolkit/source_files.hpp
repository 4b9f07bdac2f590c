#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// A preprocessor's `# 12 "file.h" 1`.
struct LineMarker {
  int line = 0;
  std::string_view quoted_file;
  bool enters = false;
  bool is_system = false;

  std::string file() const;
};

std::optional<LineMarker> line_marker_in(std::string_view line);
/// nvcc passes the toolkit's folder with -I, so the preprocessor does not count it among the system's.
bool is_toolkit_header(const std::string& file);
/// Relative to the current folder if it lies in there, and else absolute.
std::string shown_path(const std::string& file);

/// The files that make up a source file, but for the toolkit's headers and the system's. All paths are absolute.
struct SourceFiles {
  std::vector<std::string> spellings;  ///< as the compiler reached them; the source file is the first
  std::vector<std::string> own;        ///< the real paths of those that are the user's to change

  /// Adds the headers that the line markers of the preprocessor's output name. It ran in `directory`.
  void add_included(std::string_view preprocessed, const std::string& directory);
};

/// New texts, by the files' real paths.
using ChangedTexts = std::map<std::string, std::string>;

}  // namespace launchcheck
