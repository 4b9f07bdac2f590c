#include "rescue/changes.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "judge/sequels.hpp"
#include "model/check.hpp"
#include "rescue/recompiling.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {

Change rescuing_change(const Verdict& failure) {
  const Situation at(failure.scenario);
  const Launch& launch = at.launch;
  Change change;
  // A mode that the launch itself states is the program's choice, and no attribute changes it.
  if (launch.dynamic_smem > at.dynamic_smem_limit() && !launch.smem_mode) change.opt_in = at.most_opt_in();
  if (at.cluster().value_or(Dim3{}).volume() > std::max<std::int64_t>(at.arch.cluster_portable, 1) &&
      !at.allows_large_cluster() && !launch.cluster_mode)
    change.non_portable_cluster = true;
  if (at.block_is_valid() && at.resources.regs && !registers_fit(at.arch, *at.resources.regs, at.threads().value()))
    change.regs = most_registers(at.arch, at.threads().value());
  const Verdict changed = check(with_change(failure.scenario, change), Fixes::kWithout);
  if (change == Change{} || (changed.fails() && changed.cause() == failure.cause()))
    fail("it changes no grid, block, size or argument, and no attribute or register cap makes this launch fit");
  if (changed.fails()) fail("it would still fail, as {}", changed.findings.front().message);
  return change;
}

Verdict with_rescue_offered(Verdict failure, const std::function<Module()>& module) {
  const bool is_too_new = failure.cause() == Rule::kPtxVersion;
  std::string condition = is_too_new && !failure.estimated ? ", given a ptxas that knows this PTX" : "";
  try {
    Scenario on_any_driver = failure.scenario;
    on_any_driver.driver.reset();
    const Verdict loaded = is_too_new ? check(on_any_driver, Fixes::kWithout) : failure;
    if (is_too_new && too_new_ptx(module(), failure.scenario) == nullptr) return failure;
    if (loaded.fails() && rescuing_change(loaded).regs) {
      matching_ptx(module(), failure.scenario);
      static const bool has_ptxas = !find_tools("ptxas").empty();
      if (!has_ptxas) condition = ", given ptxas (`pip install nvidia-cuda-nvcc`)";
    }
  } catch (const Error&) {
    return failure;
  }
  return with_note(std::move(failure), formatted("`launchcheck run --rescue` cures this with no rebuild{}", condition));
}

}  // namespace launchcheck
