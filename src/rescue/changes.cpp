#include "rescue/changes.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/check.hpp"
#include "rescue/recompiling.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

std::string cost_of(const Resources& code) {
  if (!code.spill_bytes) return formatted("its stack is {} bytes a thread, spills included", code.stack.value_or(0));
  return code.spill_bytes > 0 ? formatted("it spills {} bytes", *code.spill_bytes) : "it spills nothing";
}

std::string what_was_done(Rule rule, const Scenario& scenario, const std::optional<Resources>& recompiled) {
  if (rule == Rule::kSharedMemory) return "launchcheck set cudaFuncAttributeMaxDynamicSharedMemorySize for the kernel";
  if (rule == Rule::kCluster) return "launchcheck set cudaFuncAttributeNonPortableClusterSizeAllowed for the kernel";
  if (rule == Rule::kPtxVersion)
    return "launchcheck compiled the PTX with ptxas, for " + scenario.gpu->arch.capability.name();
  const Resources code = recompiled.value_or(Resources{});
  return formatted("launchcheck compiled the kernel's PTX with {} a thread; {}",
                   counted(code.regs.value_or(0), "register"), cost_of(code));
}

}  // namespace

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

Verdict as_rescued(Verdict failure, const Change& change, const std::optional<Resources>& recompiled) {
  Scenario changed = with_change(failure.scenario, change);
  changed.driver.reset();
  if (recompiled) changed.stated.regs = recompiled->regs;
  const Verdict outcome = check(changed, Fixes::kWithout);
  failure.launches = true;
  failure.rescued_from = std::exchange(failure.errors, {kSuccess, kSuccess});
  failure.blocks_per_sm = outcome.blocks_per_sm;
  failure.occupancy = outcome.occupancy;
  // A cooperative grid fails only because no block fits.
  std::erase_if(failure.findings, [](const Finding& finding) {
    return finding.severity != Severity::kError || finding.rule == Rule::kCooperative;
  });
  for (Finding& finding : failure.findings) {
    finding.severity = Severity::kWarning;
    finding.message = "rescued: " + finding.message;
    finding.notes = {what_was_done(finding.rule, failure.scenario, recompiled)};
    if (std::ranges::any_of(finding.fixes, &Fix::safe))
      std::erase_if(finding.fixes, [](const Fix& fix) { return !fix.safe; });
  }
  return failure;
}

Verdict with_rescue_note(Verdict failure, std::string note) {
  if (failure.cause()) failure.findings.front().notes.push_back(std::move(note));
  return failure;
}

Verdict with_rescue_offered(Verdict failure, const std::function<Module()>& module) {
  const bool is_too_new = failure.cause() == Rule::kPtxVersion;
  std::string condition = is_too_new && !failure.estimated ? ", given a ptxas that knows this PTX" : "";
  try {
    Verdict loaded = failure;
    loaded.scenario.driver.reset();
    if (is_too_new) loaded = check(loaded.scenario, Fixes::kWithout);
    if (is_too_new && too_new_ptx(module(), failure.scenario) == nullptr) return failure;
    if (loaded.fails() && rescuing_change(loaded).regs) {
      matching_ptx(module(), failure.scenario);
      static const bool has_ptxas = !find_tools("ptxas").empty();
      if (!has_ptxas) condition = ", given ptxas (`pip install nvidia-cuda-nvcc`)";
    }
  } catch (const Error&) {
    return failure;
  }
  return with_rescue_note(std::move(failure),
                          formatted("`launchcheck run --rescue` cures this with no rebuild{}", condition));
}

}  // namespace launchcheck
