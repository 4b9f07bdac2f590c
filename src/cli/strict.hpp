#pragma once

#include <algorithm>
#include <vector>

#include "cli/command.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

inline Option strict_option() { return {"strict", "", "Warnings and unknown verdicts fail too", "Output"}; }

/// True if --strict is given, and there is a warning or an unknown verdict.
inline bool fails_strictly(const Arguments& arguments, const std::vector<Verdict>& verdicts, bool has_warnings) {
  const auto is_doubtful = [](const Verdict& verdict) { return !verdict.launches || !verdict.findings.empty(); };
  return arguments.has("strict") && (has_warnings || std::ranges::any_of(verdicts, is_doubtful));
}

}  // namespace launchcheck
