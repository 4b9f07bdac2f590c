#include "guest/dry/memory/read_back.hpp"
#include "guest/dry/streams.hpp"
#include "guest/dry/streams/handles.hpp"
#include "guest/dry/streams/stream.hpp"

namespace launchcheck::dry {
namespace {

constexpr unsigned kEventWithoutTiming = 2;
constexpr unsigned kEventInterprocess = 4;
constexpr unsigned kAllEventFlags = 7;
/// Makes a captured record or wait a node of its own, in place of a dependency.
constexpr unsigned kExternalEvent = 1;
/// Programs divide by an elapsed time, so it is never less.
constexpr float kShortestMilliseconds = 0.001F;

int create_event_with_flags(void** out, unsigned flags) {
  const bool timed_interprocess = (flags & (kEventInterprocess | kEventWithoutTiming)) == kEventInterprocess;
  if (out == nullptr || flags > kAllEventFlags || timed_interprocess) return kInvalidValue;
  Event* const event = Handles<Event>::add();
  event->flags = flags;
  return hand_back(out, event);
}

int create_event(void** out) { return create_event_with_flags(out, 0); }
int destroy_event(Event* event) { return Handles<Event>::remove(event) ? kSuccess : kInvalidHandle; }

int capture_event_node(Stream& stream, abi::NodeType type, Event* event) {
  if (!stream.capture) return kIllegalState;
  NodeAction action = action_of_type(type);
  action.parameters.handle = event;
  capture_action(stream, std::move(action));
  return kSuccess;
}

int event_and_stream_error(const Event* event, void* stream, unsigned flags) {
  if (Handles<Event>::find(event) == nullptr) return kInvalidHandle;
  return flags > kExternalEvent ? kInvalidValue : stream_error(stream);
}

int record_event_with_flags(Event* event, void* handle, unsigned flags) {
  if (const int error = event_and_stream_error(event, handle, flags)) return error;
  Stream& stream = *find_stream(handle);
  if (flags == kExternalEvent) return capture_event_node(stream, abi::NodeType::kRecord, event);
  record_event_now(*event, stream);
  return kSuccess;
}

int record_event(Event* event, void* stream) { return record_event_with_flags(event, stream, 0); }

int wait_for_captured_event(Stream& stream, const Event& event, const std::shared_ptr<Capture>& capture) {
  if (is_legacy(stream)) return invalidate(*capture, kCaptureImplicit);
  if (stream.capture && stream.capture != capture) {
    return invalidate(*capture, invalidate(*stream.capture, kCaptureMerge));
  }
  stream.capture = capture;
  for (Node* const node : event.frontier) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
  return kSuccess;
}

int make_stream_wait(void* handle, Event* event, unsigned flags) {
  if (const int error = event_and_stream_error(event, handle, flags)) return error;
  Stream& stream = *find_stream(handle);
  if (flags == kExternalEvent) return capture_event_node(stream, abi::NodeType::kWait, event);
  if (const auto capture = event->capture.lock()) return wait_for_captured_event(stream, *event, capture);
  if (is_finished(event->backlog)) return kSuccess;
  if (stream.capture) return invalidate(*stream.capture, kCaptureIsolation);
  stream.backlog.insert(stream.backlog.end(), event->backlog.begin(), event->backlog.end());
  return kSuccess;
}

int uncaptured_event_error(const Event* event) {
  if (Handles<Event>::find(event) == nullptr) return kInvalidHandle;
  const auto capture = event->capture.lock();
  return capture ? invalidate(*capture, kCapturedEvent) : kSuccess;
}

int query_event(Event* event) {
  if (const int error = uncaptured_event_error(event)) return error;
  host_has_waited();
  return is_finished(event->backlog) ? kSuccess : kStillRunning;
}

int synchronize_event(Event* event) {
  if (const int error = uncaptured_event_error(event)) return error;
  wait_until_finished(event->backlog);
  host_has_waited();
  return kSuccess;
}

int time_between_events(float* out, Event* start, Event* end) {
  if (out == nullptr) return kInvalidValue;
  for (Event* const event : {start, end}) {
    if (const int error = query_event(event)) return error;
  }
  if (!start->time || !end->time || ((start->flags | end->flags) & kEventWithoutTiming) != 0) return kInvalidHandle;
  const float milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  result_was_read();
  return hand_back(out, milliseconds < 0 ? milliseconds : std::max(milliseconds, kShortestMilliseconds));
}

}  // namespace

void record_event_now(Event& event, const Stream& stream) {
  event.capture = stream.capture;
  event.frontier = stream.frontier;
  if (stream.capture) return;
  event.time = std::chrono::steady_clock::now();
  event.backlog = stream.backlog;
}

std::vector<StandIn> event_calls() {
  return {
      call<create_event>("cudaEventCreate"),
      call<create_event_with_flags>("cudaEventCreateWithFlags"),
      call<destroy_event>("cudaEventDestroy"),
      call<record_event>("cudaEventRecord"),
      call<record_event_with_flags>("cudaEventRecordWithFlags"),
      call<make_stream_wait>("cudaStreamWaitEvent"),
      call<query_event>("cudaEventQuery"),
      call<synchronize_event>("cudaEventSynchronize"),
      call<time_between_events>("cudaEventElapsedTime"),
      call<time_between_events>("cudaEventElapsedTime_v2"),
  };
}

}  // namespace launchcheck::dry
