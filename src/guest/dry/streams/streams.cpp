#include "guest/dry/streams.hpp"

#include <cstdint>
#include <cstring>

#include "guest/dry/memory/read_back.hpp"
#include "guest/dry/streams/handles.hpp"
#include "guest/dry/streams/stream.hpp"

namespace launchcheck::dry {
namespace {

constexpr int kPriorityAttribute = 8;

bool null_stream_is_per_thread = false;

Stream* new_stream() {
  static unsigned long long last_id = 0;
  Stream* const stream = Handles<Stream>::add();
  stream->id = ++last_id;
  return stream;
}

Stream* new_default_stream() {
  Stream* const stream = new_stream();
  stream->is_default = true;
  return stream;
}

Stream& legacy_stream() {
  static Stream* const stream = new_default_stream();
  return *stream;
}

Stream& per_thread_stream() {
  thread_local Stream* stream = nullptr;
  if (stream == nullptr) stream = new_default_stream();
  return *stream;
}

int create_stream_with_priority(void** out, unsigned flags, int priority) {
  if (out == nullptr || flags > Stream::kNonBlocking) return kInvalidValue;
  Stream* const stream = new_stream();
  stream->context = current_context();
  stream->flags = flags;
  stream->priority = std::clamp(priority, kGreatestStreamPriority, 0);
  return hand_back(out, stream);
}

int create_stream_with_flags(void** out, unsigned flags) { return create_stream_with_priority(out, flags, 0); }
int create_stream(void** out) { return create_stream_with_flags(out, 0); }

int destroy_stream(void* handle) {
  const Stream* const stream = Handles<Stream>::find(handle);
  if (stream == nullptr) return kInvalidHandle;
  if (const auto capture = stream->capture; capture && capture->origin == stream) end_capture_on_all_streams(*capture);
  Handles<Stream>::remove(handle);
  return kSuccess;
}

template <typename Value, Value Stream::*Field>
int get_stream_field(void* handle, Value* out) {
  const Stream* const stream = find_stream(handle);
  return stream == nullptr ? kInvalidHandle : hand_back(out, stream->*Field);
}

int get_stream_device(void* handle, int* out) {
  if (find_stream(handle) == nullptr) return kInvalidHandle;
  return hand_back(out, stream_context(handle) != nullptr ? stream_context(handle)->device : 0);
}

int get_stream_attribute(void* handle, int id, abi::AttributeValue* out) {
  Stream* const stream = find_stream(handle);
  if (stream == nullptr) return kInvalidHandle;
  abi::AttributeValue value = stream->attributes[id];
  if (id == kPriorityAttribute) std::memcpy(&value, &stream->priority, sizeof(int));
  return hand_back(out, value);
}

int set_stream_attribute(void* handle, int id, const abi::AttributeValue* value) {
  Stream* const stream = find_stream(handle);
  if (stream == nullptr) return kInvalidHandle;
  if (value == nullptr) return kInvalidValue;
  stream->attributes[id] = *value;
  if (id == kPriorityAttribute) std::memcpy(&stream->priority, value, sizeof(int));
  return kSuccess;
}

int copy_stream_attributes(void* to_handle, void* from_handle) {
  Stream* const to = find_stream(to_handle);
  const Stream* const from = find_stream(from_handle);
  if (to == nullptr || from == nullptr) return kInvalidHandle;
  to->attributes = from->attributes;
  return kSuccess;
}

/// For the calls that cannot be captured.
int uncaptured_stream_error(void* handle) {
  if (const int error = stream_error(handle)) return error;
  return is_captured(handle) ? invalidate(*find_stream(handle)->capture, kCaptureUnsupported) : kSuccess;
}

int query_stream(void* handle) {
  if (const int error = uncaptured_stream_error(handle)) return error;
  host_has_waited();
  return is_finished(find_stream(handle)->backlog) ? kSuccess : kStillRunning;
}

int synchronize_stream(void* handle) {
  if (const int error = uncaptured_stream_error(handle)) return error;
  wait_until_finished(find_stream(handle)->backlog);
  host_has_waited();
  return kSuccess;
}

int synchronize_device() {
  if (invalidate_captures(false)) return kCaptureUnsupported;
  wait_for_all_host_functions();
  host_has_waited();
  return kSuccess;
}

int add_stream_callback(void* handle, void (*callback)(void*, int, void*), void* data, unsigned flags) {
  if (callback == nullptr || flags != 0) return kInvalidValue;
  if (const int error = uncaptured_stream_error(handle)) return error;
  run_host_function(*find_stream(handle), [=] { callback(handle, kSuccess, data); });
  return kSuccess;
}

int launch_host_function(void* handle, void (*function)(void*), void* data) {
  if (function == nullptr) return kInvalidValue;
  if (const int error = stream_error(handle)) return error;
  Stream& stream = *find_stream(handle);
  if (stream.capture) {
    NodeAction action = action_of_type(abi::NodeType::kHost);
    action.parameters.host = {function, data};
    capture_action(stream, std::move(action));
  } else {
    run_host_function(stream, [=] { function(data); });
  }
  return kSuccess;
}

}  // namespace

Stream* find_stream(const void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number > kPerThreadHandle) return Handles<Stream>::find(handle);
  const bool legacy = number == kLegacyHandle || (number == 0 && !null_stream_is_per_thread);
  return legacy ? &legacy_stream() : &per_thread_stream();
}

