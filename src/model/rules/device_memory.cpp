#include "model/rules/device_memory.hpp"

#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck {

Verdict check_allocation(const Scenario& target, const RefusedAllocation& allocation) {
  const auto mib = [](auto bytes) { return bytes / (1 << 20) + (bytes % (1 << 20) != 0 ? 1 : 0); };
  Finding finding{
      Rule::kDeviceMemory, Severity::kError,
      formatted("an allocation of {} MiB does not fit: the GPU has {} MiB, and the program holds {} MiB of it",
                mib(allocation.bytes), mib(target.gpu->sizes.front().memory_bytes.value_or(0)),
                mib(allocation.bytes_in_use))};
  return {.scenario = target, .launches = false, .errors = {kOutOfMemory, kOutOfMemory}, .findings = {finding}};
}

Verdict with_recovery(Verdict refused, bool recovered) {
  Finding& finding = refused.findings.front();
  finding.notes = {recovered ? "the program then got its memory in another way"
                             : "the program went on to a launch, or ended, without this memory; make it ask for less, "
                               "as with a smaller batch, or free other memory first"};
  if (!recovered) return refused;
  finding.severity = Severity::kWarning;
  refused.launches = true;
  refused.errors = {kSuccess, kSuccess};
  return refused;
}

bool nears_memory_limit(const GpuSize& size, std::int64_t peak_bytes) { return peak_bytes > surely_usable(size); }

}  // namespace launchcheck
