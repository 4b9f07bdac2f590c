#include "judge/dry_judge.hpp"

#include "hardware/clusters.hpp"
#include "hardware/cuda_errors.hpp"
#include "judge/sequels.hpp"
#include "model/check.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

std::optional<Version> release_of(int runtime) {
  return runtime != 0 ? std::optional(Version(runtime / 1000, runtime % 1000 / 10)) : std::nullopt;
}

std::int64_t available_smem(Scenario scenario, int blocks) {
  const Situation at(scenario);
  std::int64_t most = 0;
  for (std::int64_t step = 1 << 20; step > 0; step /= 2) {
    scenario.launch.dynamic_smem = most + step;
    if (at.resident_blocks() >= blocks) most += step;
  }
  return most;
}

std::int64_t largest_cluster(const Situation& at) {
  if (at.resources.required_cluster) return at.resources.required_cluster->volume();
  const auto by_gpu =
      std::min(sure_cluster_size(at.gpu), at.allows_large_cluster() ? kNoLimit : at.arch.cluster_portable);
  return std::min(by_gpu, at.resources.max_cluster.value_or(by_gpu));
}

std::int64_t occupancy_figure(const protocol::KernelQuery& query, const Situation& at) {
  using enum protocol::KernelQuery::Occupancy;
  if (query.occupancy == kNone || at.threads().value_or(0) == 0) return 0;
  if (query.occupancy == kBlocksPerSm) return at.resident_blocks();
  if (query.occupancy == kAvailableSmem) return available_smem(at.scenario, query.blocks);
  if (at.resident_blocks() == 0 || at.arch.cluster_portable == 0) return 0;
  if (query.occupancy == kLargestCluster) return largest_cluster(at);
  // The real figure depends on how a card groups its SMs; this is the one that is sure.
  return safe_cooperative_grid(at).value_or(0) / std::max<std::int64_t>(at.cluster().value_or(Dim3{}).volume(), 1);
}

}  // namespace

KernelHandle DryJudge::kernel(std::uint32_t code, const std::string& symbol, int runtime, const Launch& launch) {
  KernelHandle& known = kernels_[{code, symbol, runtime, launch.force_ptx_jit}];
  if (!known) {
    auto kernel =
        std::make_shared<Kernel>(*code_.kernel(code, symbol, target_.gpu->arch.capability, true, launch.force_ptx_jit));
    kernel->runtime = release_of(runtime);
    known = kernel;
  }
  return known;
}

Verdict DryJudge::judge(const protocol::KernelCall& question) {
  const protocol::Call& call = question.call;
  Scenario scenario = target_;
  scenario.launch = call.launch;
  if (question.code) {
    scenario.kernel = kernel(*question.code, call.symbol, question.runtime, call.launch);
  } else {
    scenario.toolkit = release_of(question.runtime);
  }
  // Only a shortage belongs in the verdict: launches that differ just in the free memory are one.
  Scenario as_filled = scenario;
  const auto size = static_cast<std::uint64_t>(target_.gpu->sizes.front().memory_bytes.value_or(0));
  as_filled.launch.free_mib = (size - std::min(size, question.bytes_beside_stacks)) >> 20;
  Verdict verdict = check(scenario);
  if (!verdict.fails() && verdict.resources.stack > protocol::kDefaultStack) {
    if (Verdict short_of_memory = check(as_filled); short_of_memory.fails()) verdict = std::move(short_of_memory);
  }
  if (question.refusal != kSuccess) return as_refused(std::move(verdict), question);
  return verdict;
}

std::optional<Verdict> DryJudge::judge(const protocol::Start& start) const {
  Scenario scenario = target_;
  scenario.toolkit = release_of(start.runtime);
  Verdict verdict = check(scenario);
  return verdict.cause() == Rule::kDriverVersion ? std::optional(std::move(verdict)) : std::nullopt;
}

int DryJudge::error_of(const protocol::KernelCall& question, const Verdict& verdict) {
  const protocol::Call& call = question.call;
  if (call.kind == protocol::Call::Kind::kOptIn) return verdict.opt_in_error.value_or(kSuccess);
  if (!verdict.fails()) return kSuccess;
  return (question.runtime != 0 ? verdict.errors.runtime : verdict.errors.driver).value_or(kInvalidValue);
}

protocol::KernelFigures DryJudge::figures(const protocol::KernelQuery& query) {
  Scenario scenario = target_;
  scenario.kernel = kernel(query.code, query.symbol, query.runtime, query.launch);
  scenario.launch = query.launch;
  const Situation at(scenario);
  const Tally tally = apply_rules(at, false);
  Resources resources = at.resources;
  resources.required_block.reset();  // the driver does not count a required size as a limit
  const auto max_block = static_cast<int>(largest_block(at.arch, resources));
  // An unknown count is taken to fit, and never to limit occupancy.
  resources.regs = resources.regs.value_or(at.arch.regs_per_sm / at.arch.max_threads_per_sm());
  const bool has_no_room = !at.launch.opt_in && at.static_smem() > at.arch.smem_per_block;
  return {.loads = !tally.has_error(Rule::kNoImage) && !tally.has_error(Rule::kPtxVersion) &&
                   !tally.has_error(Rule::kDriverVersion),
          .opt_in_refused = at.opt_in_refused(),
          .resources = resources,
          .max_block = max_block,
          .max_dynamic_smem = has_no_room ? 0 : static_cast<int>(at.dynamic_smem_limit()),
          .ptx_target = at.target ? at.target->capability.sm : at.arch.capability.sm,
          .binary_target = at.target && !at.target->ptx ? at.target->capability.sm : at.arch.capability.sm,
          .occupancy = occupancy_figure(query, at)};
}

}  // namespace launchcheck
