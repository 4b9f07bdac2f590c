#pragma once

#include <optional>
#include <vector>

#include "check/request.hpp"
#include "check/triage.hpp"
#include "registers/pressure_profile.hpp"

namespace launchcheck {

struct PressureStudy {
  Verdict verdict;
  PressureProfile profile;
  std::optional<std::int64_t> budget;  ///< the registers that a thread of the given block may have
  /// The budget as a count of live registers: less those that the compiler allocated beyond the peak.
  std::optional<std::int64_t> live_budget;
  std::string linked_function;  ///< if the profile is of a function that the kernel calls, and not of the kernel
};

struct Pressure {
  std::vector<PressureStudy> studies;     ///< most registers first
  Standing standing = Standing::kPasses;  ///< of all launches, those with no code to study too
};

/// A study for each kernel and GPU. Only the first few, unless `all`.
Pressure study_pressure(const Request& request, bool all, Warnings& warnings);

}  // namespace launchcheck