bool is_legacy(const Stream& stream) { return &stream == &legacy_stream(); }

void set_null_stream_per_thread(bool per_thread) { null_stream_is_per_thread = per_thread; }

int stream_error(void* stream) {
  const Stream* const found = find_stream(stream);
  if (found == nullptr) return kInvalidHandle;
  if (found->capture && found->capture->invalidated) return kCaptureInvalidated;
  if (is_legacy(*found) && invalidate_captures(true)) return kCaptureImplicit;
  return kSuccess;
}

Context* stream_context(void* stream) {
  const Stream* const found = find_stream(stream);
  return found != nullptr && found->context != nullptr ? found->context : current_context();
}

bool is_captured(void* stream) {
  const Stream* const found = find_stream(stream);
  return found != nullptr && found->capture != nullptr;
}

int enqueue(void* stream, NodeKind kind, std::function<void()> work) {
  if (const int error = stream_error(stream)) return error;
  if (is_captured(stream)) {
    NodeAction action = action_of_type(static_cast<abi::NodeType>(kind));
    action.has_parameters = false;
    action.work = std::move(work);
    capture_action(*find_stream(stream), std::move(action));
  } else if (work) {
    work();
  }
  return kSuccess;
}

void reset_streams() {
  for (const auto& [handle, stream] : Handles<Stream>::all()) {
    if (const auto capture = stream->capture) end_capture_on_all_streams(*capture);
  }
  std::erase_if(Handles<Stream>::all(), [](const auto& entry) { return !entry.second->is_default; });
  Handles<Event>::all().clear();
}

std::vector<StandIn> stream_calls() {
  std::vector<StandIn> calls = {
      call<create_stream>("cudaStreamCreate"),
      call<create_stream_with_flags>("cudaStreamCreateWithFlags"),
      call<create_stream_with_priority>("cudaStreamCreateWithPriority"),
      call<destroy_stream>("cudaStreamDestroy"),
      call<get_stream_field<unsigned, &Stream::flags>>("cudaStreamGetFlags"),
      call<get_stream_field<int, &Stream::priority>>("cudaStreamGetPriority"),
      call<get_stream_field<unsigned long long, &Stream::id>>("cudaStreamGetId"),
      call<get_stream_device>("cudaStreamGetDevice"),
      call<get_stream_attribute>("cudaStreamGetAttribute"),
      call<set_stream_attribute>("cudaStreamSetAttribute"),
      call<copy_stream_attributes>("cudaStreamCopyAttributes"),
      call<query_stream>("cudaStreamQuery"),
      call<synchronize_stream>("cudaStreamSynchronize"),
      call<synchronize_device>("cudaDeviceSynchronize"),
      call<synchronize_device>("cudaThreadSynchronize"),
      call<add_stream_callback>("cudaStreamAddCallback"),
      call<launch_host_function>("cudaLaunchHostFunc"),
  };
  for (const auto& more : {event_calls(), capture_calls()}) calls.insert(calls.end(), more.begin(), more.end());
  return calls;
}

}  // namespace launchcheck::dry
