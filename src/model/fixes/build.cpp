// Fixes that change the kernel's source, how it is built, or the driver.

#include <algorithm>

#include "hardware/releases.hpp"
#include "model/fixes/fixes.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

void propose_register_cap(const Situation& at, std::vector<Fix>& fixes) {
  if (!at.block_is_valid()) return fixes.push_back({Remedy::kRegisterCap, {.regs = at.arch.regs_per_thread}});
  // Bounds would make the link fail, as they do not reach the function that the kernel calls.
  if (at.scenario.kernel && !at.scenario.kernel->calls.linked_functions.empty() && !at.resources.launch_bounds)
    return fixes.push_back({Remedy::kRegisterCap, {.regs = most_registers(at.arch, *at.threads())}});
  fixes.push_back(
      {at.resources.launch_bounds ? Remedy::kChangeBounds : Remedy::kAddBounds, {.launch_bounds = at.threads()}});
  if (const auto cap = most_registers(at.arch, *at.threads()); at.resources.regs > cap) fixes.back().change.regs = cap;
}

/// Adds the driver that a changed build needs, if the stated one is too old for it.
void add_driver_for(const Situation& at, Fix& fix) {
  const Scenario changed = with_change(at.scenario, fix.change);
  const auto needed = oldest_working_driver(Situation(changed));
  if (at.arch.tegra || !at.scenario.driver || !needed || !at.scenario.driver->certainly_before(*needed)) return;
  fix.change.driver = needed;
}

/// Adds machine code for the GPU, with a toolkit of at least `oldest_toolkit` that can build it.
Fix rebuild(const Situation& at, const Version& oldest_toolkit = {}, CodeTarget::Suffix suffix = {}) {
  const CodeTarget cubin{at.arch.capability, suffix, false};
  Fix fix{Remedy::kAddTarget};
  auto toolkit = at.toolkit;
  const Version oldest = std::max(oldest_toolkit, at.arch.first_toolkit);
  if (toolkit && (toolkit->certainly_before(oldest) || !toolkit_builds_for(*toolkit, at.arch))) {
    const bool too_old = *toolkit < oldest;
    toolkit = too_old ? oldest : newest_toolkit_for(at.arch);
    if (!too_old) fix.remedy = Remedy::kAddTargetWithOlderToolkit;
    fix.change.toolkit = toolkit;
  }
  auto targets = at.all_targets();
  std::erase_if(targets, [&](const CodeTarget& target) {
    const Architecture* arch = find_architecture(target.capability);
    return target == cubin || (toolkit != at.toolkit && (arch == nullptr || !toolkit_builds_for(*toolkit, *arch)));
  });
  targets.push_back(cubin);
  fix.change.compiled_for = std::move(targets);
  add_driver_for(at, fix);
  return fix;
}

/// A package brings newer libraries to the installed kernel module, which must itself know the GPU. Each has served
/// the drivers of its own major version of CUDA and of the one before.
void propose_forward_compatibility(const Situation& at, const Version& needed, std::vector<Fix>& fixes) {
  const DriverBranch* installed = stated_branch(at);
  if (!at.gpu.forward_compatible || installed == nullptr || installed->max_cuda < at.arch.first_toolkit) return;
  const auto oldest = std::max(kFirstToolkitWithForwardCompatibility, at.runtime.value_or(Version{}).release());
  const auto package = std::ranges::find_if(toolkits(), [&](const Toolkit& release) {
    return release.version >= oldest && release.shipped_driver && !release.shipped_driver->certainly_before(needed);
  });
  if (package == toolkits().end() || package->version.major_part() > installed->max_cuda.major_part() + 1) return;
  fixes.push_back({Remedy::kForwardCompatibility, {.driver = package->shipped_driver}});
}

void propose_driver(const Situation& at, std::vector<Fix>& fixes) {
  if (!at.scenario.driver) return;
  const auto& last = at.arch.last_driver;
  if (last && at.scenario.driver->major_part() > last->major_part()) {
    fixes.push_back({Remedy::kOlderDriver, {.driver = last}});
  } else if (const auto needed = oldest_working_driver(at)) {
    fixes.push_back({Remedy::kNewerDriver, {.driver = needed}});
    propose_forward_compatibility(at, *needed, fixes);
  }
}

