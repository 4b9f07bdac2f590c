#include "toolkit/source_files.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

bool is_installed_header(const std::string& file) {
  return contains(file, "/site-packages/") || contains(file, "/dist-packages/") || file.starts_with("/usr/include/") ||
         contains(read_file(file), "pragma GCC system_header");
}

}  // namespace

/// Clang writes the bytes outside ASCII in octal.
std::string LineMarker::file() const {
  const std::string_view quoted = quoted_file;
  std::string path;
  for (std::size_t i = 0; i < quoted.size(); ++i) {
    if (quoted[i] == '\\' && i + 3 < quoted.size() && is_digit(quoted[i + 1])) {
      path += static_cast<char>((quoted[i + 1] - '0') * 64 + (quoted[i + 2] - '0') * 8 + (quoted[i + 3] - '0'));
      i += 3;
    } else {
      path += quoted[quoted[i] == '\\' && i + 1 < quoted.size() ? ++i : i];
    }
  }
  return path;
}

bool is_toolkit_header(const std::string& file) {
  std::error_code ignored;
  for (auto folder = std::filesystem::path(file).lexically_normal().parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (std::filesystem::exists(folder / "cuda_runtime_api.h", ignored)) return true;
  }
  return false;
}

std::optional<LineMarker> line_marker_in(std::string_view line) {
  if (!line.starts_with("# ")) return std::nullopt;
  line.remove_prefix(2);
  const auto number = to_count(take_piece(line, ' '));
  const std::size_t end = line.rfind('"');
  if (!number || *number > INT32_MAX / 2 || !line.starts_with('"') || end == 0) return std::nullopt;
  return LineMarker{static_cast<int>(*number), line.substr(1, end - 1), line.substr(end).starts_with("\" 1"),
                    contains(line.substr(end), " 3")};
}

std::string shown_path(const std::string& file) {
  std::error_code ignored;
  const auto path = std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored);
  const auto inside = path.lexically_relative(std::filesystem::current_path(ignored));
  return path.empty() ? file : (!inside.empty() && *inside.begin() != ".." ? inside : path).generic_string();
}

void SourceFiles::add_included(std::string_view preprocessed, const std::string& directory) {
  const auto base = std::filesystem::absolute(directory.empty() ? "." : directory);
  while (!preprocessed.empty()) {
    const auto marker = line_marker_in(take_piece(preprocessed, '\n'));
    if (!marker || !marker->enters || marker->is_system) continue;
    const std::string spelled = (base / marker->file()).generic_string();
    std::error_code missing;
    const std::string real = std::filesystem::canonical(spelled, missing).generic_string();
    if (missing || !std::filesystem::is_regular_file(real, missing) || is_toolkit_header(real)) continue;
    if (std::ranges::count(spellings, spelled) == 0) spellings.push_back(spelled);
    if (std::ranges::count(own, real) == 0 && !is_installed_header(real)) own.push_back(real);
  }
}

}  // namespace launchcheck
