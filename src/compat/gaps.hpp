#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compat/code_survey.hpp"

namespace launchcheck {

/// Tells a module that was left out of a build for some GPU from one that needs no code there.
class GapJudge {
 public:
  enum class Finding { kLeftOut, kOnPurpose, kAccepted };

  /// Throws for a pattern whose `@` is not followed by a compute capability.
  explicit GapJudge(const std::vector<std::string>& accepted);

  /// The modules of the same file that do have code for a GPU.
  struct Running {
    std::vector<const Module*> all;
    std::vector<const Module*> narrow;  ///< those that are not built as the file in general is
  };

  Finding judge(const Module& module, bool is_general, Capability gpu, const Running& running);
  /// For a kernel that is compiled out: true if it is named for other GPUs, or the user accepts that.
  bool excuses(const std::string& symbol, Capability gpu) const;
  bool accepts_file(const std::string& file, Capability gpu) const;
  const std::vector<std::string>& symbols(const Module& module);

 private:
  struct Acceptance {
    std::string pattern;
    std::optional<Capability> only_on;
  };

  bool accepts(const std::string& symbol, const std::string& name, Capability gpu) const;
  bool runs_elsewhere(const std::string& symbol, const Module& module, const std::vector<const Module*>& running);
  bool has_instance_among(const std::string& symbol, const std::vector<const Module*>& modules);

  std::vector<Acceptance> accepted_;
  std::map<const Module*, std::vector<std::string>> symbols_;
  std::map<const Module*, std::set<std::string>> templates_;
};

}  // namespace launchcheck
