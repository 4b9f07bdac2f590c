#include "judge/refused_calls.hpp"

#include "advice/askers.hpp"
#include "base/format.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck {

std::string RefusedCalls::describe(const protocol::RefusedCall& refused) {
  const CallRecord record = locator_.located({}, {.process = refused.process, .site = refused.site}, true);
  std::string what = refused.function.empty() ? "a launch" : formatted("`{}`", refused.function);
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

std::string RefusedCalls::cause_of(const protocol::Call& call, int error) {
  constexpr int kCaptureInvalidated = 901;
  if (!call.launches() || error == kSuccess) return {};
  if (error != kCaptureInvalidated) {
    last_by_process_[call.process] = {.process = call.process, .site = call.site, .error = error};
    return {};
  }
  const auto cause = last_by_process_.find(call.process);
  return cause == last_by_process_.end()
             ? "an earlier call broke this stream's capture; " + advice_on("capture-unknown-cause")
             : formatted(
                   "{} {} and broke this stream's capture; {}", describe(cause->second),
                   cause->second.error != kSuccess ? formatted("gave error {}", cause->second.error) : "came first",
                   cause->second.function.empty() ? advice_on("capture-broken-by-launch")
                                                  : advice_on("capture-broken-by-call"));
}

}  // namespace launchcheck
