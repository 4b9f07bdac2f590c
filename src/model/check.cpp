#include "model/check.hpp"

#include <algorithm>

#include "hardware/cuda_errors.hpp"
#include "model/fixes/fixes.hpp"
#include "model/launch_site.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

// The first rule that fails gives the error code. From check_grid on, the order is the one measured on an H100.
constexpr void (*kRules[])(const Situation&, Tally&) = {
    check_static_smem,      check_parameters,         check_driver,       check_jit_settings,  check_image,
    check_ptx_version,      check_attributes,         check_grid,         check_block,         check_launch_bounds,
    check_cluster,          check_cooperative,        check_dynamic_smem, check_stack_size,    check_registers,
    check_cluster_capacity, check_cluster_in_context, check_stack_memory, check_tensor_memory, check_body,
};

/// What can be judged of a kernel that has yet to be compiled for this GPU.
constexpr void (*kRulesBeforeCompiling[])(const Situation&, Tally&) = {check_driver, check_image, check_grid};

void add_figures(const Situation& at, Verdict& verdict) {
  if (at.block_is_valid()) verdict.max_regs = register_limit(at);
  if (verdict.fails()) {
    verdict.blocks_per_sm = 0;
    verdict.occupancy = 0;
  }
  // A count that the user leaves out skips its rule; one that cannot be read leaves these figures unknown.
  const bool unread = !at.resources.regs && (at.scenario.kernel || at.other_regs);
  if (unread) return;
  verdict.max_block = at.max_block();
  if (at.block_is_valid() && !verdict.fails()) {
    const Occupancy occupancy = occupancy_of(at.arch, at.demand());
    verdict.blocks_per_sm = occupancy.blocks_per_sm;
    verdict.occupancy = occupancy.fraction;
  }
}

}  // namespace

Tally apply_rules(const Situation& at, bool wants_words) {
  Tally tally(wants_words);
  if (at.source == CodeSource::kRecompiled) {
    for (const auto rule : kRulesBeforeCompiling) rule(at, tally);
  } else {
    for (const auto rule : kRules) rule(at, tally);
  }
  return tally;
}

Verdict check(const Scenario& scenario, Fixes fixes, FitElsewhere* elsewhere) {
  const Situation at(scenario);
  Tally tally = apply_rules(at, true);
  Verdict verdict{.scenario = scenario,
                  .symbol = scenario.kernel ? scenario.kernel->symbol : scenario.named.symbol,
                  .kernel = scenario.kernel ? scenario.kernel->name : scenario.named.kernel,
                  .estimated = at.source == CodeSource::kEstimatedPtx,
                  .damaged = at.hidden_by_damage(),
                  .resources = at.resources};
  if (scenario.recorded) verdict.call = *scenario.recorded;
  if (tally.errors.any() || tally.open.none()) {
    verdict.launches = tally.errors.none();
    verdict.errors = tally.first_codes;
  } else {
    verdict.damaged |= at.lacks_estimate();
  }
  if (at.launch.opt_in) verdict.opt_in_error = at.opt_in_refused() ? kInvalidValue : kSuccess;
  if (at.source != CodeSource::kNone) verdict.image = at.target;
  add_figures(at, verdict);

  verdict.findings = std::move(tally.findings);
  verdict.thresholds = std::move(tally.thresholds);
  verdict.conditions = std::move(tally.conditions);
  std::ranges::stable_sort(verdict.findings, {}, &Finding::severity);
  FitElsewhere own;
  if (fixes == Fixes::kWith) add_fixes(at, tally, verdict.findings, elsewhere != nullptr ? *elsewhere : own);
  if (scenario.site) weigh_site(at, verdict);
  return verdict;
}

}  // namespace launchcheck
