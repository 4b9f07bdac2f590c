#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/request.hpp"
#include "source/device_tests.hpp"
#include "toolkit/nvcc.hpp"

namespace launchcheck {

/// A place in the source that launches a kernel.
struct SourceSite {
  SourceLocation location;
  std::size_t ordinal = 0;  ///< among the launches of its line
  TestsBefore tests;
  std::vector<LaunchMark> copies;  ///< one for each template instance and each place where it was inlined
  std::string_view why_unread;     ///< if there are none
};

struct SourceFile {
  Input input;
  std::vector<SourceSite> sites;
  std::vector<SettingMark> settings;
  std::set<Capability> ptx_targets;
};

struct Project {
  std::vector<SourceFile> files;
  /// The names in the arguments of each call that sets an attribute and was not compiled, as in a C++ file.
  std::set<std::string> named_in_unread_settings;
  bool has_launches = false;  ///< they were read
  bool is_whole = false;      ///< no other code of the program can set a kernel's attributes
  bool has_main_or_every_file = false;
};

struct ProjectOptions {
  SourceOptions source;  ///< its GPUs are for a file that no build gives targets
  bool reads_launches = true;
  bool needs_each_gpu = true;  ///< else, as for `--gpu all`, those that no nvcc at hand builds for are merely unknown
};

/// Compiles the files on all cores; with no `paths`, each CUDA file of the compilation database. Of several, one that
/// does not compile gives an incomplete input.
Project read_project(const std::vector<std::string>& paths, const ProjectOptions& options);

/// What a line's comment `launchcheck: accept` covers: the rules that it names, or else all.
RuleSet accepted_in(std::string_view line);

/// How many launches the source has, and which of them have no verdict on their kernel.
struct SiteCount {
  struct Unjudged {
    SourceLocation location;
    std::string_view reason;
  };

  std::int64_t sites = 0;
  std::int64_t with_known_block = 0;
  std::vector<Unjudged> unjudged;
};

/// A scenario for each launch, instance and GPU, and then one with no launch for each kernel that none of them names.
Scenarios scenarios_of(const Project& project, const Request& request, SiteCount& count, Warnings& warnings);

}  // namespace launchcheck
