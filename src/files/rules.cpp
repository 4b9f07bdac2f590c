#include "files/rules.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/glob.hpp"
#include "base/platform.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kGlobSigns = "*?[]\\";

std::string without_links(const std::string& path) {
  std::error_code ignored;
  std::string plain = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
  return plain;
}

std::string literal_glob(const std::string& path) {
  std::string glob;
  for (const char sign : without_links(path)) glob.append(kGlobSigns.find(sign) != kGlobSigns.npos, '\\') += sign;
  return glob;
}

/// Fills in the variable at the start of a path of the table. Empty if it is not set.
std::string expanded(std::string_view path) {
  if (!path.starts_with('$')) return std::string(path);
  const std::string name(take_piece(path, '/').substr(1));
  std::string folder = environment(name.c_str());
  if (folder.empty() && name == "XDG_CACHE_HOME") folder = platform::user_cache_folder();
  if (name == "TMPDIR") folder = scratch_folder(false);
  if (folder.empty()) return {};
  // A cache is often a link to a larger disk.
  if (path.find_first_of(kGlobSigns) == path.npos) return literal_glob(formatted("{}/{}", folder, path));
  return formatted("{}/{}", literal_glob(folder), path);
}

}  // namespace

FileRules::FileRules(const std::vector<std::string>& exempt, const std::string& timings_folder)
    : timings_folder_(without_links(timings_folder)) {
  static constexpr char kTable[] =
#include "embedded/dry_run_files.csv.inc"
      ;
  const auto rows =
      read_table(kTable, [](const TableRow& row) { return std::pair(row.text("kind"), row.text("paths")); });
  for (const auto& [kind, paths] : rows) {
    auto& patterns = kind == "cache" ? caches_ : kind == "timings" ? timings_ : exempt_;
    for (const std::string_view path : words(paths, "|")) {
      if (std::string glob = expanded(path); !glob.empty()) patterns.push_back(pattern_of(std::move(glob)));
    }
  }
  for (const std::string& path : exempt) exempt_.push_back(pattern_of(literal_glob(path)));
  exempt_.push_back(pattern_of(literal_glob(timings_folder)));
}

FileRules::Pattern FileRules::pattern_of(std::string glob) {
  const std::string name = glob.substr(glob.rfind('/') + 1);
  return {std::move(glob), name.substr(0, name.find_first_of(kGlobSigns)),
          name.substr(name.find_last_of(kGlobSigns) + 1)};
}

bool FileRules::any_matches(const std::vector<Pattern>& patterns, const std::string& path) {
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) {
    return name.starts_with(pattern.name_start) && name.ends_with(pattern.name_end) &&
           glob_matches(pattern.whole, path);
  });
}

std::string FileRules::place_for_timings(const std::string& path) const {
  return any_matches(timings_, path) ? formatted("{}/{:016x}", timings_folder_, std::hash<std::string>()(path)) : "";
}

}  // namespace launchcheck
