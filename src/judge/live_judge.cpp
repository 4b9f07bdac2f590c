#include "judge/live_judge.hpp"

#include "check/binaries.hpp"
#include "check/recorded.hpp"
#include "hardware/cuda_errors.hpp"
#include "judge/sequels.hpp"
#include "model/check.hpp"
#include "model/observed.hpp"

namespace launchcheck {
namespace {

/// The driver's numbers, over what only the binary shows.
Resources reported_resources(const protocol::Observation& seen, const Architecture& arch, Resources resources) {
  resources.regs = seen.resources.regs;
  resources.static_smem = seen.resources.static_smem;
  resources.stack = seen.resources.stack;
  if (seen.resources.params) resources.params = seen.resources.params;
  if (seen.resources.required_cluster) resources.required_cluster = seen.resources.required_cluster;
  resources.explicit_cluster |= seen.resources.explicit_cluster;
  if (seen.max_block && !resources.launch_bounds)
    resources.launch_bounds = bound_shown_by(arch, resources, *seen.max_block);
  return resources;
}

/// CUDA 13 takes an unknown function for a bad handle, and earlier runtimes for a kernel without code.
bool launched_no_kernel(const protocol::Observation& seen) {
  return seen.is_unregistered && (seen.error() == kInvalidHandle || seen.error() == kInvalidDeviceFunction);
}

/// The driver checks a graph node's registers only when the graph is instantiated, and the node may change until then.
bool awaits_graph(const protocol::Observation& seen, const Verdict& verdict) {
  return seen.error() == kSuccess && verdict.fails() &&
         (seen.call.kind == protocol::Call::Kind::kGraphNode || seen.captured);
}

/// `built` is null if the binary was not read.
KernelHandle kernel_as_seen(const protocol::Observation& seen, const Scenario& scenario, const KernelHandle& built) {
  const protocol::Call& call = seen.call;
  const Architecture& arch = scenario.gpu->arch;
  if (!seen.resources.regs)
    return built ? built : unknown_kernel(call.symbol, call.binary, "the driver was not asked about this kernel");

  const Resources from_binary =
      built ? Situation({.gpu = scenario.gpu, .launch = scenario.launch, .kernel = built}).resources : Resources{};
  Resources resources = reported_resources(seen, arch, from_binary);
  const bool over = scenario.launch.block && scenario.launch.block->volume() > seen.max_block;
  const bool binary_tells = built && built->compiled;
  if (!binary_tells && over && error_shows_a_bound(scenario, resources, seen.error()))
    resources.launch_bounds = seen.max_block;
  return observed_kernel(call.symbol, call.binary, resources, built ? built->runtime : std::nullopt);
}

}  // namespace

void LiveJudge::add_opt_in(const protocol::Observation& seen, Scenario& scenario) {
  const std::pair kernel(seen.call.process, seen.call.symbol);
  const auto& limit = seen.max_dynamic_smem;
  const auto shown = limit ? opt_in_shown_by(scenario.gpu->arch, seen.resources.static_smem.value_or(0), *limit,
                                             scenario.launch.dynamic_smem)
                           : std::nullopt;
  auto& opt_in = scenario.launch.opt_in;
  if (seen.call.kind == protocol::Call::Kind::kOptIn) {
    refused_[kernel] = opt_in;
  } else if (shown) {
    opt_in = shown;
  } else if (const auto refused = refused_.find(kernel); refused != refused_.end()) {
    opt_in = refused->second;
  } else if (!limit && scenario.launch.dynamic_smem > 0) {
    opt_in = kOptInMax;  // not known, so it must not be blamed
  }
}

Scenario LiveJudge::scenario_of(const protocol::Observation& seen) {
  Scenario scenario = seen.device ? code_.target_of(*seen.device) : Scenario{};
  scenario.launch = seen.call.launch;
  if (scenario.gpu) add_opt_in(seen, scenario);
  return scenario;
}

std::optional<Verdict> LiveJudge::predict(const protocol::RescueRequest& request) {
  Scenario scenario = scenario_of(request.launch);
  if (!scenario.gpu) return std::nullopt;
  const KernelHandle built = request.code
                                 ? code_.kernel(*request.code, request.launch.call.symbol,
                                                scenario.gpu->arch.capability, false, scenario.launch.force_ptx_jit)
                                 : nullptr;
  scenario.kernel = kernel_as_seen(request.launch, scenario, built);
  return check(scenario);
}

std::optional<Verdict> LiveJudge::explain(const protocol::Observation& seen) {
  Scenario scenario = scenario_of(seen);
  if (!scenario.gpu) return std::nullopt;
  const Capability gpu = scenario.gpu->arch.capability;

  // Reading a large library takes seconds, so a launch that works is first judged from the driver's numbers alone.
  const bool failed = is_launch_error(seen.error());
  scenario.kernel = kernel_as_seen(seen, scenario, failed ? code_.kernel_of(seen, gpu) : nullptr);
  Verdict predicted = check(scenario);
  if (!failed && predicted.fails()) {
    scenario.kernel = kernel_as_seen(seen, scenario, code_.kernel_of(seen, gpu));
    predicted = check(scenario);
  }
  if (awaits_graph(seen, predicted)) return as_graph_node(std::move(predicted));
  return as_observed(std::move(predicted), {seen.error(), seen.driver_error,
                                            seen.call.kind == protocol::Call::Kind::kOptIn, launched_no_kernel(seen)});
}

}  // namespace launchcheck
