#include "header/live_check.hpp"

#include <cxxabi.h>

#include <cstdlib>

#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"
#include "hardware/releases.hpp"
#include "model/check.hpp"
#include "model/observed.hpp"
#include "report/diagnostic.hpp"

namespace launchcheck {
namespace {

/// The symbol is the program's own, so it needs none of the care that read/demangle.hpp takes with a stranger's.
std::string own_kernel_name(const std::string& symbol) {
  char* demangled = symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr;
  std::string name = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  return name;
}

std::string why_there_is_no_model(const LiveFacts& facts) {
  if (facts.capability) {
    return formatted("the limits of {} ({}) are newer than this header", facts.gpu, facts.capability->name());
  }
  if (facts.error == kInsufficientDriver) {
    const Toolkit* toolkit = find_toolkit(facts.runtime);
    const bool is_known = toolkit != nullptr && toolkit->oldest_driver;
    return formatted("the driver is missing or too old: the CUDA {} runtime needs {}", facts.runtime.text(),
                     is_known ? toolkit->oldest_driver->text() + " or later" : "one that this header does not know");
  }
  const CudaError* error = find_cuda_error(facts.error.value_or(kSuccess));
  return "no GPU can be used" + (error != nullptr && !error->cause.empty() ? formatted(": {}", error->cause) : "");
}

api::Verdict without_the_model(const LiveFacts& facts) {
  api::Verdict verdict{.kernel = own_kernel_name(facts.symbol),
                       .symbol = facts.symbol,
                       .gpu = facts.gpu,
                       .arch = facts.capability ? facts.capability->name() : "",
                       .runtime_error = facts.error};
  if (facts.error) verdict.launches = false;
  const std::string why = why_there_is_no_model(facts);
  if (facts.error == kInsufficientDriver) {
    verdict.findings = {{std::string(name_of(Rule::kDriverVersion)), std::string(name_of(Severity::kError)), why}};
  }
  verdict.text = formatted("{}\n   at {}\n   = note: {}\n",
                           facts.error ? "error: " + describe_error({facts.error, std::nullopt})
                                       : "unknown: whether the launch fits cannot be told",
                           printable(describe_location(facts.location)), why);
  return verdict;
}

/// True if the block is over a limit that either the registers or an equal launch bound may have set.
bool bound_may_hide(const LiveFacts& facts, const Resources& resources) {
  return !resources.launch_bounds && facts.launch.block->volume() > facts.max_block;
}

/// `__block_size__` sets a cluster size without demanding one. The runtime shows no more of it than that.
bool may_fix_its_block(const LiveFacts& facts) {
  return facts.resources && facts.resources->required_cluster && !facts.resources->explicit_cluster &&
         facts.error != kInvalidClusterSize;
}

/// The runtime does not count barriers, but they are what is left to explain a low occupancy of one-warp blocks.
std::optional<std::int64_t> barriers_shown_by(const LiveFacts& facts, const Architecture& arch) {
  const Resources& resources = facts.resources.value();
  const BlockDemand one_warp{kWarpSize, resources.regs.value_or(0), resources.static_smem.value_or(0), 0,
                             facts.launch.carveout};
  if (facts.one_warp_blocks < 1 || facts.one_warp_blocks >= occupancy_of(arch, one_warp).blocks_per_sm) {
    return std::nullopt;
  }
  return arch.barriers_per_sm / facts.one_warp_blocks;
}

Build build_in(const LiveFacts& facts, const Scenario& scenario) {
  if (!facts.resources) return {{.unreadable = "CUDA does not load it"}};
  Resources resources = *facts.resources;
  resources.barriers = barriers_shown_by(facts, scenario.gpu->arch);
  resources.blocks_are_clusters = may_fix_its_block(facts);
  resources.launch_bounds = bound_shown_by(scenario.gpu->arch, resources, facts.max_block);
  if (facts.error && bound_may_hide(facts, resources) && error_shows_a_bound(scenario, resources, *facts.error)) {
    resources.launch_bounds = facts.max_block;
  }
  return {.resources = resources};
}

Scenario scenario_in(const LiveFacts& facts, const Architecture& arch) {
  Scenario scenario{.gpu = std::make_shared<Gpu>(Gpu{facts.gpu, arch, {facts.size}}), .launch = facts.launch};
  if (facts.resources) {
    scenario.launch.opt_in = opt_in_shown_by(arch, facts.resources->static_smem.value_or(0), facts.max_dynamic_smem,
                                             facts.launch.dynamic_smem);
  } else {
    scenario.launch.opt_in = kOptInMax;  // not known, so it must not be blamed
  }
  scenario.kernel = std::make_shared<Kernel>(Kernel{.symbol = facts.symbol,
                                                    .name = own_kernel_name(facts.symbol),
                                                    .builds = {build_in(facts, scenario)},
                                                    .compiled = true,
                                                    .runtime = facts.runtime});
  return scenario;
}

}  // namespace

api::Verdict check_live(const LiveFacts& facts) {
  const Architecture* arch = facts.capability ? find_architecture(*facts.capability) : nullptr;
  if (arch == nullptr) return without_the_model(facts);
  Verdict verdict = check(scenario_in(facts, *arch));
  if (may_fix_its_block(facts)) verdict = with_hidden_block(std::move(verdict), facts.error);
  if (facts.error) verdict = as_observed(std::move(verdict), {.error = *facts.error});
  const auto cause = verdict.cause();
  if (cause == Rule::kNoImage || cause == Rule::kPtxVersion) verdict = with_rebuild(std::move(verdict), facts.runtime);
  if (!facts.error && cause == Rule::kRegisters && bound_may_hide(facts, verdict.resources))
    verdict = with_hidden_bound(std::move(verdict), facts.max_block);
  CallRecord call = verdict.call.value_or(CallRecord{});
  call.location = facts.location;
  return public_verdict(with_call(std::move(verdict), std::move(call)));
}

}  // namespace launchcheck