void propose_older_toolkit(const Situation& at, std::vector<Fix>& fixes) {
  const auto driver = at.scenario.driver ? at.scenario.driver : at.arch.last_driver;
  const DriverBranch* branch = driver ? find_driver_branch(*driver) : nullptr;
  if (branch == nullptr) return;
  const auto toolkit = std::find_if(toolkits().rbegin(), toolkits().rend(), [&](const Toolkit& candidate) {
    const bool starts = !candidate.oldest_driver || !driver->certainly_before(*candidate.oldest_driver);
    return starts && candidate.version <= branch->max_cuda && toolkit_builds_for(candidate.version, at.target_arch());
  });
  if (toolkit != toolkits().rend()) fixes.push_back({Remedy::kOlderToolkit, {.toolkit = toolkit->version}});
}

void propose_static_smem(const Situation& at, std::vector<Fix>& fixes) {
  const auto limit = static_smem_limit(at);
  if (at.static_smem() <= limit) return;
  const auto total = std::min<std::int64_t>(at.static_smem() + at.launch.dynamic_smem, UINT32_MAX);
  fixes.push_back({Remedy::kDynamicArrays, {.dynamic_smem = total, .opt_in = total, .static_smem = 0}});
  if (at.arch.capability.generation() >= 9)
    fixes.push_back(rebuild(at, kFirstToolkitWithLargeStaticSmem, CodeTarget::Suffix::kArchitecture));
  const auto most = std::max<std::int64_t>(0, limit - at.launch.dynamic_smem);
  fixes.push_back({Remedy::kLessStaticSmem, {.static_smem = most}});
}

void propose_parameters(const Situation& at, std::vector<Fix>& fixes) {
  const auto limit = parameter_limit(at);
  if (at.resources.params > limit) {
    fixes.push_back(
        rebuild(at, at.resources.params > at.arch.param_bytes ? kFirstToolkitWithLargeParameters : Version{}));
  } else {
    propose_driver(at, fixes);
  }
  const auto most = at.resources.params > limit ? limit : at.target_arch().param_bytes;
  fixes.push_back({Remedy::kSmallerParameters, {.params = most}});
}

}  // namespace

std::vector<Fix> propose_build_fixes(const Situation& at, const Finding& finding) {
  std::vector<Fix> fixes;
  const bool is_error = finding.severity == Severity::kError;
  if (finding.rule == Rule::kNoImage && at.source == CodeSource::kUnreadable) return fixes;
  if (finding.rule == Rule::kJit || finding.rule == Rule::kNoImage) return {rebuild(at)};
  if (!is_error && finding.rule == Rule::kDriverVersion && at.scenario.driver < oldest_working_driver(at))
    propose_driver(at, fixes);
  if (!is_error && finding.rule != Rule::kRegisters) return fixes;
  switch (finding.rule) {
    case Rule::kRegisters:
    case Rule::kLaunchBounds:
      propose_register_cap(at, fixes);
      break;
    case Rule::kGridSize:
      if (at.launch.grid->volume() > 0)
        fixes.push_back(rebuild(at, at.launch.grid->z > 1 ? kFirstToolkitWith3dGrids : Version{}));
      break;
    case Rule::kSharedMemory:
      propose_static_smem(at, fixes);
      break;
    case Rule::kLocalMemory:
      fixes.push_back({finding.gauge && finding.gauge->limit == stack_limit(at) ? Remedy::kSmallerStack
                                                                                : Remedy::kStacksWithinMemory,
                       {.stack = stack_limit(at)}});
      break;
    case Rule::kParameters:
      propose_parameters(at, fixes);
      break;
    case Rule::kPtxVersion:
      propose_driver(at, fixes);
      fixes.push_back(rebuild(at));
      propose_older_toolkit(at, fixes);
      break;
    case Rule::kDriverVersion:
      propose_driver(at, fixes);
      propose_older_toolkit(at, fixes);
      break;
    default:
      break;
  }
  return fixes;
}

}  // namespace launchcheck
