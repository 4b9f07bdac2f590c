#include "judge/judge.hpp"

#include "base/error.hpp"
#include "hardware/cuda_errors.hpp"
#include "judge/sequels.hpp"
#include "model/rules/device_memory.hpp"

namespace launchcheck {
namespace {

/// A warning for a live call that has no verdict; empty if it succeeded.
std::string why_unexplained(const protocol::Observation& seen) {
  const CudaError* error = find_cuda_error(seen.error());
  const std::string failure =
      formatted("error {}{}", seen.error(), error != nullptr ? formatted(", \"{}\"", error->message) : "");
  if (!seen.device) return formatted("CUDA did not start: {}; `run --dry --gpu NAME` needs no GPU", failure);
  if (seen.error() == kSuccess) return {};
  return formatted("`{}` failed with {}; the limits of sm_{} are not known, so it is not explained", seen.call.symbol,
                   failure, seen.device->sm);
}

/// The grids that would change nothing else in the verdict. One that nears a limit gets a note, and so is not among
/// them.
std::optional<Dim3> grids_alike(const Verdict& verdict) {
  const Launch& launch = verdict.scenario.launch;
  const bool grid_matters = launch.cooperative || launch.cluster || verdict.resources.required_cluster ||
                            verdict.resources.explicit_cluster || verdict.resources.blocks_are_clusters;
  if (verdict.launches != true || !verdict.findings.empty() || grid_matters || nears_grid_limit(verdict))
    return std::nullopt;
  const auto& most = verdict.scenario.gpu->arch.max_grid;
  return Dim3{most[0], most[1] / 2, std::max<std::int64_t>(most[2] / 2, 1)};
}

}  // namespace

Judge::Judge(RunSettings settings, Reporting reporting, protocol::Ledger& ledger, ProgramCode& code, Locator& locator,
             Rescues& rescues)
    : settings_(std::move(settings)),
      ledger_(ledger),
      code_(code),
      rescues_(rescues),
      log_(std::move(reporting), locator, ledger),
      memory_(locator, ledger),
      refused_calls_(locator),
      live_(code) {
  if (settings_.emulated) dry_.emplace(*settings_.emulated, code);
}

void Judge::log(protocol::Call call, std::uint32_t id, int error, std::optional<Verdict> verdict) {
  // A program that is ended, or told of no error, cannot be blamed for not fetching it.
  if (settings_.aborts || settings_.keeps_going) call.chevrons = false;
  if (std::string cause = verdict ? refused_calls_.cause_of(call, error) : ""; !cause.empty())
    verdict = with_broken_capture(std::move(*verdict), std::move(cause));
  log_.add(call, id, error, std::move(verdict));
}

void Judge::take(const protocol::RejectedConfig& config) {
  log_.add(config, (config.device ? code_.target_of(*config.device) : settings_.emulated.value_or(Scenario{})).gpu);
}

void Judge::take(const protocol::Observation& seen) {
  using enum protocol::Call::Kind;
  if (seen.call.kind > kGraph) fail("it belongs to a dry run");
  if (seen.call.kind == kGraph) return log(seen.call, seen.id, seen.error(), std::nullopt);
  std::optional<Verdict> verdict = rescues_.rescued(seen);
  if (!verdict) verdict = live_.explain(seen);
  if (!verdict) {
    if (const std::string why = why_unexplained(seen); !why.empty()) warn(why);
  } else if (verdict->launches != true && seen.call.kind != kOptIn) {
    verdict = rescues_.not_rescued(std::move(*verdict), seen);
  }
  log(seen.call, seen.id, seen.error(), std::move(verdict));
}

protocol::Reply Judge::answer(const protocol::Call& call, int error, Verdict verdict) {
  std::size_t& listed = listed_[call.process];
  const protocol::Reply reply{error, ledger_.take_id(listed, verdict.fails()),
                              static_cast<std::uint64_t>(call.launches() ? verdict.resources.stack.value_or(0) : 0)};
  listed += reply.id >= protocol::kFirstId ? 1 : 0;
  if (call.launches() || error != kSuccess) log(call, reply.id, error, std::move(verdict));
  return reply;
}

protocol::Reply Judge::take(const protocol::KernelCall& question) {
  Verdict verdict = dry_.value().judge(question);
  if (question.refusal == kSuccess) verdict = rescues_.after_rescue(std::move(verdict), question);
  const int error = DryJudge::error_of(question, verdict);
  protocol::Call call = question.call;
  memory_.add_kernel(call.symbol);
  // This error comes only when the graph is instantiated.
  if (call.kind == protocol::Call::Kind::kGraphNode && error == kOutOfResources) call.chevrons = false;
  const auto largest_grid = call.kind == protocol::Call::Kind::kLaunch ? grids_alike(verdict) : std::nullopt;
  listed_[call.process] = std::max<std::size_t>(listed_[call.process], question.calls_remembered);
  protocol::Reply reply = answer(call, error, std::move(verdict));
  reply.largest_grid = largest_grid;
  return reply;
}

protocol::Reply Judge::take(const protocol::LibraryUse& use) {
  auto [failure, status, doubt] = code_.support_of(use, settings_.emulated.value());
  if (!doubt.empty()) warn(doubt);
  if (use.was_judged) failure.reset();
  if (use.computes && (!failure || settings_.keeps_going)) log_.add_library(use.library);
  return failure ? answer(use.call, status, std::move(*failure)) : protocol::Reply{};
}

protocol::Reply Judge::take(const protocol::Start& start) {
  auto failure = dry_.value().judge(start);
  if (!failure) return {};
  const int error = (start.runtime != 0 ? failure->errors.runtime : failure->errors.driver).value_or(kInvalidValue);
  return answer({.kind = protocol::Call::Kind::kStart, .process = start.process, .site = start.site}, error,
                std::move(*failure));
}

protocol::Reply Judge::take(const protocol::OutOfMemory& allocation) {
  Verdict verdict = check_allocation(settings_.emulated.value(), {allocation.bytes, allocation.bytes_in_use});
  if (allocation.is_within_doubt) {
    const std::string why = "a library's workspace did not fit, but its size is estimated and may really be smaller";
    log_.doubt(why);
    verdict = as_doubtful(std::move(verdict), why);
  }
  const protocol::Reply reply =
      answer({.kind = protocol::Call::Kind::kAllocation, .process = allocation.process, .site = allocation.site},
             kOutOfMemory, std::move(verdict));
  memory_.add(allocation, reply.id);
  return reply;
}

protocol::Reply Judge::take(const protocol::DeviceAssert& fault) {
  constexpr int kAssertFailed = 710;
  const Finding finding{Rule::kDeviceAssert,
                        Severity::kError,
                        fault.message,
                        {"a GPU reports this at a later call, and CUDA cannot be used again in that process"}};
  return answer({.kind = protocol::Call::Kind::kStart, .process = fault.process, .site = fault.site}, kAssertFailed,
                {.scenario = settings_.emulated.value(),
                 .launches = false,
                 .errors = {kAssertFailed, kAssertFailed},
                 .findings = {finding}});
}

RunResult Judge::finish(int exit_status) {
  const GpuHandle gpu = settings_.emulated ? settings_.emulated->gpu : nullptr;
  auto use = gpu ? std::optional(memory_.use_of(*gpu)) : std::nullopt;
  RunResult result =
      log_.finish(exit_status != 0, use ? memory_.settle_refusals(*use, *gpu, settings_.keeps_going) : MemoryAdvice{});
  result.exit_status = exit_status;
  result.emulated = gpu;
  result.memory = use;
  if (use) result.peak_memory = use->peak;
  return result;
}

}  // namespace launchcheck
