#include "watch/dispatcher.hpp"

#include "base/error.hpp"
#include "hardware/cuda_errors.hpp"
#include "toolkit/nvlink.hpp"
#include "rescue/changes.hpp"

namespace launchcheck {

Dispatcher::Dispatcher(protocol::Welcome welcome, const std::optional<Scenario>& emulated, bool rescues,
                       protocol::Ledger& ledger, RunLog& log)
    : welcome_(std::move(welcome)), ledger_(ledger), log_(log), emulated_(emulated.value_or(Scenario{})) {
  if (rescues) rescuer_.emplace(code_);
  if (emulated) judge_.emplace(*emulated, code_);
  if (emulated) library_judge_.emplace(*emulated);
}

std::string Dispatcher::operator()(protocol::Message message) {
  std::string answer;
  const auto deal_with = [&](auto& content) {
    if constexpr (std::is_void_v<decltype(take(content))>) {
      take(content);
    } else {
      protocol::encode(answer, take(std::move(content)));
    }
  };
  try {
    std::visit(deal_with, message);
  } catch (const std::exception& error) {
    log_.warn(formatted("a call of the program could not be judged: {}", error.what()));
    throw;
  }
  return answer;
}

protocol::Welcome Dispatcher::take(const protocol::Hello& hello) const {
  if (hello.format != protocol::kFormat) fail("the guest library is from another release");
  return welcome_;
}

Scenario Dispatcher::target_for(const protocol::RealDevice& device, const Launch& settings) {
  Scenario target = live_judge_.target_of(device);
  target.launch = settings;
  return target;
}

std::uint32_t Dispatcher::take(protocol::Code code) {
  Scenario target = emulated_;
  target.launch = code.settings;
  const std::uint32_t number = code_.add(std::move(code));
  return rescuer_ && target.gpu ? rescuer_->code_to_load(number, target).code : number;
}

bool Dispatcher::take(const protocol::LoadNotice& notice) {
  const Scenario target = target_for(notice.device, notice.settings);
  return target.gpu && Rescuer::may_replace(notice.place, notice.size, target);
}

protocol::LoadReply Dispatcher::take(protocol::Load load) {
  const Scenario target = target_for(load.device, load.code.settings);
  const std::uint32_t number = code_.add(std::move(load.code));
  return target.gpu ? rescuer_.value().code_to_load(number, target) : protocol::LoadReply{number};
}

protocol::RescueSteps Dispatcher::take(const protocol::RescueRequest& request) {
  auto predicted = live_judge_.predict(request);
  const int error = predicted ? predicted->errors.driver.value_or(kSuccess) : kSuccess;
  auto outcome =
      predicted ? rescuer_.value().rescue(std::move(*predicted), request.code, request.allows_copy) : Rescuer::Outcome{};
  protocol::RescueSteps steps = std::exchange(outcome.steps, {});
  steps.number = static_cast<std::uint32_t>(rescue_stepss_.size());
  steps.unaided_error = error;
  rescue_stepss_.push_back(std::move(outcome));
  return steps;
}

void Dispatcher::speak_of_rescue(Verdict& failure, const std::string& obstacle,
                                 const std::function<Module()>& module) const {
  if (!failure.cause()) return;
  rescuer_ ? rescuer_->add_obstacle(failure, obstacle) : mention_rescue(failure, module);
}

void Dispatcher::take(const protocol::Observation& seen) {
  const bool is_graph = seen.call.kind == protocol::Call::Kind::kGraph;
  if (seen.call.kind > protocol::Call::Kind::kGraph) fail("it belongs to a dry run");
  const Rescuer::Outcome* plan = seen.rescue_steps ? &rescue_stepss_.at(*seen.rescue_steps) : nullptr;
  if (plan != nullptr && plan->verdict.rescued_from && seen.error() == kSuccess) {
    Verdict rescued = plan->verdict;
    rescued.call = {.observed = true, .model_agrees = true};
    return log_.add(seen.call, seen.id, kSuccess, std::move(rescued));
  }
  auto verdict = is_graph ? std::nullopt : live_judge_.explain(seen);
  if (verdict && verdict->launches != true && seen.call.kind != protocol::Call::Kind::kOptIn) {
    const Capability gpu = verdict->scenario.gpu->arch.capability;
    speak_of_rescue(*verdict, plan != nullptr ? plan->obstacle : "", [&] { return live_judge_.module_of(seen, gpu); });
  }
  if (!verdict && !is_graph) {
    const CudaError* error = find_cuda_error(seen.error());
    const std::string failure =
        formatted("error {}{}", seen.error(), error != nullptr ? formatted(", \"{}\"", error->message) : "");
    if (!seen.device) {
      log_.warn(formatted("CUDA did not start: {}; `run --dry --gpu NAME` needs no GPU", failure));
    } else if (seen.error() != kSuccess) {
      log_.warn(formatted("`{}` failed with {}; the limits of sm_{} are not known, so it is not explained",
                          seen.call.symbol, failure, seen.device->sm));
    }
  }
  if (verdict) refused_calls_.name_cause(seen.call, seen.error(), *verdict);
  log_.add(seen.call, seen.id, seen.error(), std::move(verdict));
}

void Dispatcher::take(const protocol::RejectedConfig& refusal) {
  log_.add(refusal, refusal.device ? live_judge_.target_of(*refusal.device).gpu : emulated_.gpu, ledger_);
}

std::string Dispatcher::take(const protocol::Link& link) {
  if (link.parts.size() <= 1) return link.parts.empty() ? "" : link.parts.front();
  try {
    return link_device_code(link.parts, judge_.value().gpu());
  } catch (const Error& error) {
    log_.warn(formatted("code that the program links at run time is judged by its first part alone: {}", error.what()));
    return link.parts.front();
  }
}

protocol::Reply Dispatcher::take(protocol::KernelCall question) {
  protocol::Call& call = question.call;
  Verdict verdict = judge_.value().judge(question);
  std::string obstacle;
  if (rescuer_ && call.launches() && question.refusal == kSuccess) {
    Rescuer::Outcome outcome = rescuer_->rescue(std::move(verdict), question.code, true);
    verdict = std::move(outcome.verdict);
    obstacle = outcome.obstacle;
  }
  if (verdict.fails() && question.code && question.refusal == kSuccess)
    speak_of_rescue(verdict, obstacle, [&] { return code_.whole(question.code.value()).module; });
  const int error = DryJudge::error_of(question, verdict);
  const auto stack = static_cast<std::uint64_t>(call.launches() ? verdict.resources.stack.value_or(0) : 0);
  std::size_t& listed = listed_[call.process];
  const std::uint32_t id = ledger_.take_id(listed, verdict.fails());
  listed += id >= protocol::kFirstId ? 1 : 0;
  // A program that is told of no error cannot be blamed for not fetching it.
  if (welcome_.keeps_going || (call.kind == protocol::Call::Kind::kGraphNode && error == kOutOfResources))
    call.chevrons = false;
  refused_calls_.name_cause(call, error, verdict);
  if (call.launches() || error != kSuccess) log_.add(call, id, error, std::move(verdict));
  return {error, id, stack};
}

protocol::Reply Dispatcher::take(const protocol::LibraryUse& use) {
  auto [failure, status, doubt] = library_judge_.value().judge(use);
  if (!doubt.empty()) log_.warn(doubt);
  if (use.was_judged) failure.reset();
  if (use.computes && (!failure || welcome_.keeps_going)) log_.add_library(use.library);
  return failure ? log_failure(use.call, status, std::move(*failure)) : protocol::Reply{};
}

protocol::Reply Dispatcher::take(const protocol::Start& start) {
  auto failure = judge_.value().judge(start);
  if (!failure) return {};
  const int error = (start.runtime != 0 ? failure->errors.runtime : failure->errors.driver).value_or(kInvalidValue);
  return log_failure({.kind = protocol::Call::Kind::kStart, .process = start.process, .site = start.site}, error,
                     std::move(*failure));
}

protocol::Reply Dispatcher::take(const protocol::OutOfMemory& allocation) {
  return log_failure(
      {.kind = protocol::Call::Kind::kAllocation, .process = allocation.process, .site = allocation.site}, kOutOfMemory,
      judge_.value().judge(allocation));
}

protocol::Reply Dispatcher::take(const protocol::DeviceAssert& fault) {
  constexpr int kAssertFailed = 710;
  const Finding finding{Rule::kDeviceAssert,
                        Severity::kError,
                        fault.message,
                        {"a GPU reports this at a later call, and CUDA cannot be used again in that process"}};
  return log_failure(
      {.kind = protocol::Call::Kind::kStart, .process = fault.process, .site = fault.site}, kAssertFailed,
      {.scenario = emulated_, .launches = false, .errors = {kAssertFailed, kAssertFailed}, .findings = {finding}});
}

protocol::Reply Dispatcher::log_failure(const protocol::Call& call, int error, Verdict verdict) {
  std::size_t& listed = listed_[call.process];
  const std::uint32_t id = ledger_.take_id(listed, true);
  listed += id >= protocol::kFirstId ? 1 : 0;
  log_.add(call, id, error, std::move(verdict));
  return {error, id};
}

}  // namespace launchcheck
