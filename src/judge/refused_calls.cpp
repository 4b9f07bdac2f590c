#include "judge/refused_calls.hpp"

#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck {

std::string RefusedCalls::describe(const protocol::RefusedCall& refused) {
  CallRecord record;
  call_sites_.locate({.process = refused.process, .site = refused.site}, true, record);
  const std::string what = refused.function.empty() ? "a launch" : formatted("`{}`", refused.function);
  const auto& place = record.python_location ? record.python_location : record.location;
  if (!place) return what;
  return place->line > 0 ? formatted("{} at {}:{}", what, place->file, place->line)
                         : formatted("{} at {} in {}", what, place->function, place->file);
}

std::string RefusedCalls::add(const protocol::RefusedCall& refused) {
  if (!refused.breaks_capture)
    return formatted("{} gave error {}: {}", describe(refused), refused.error, refused.reason);
  last_by_process_[refused.process] = refused;
  return formatted("{} is not allowed while a stream is being captured, and broke the capture", describe(refused));
}

void RefusedCalls::name_cause(const protocol::Call& call, int error, Verdict& verdict) {
  constexpr int kCaptureInvalidated = 901;
  if (!call.launches() || error == kSuccess) return;
  if (error != kCaptureInvalidated) {
    last_by_process_[call.process] = {.process = call.process, .site = call.site, .error = error};
    return;
  }
  // The driver was not asked about the kernel, which is no news beside this.
  std::erase_if(verdict.findings, [](const Finding& finding) { return finding.rule == Rule::kNoImage; });
  const auto cause = last_by_process_.find(call.process);
  if (!verdict.call) verdict.call.emplace();
  verdict.call->remark =
      cause == last_by_process_.end()
          ? "an earlier call broke this stream's capture; check the error of each call since the capture began"
          : formatted("{} {} and broke this stream's capture; {}", describe(cause->second),
                      cause->second.error != kSuccess ? formatted("gave error {}", cause->second.error) : "came first",
                      cause->second.function.empty() ? "mend that launch"
                                                     : "make that call before the capture begins, or after it ends");
}

}  // namespace launchcheck
