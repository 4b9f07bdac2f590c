#include "read/text/log_findings.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"

namespace launchcheck {

bool remove_reserved_smem(Resources& resources, const std::optional<CodeTarget>& target,
                          std::optional<std::int64_t> constant_bank0) {
  constexpr std::int64_t kMostWithoutReserve = 49152;
  constexpr std::int64_t kLeastBank0FromSm90 = 528;
  const std::int64_t smem = resources.static_smem.value_or(0);
  if (smem < kReservedSmemInLogs) return true;
  if (target ? target->capability.sm >= 90 : smem > kMostWithoutReserve) {
    resources.static_smem = smem - kReservedSmemInLogs;
    return true;
  }
  return target || (constant_bank0 && *constant_bank0 < kLeastBank0FromSm90);
}

std::string reserved_smem_problem(std::string_view tool) {
  return formatted(
      "{} names no target here; if it is sm_90 or later, static shared memory is 1024 bytes less than shown; "
      "give the binary itself for exact numbers",
      tool);
}

std::string cut_off_problem(const std::vector<std::string>& symbols) {
  return formatted("the numbers of {} are missing or cut off; save the whole output, with `> build.log 2>&1`",
                   logged_names(symbols));
}

std::string logged_names(const std::vector<std::string>& symbols) {
  constexpr std::size_t kShown = 3;
  std::vector<std::string> names = symbols;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (std::size_t i = 0; i < std::min(names.size(), kShown + 1); ++i) {
    names[i] = "`" + shortened(function_name(demangle(names[i])), 60) + "`";
  }
  return list_in_words(names, kShown);
}

}  // namespace launchcheck
