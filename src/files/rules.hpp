#pragma once

#include <string>
#include <vector>

namespace launchcheck {

/// The paths that a dry run treats specially: those of data/dry_run_files.csv, and those that the user exempts.
/// Each test takes a path without links, and is true of the top of such a tree. Its caller extends that to the rest.
class FileRules {
 public:
  /// Autotuners' results go to `timings_folder`.
  FileRules(const std::vector<std::string>& exempt, const std::string& timings_folder);

  /// The program works on the real thing.
  bool is_exempt(const std::string& path) const { return any_matches(exempt_, path); }
  /// New files here hold downloads or compiled code, which are right whenever they were made.
  bool is_cache(const std::string& path) const { return any_matches(caches_, path); }
  /// Where `path` leads if an autotuner keeps its results there; else empty.
  std::string place_for_timings(const std::string& path) const;

  bool exempts_everything() const { return is_exempt("/"); }

 private:
  struct Pattern {
    std::string whole;
    /// Of the last name, the parts before its first wildcard and after its last. They rule out nearly every path.
    std::string name_start, name_end;
  };

  static Pattern pattern_of(std::string glob);
  static bool any_matches(const std::vector<Pattern>& patterns, const std::string& path);

  std::vector<Pattern> exempt_, caches_, timings_;
  std::string timings_folder_;
};

}  // namespace launchcheck
