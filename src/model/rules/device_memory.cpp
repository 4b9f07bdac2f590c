#include "model/rules/device_memory.hpp"

#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck {

Verdict check_allocation(const Scenario& target, const RefusedAllocation& allocation) {
  const auto mib = [](auto bytes) { return bytes / (1 << 20) + (bytes % (1 << 20) != 0 ? 1 : 0); };
  Finding finding{Rule::kDeviceMemory, Severity::kError,
                  formatted("an allocation of {} MiB does not fit: the GPU has {} MiB, and {} MiB of it are in use",
                            mib(allocation.bytes), target.gpu->sizes.front().memory_bytes.value_or(0) >> 20,
                            mib(allocation.bytes_in_use))};
  return {.scenario = target, .launches = false, .errors = {kOutOfMemory, kOutOfMemory}, .findings = {finding}};
}

Verdict as_recovered(Verdict refused) {
  Finding& finding = refused.findings.front();
  finding.notes = {"the program then got its memory in another way"};
  finding.severity = Severity::kWarning;
  refused.launches = true;
  refused.errors = {kSuccess, kSuccess};
  return refused;
}

}  // namespace launchcheck
