// Streams, events and capture.

#include <algorithm>
#include <cstring>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

constexpr int kPriorityAttribute = 8;
/// Makes a captured record or wait a node of its own, in place of a dependency.
constexpr unsigned kExternalEvent = 1;
constexpr unsigned kEventWithoutTiming = 2;

Status create_with_priority(void** out, unsigned flags, int priority) {
  return create_stream(out, contexts().current(), flags, priority);
}
Status create_with_flags(void** out, unsigned flags) { return create_with_priority(out, flags, 0); }
Status create_plain_stream(void** out) { return create_with_flags(out, 0); }
Status destroy_stream(void* handle) {
  if (streams().find(handle) != nullptr) budget().let_go(handle);
  return streams().destroy(handle);
}

template <typename Value, Value Stream::*Field>
Status get_stream_field(void* handle, Value* out) {
  const Stream* const stream = streams().find(handle);
  return stream == nullptr ? kBadHandle : hand_back(out, stream->*Field);
}

Status get_stream_device(void* handle, int* out) {
  if (streams().find(handle) == nullptr) return kBadHandle;
  return hand_back(out, streams().context_of(handle) != nullptr ? streams().context_of(handle)->gpu : 0);
}

Status get_stream_attribute(void* handle, int id, abi::AttributeValue* out) {
  Stream* const stream = streams().find(handle);
  if (stream == nullptr) return kBadHandle;
  if (id <= 0) return kBadValue;
  abi::AttributeValue value = stream->attributes[id];
  if (id == kPriorityAttribute) std::memcpy(&value, &stream->priority, sizeof(int));
  return hand_back(out, value);
}

Status set_stream_attribute(void* handle, int id, const abi::AttributeValue* value) {
  Stream* const stream = streams().find(handle);
  if (stream == nullptr) return kBadHandle;
  if (value == nullptr || id <= 0) return kBadValue;
  stream->attributes[id] = *value;
  if (id == kPriorityAttribute) std::memcpy(&stream->priority, value, sizeof(int));
  return kOk;
}

Status copy_stream_attributes(void* to_handle, void* from_handle) {
  Stream* const to = streams().find(to_handle);
  const Stream* const from = streams().find(from_handle);
  if (to == nullptr || from == nullptr) return kBadHandle;
  to->attributes = from->attributes;
  return kOk;
}

/// The host may now read what kernels wrote to memory that it shares with them.
Status waited(Status status) {
  if (!status) memory().contents.host_has_waited();
  return status;
}

template <bool Waits>
Status finish_stream(void* handle) {
  return waited(streams().finish(handle, Waits));
}

template <bool Waits>
Status finish_event(Event* event) {
  return streams().events.has(event) ? waited(streams().finish(*event, Waits)) : kBadHandle;
}

Status synchronize_device() { return waited(streams().finish_all()); }

Status add_stream_callback(void* handle, void (*callback)(void*, int, void*), void* data, unsigned flags) {
  if (const Status error = callback == nullptr || flags != 0 ? kBadValue : streams().check_uncaptured(handle))
    return error;
  streams().run_on_host(*streams().find(handle), [=] { callback(handle, 0, data); });
  return kOk;
}

Status launch_host_function(void* handle, void (*function)(void*), void* data) {
  Stream* const stream = streams().find(handle);
  if (const Status error = function == nullptr ? kBadValue : streams().check(stream)) return error;
  if (stream->capture) {
    NodeAction action(abi::NodeType::kHost);
    action.parameters.host = {function, data};
    streams().capture(*stream, std::move(action));
  } else {
    streams().run_on_host(*stream, [=] { function(data); });
  }
  return kOk;
}

Status create_plain_event(void** out) { return create_event(out, 0); }
Status destroy_event(Event* event) { return streams().events.remove(event) ? kOk : kBadHandle; }

/// `type` says whether the stream records the event or waits for it.
Status use_event(abi::NodeType type, Event* event, void* handle, unsigned flags) {
  Stream* const stream = streams().find(handle);
  if (!streams().events.has(event)) return kBadHandle;
  if (const Status error = flags > kExternalEvent ? kBadValue : streams().check(stream)) return error;
  if (flags == kExternalEvent) {
    if (!stream->capture) return kIllegalState;
    NodeAction action(type);
    action.parameters.handle = event;
    streams().capture(*stream, std::move(action));
  } else if (type == abi::NodeType::kWait) {
    return streams().wait_for(*event, *stream);
  } else {
    streams().record(*event, *stream);
  }
  return kOk;
}

Status record_with_flags(Event* event, void* stream, unsigned flags) {
  return use_event(abi::NodeType::kRecord, event, stream, flags);
}
Status record_event(Event* event, void* stream) { return record_with_flags(event, stream, 0); }
Status wait_for_event(void* stream, Event* event, unsigned flags) {
  return use_event(abi::NodeType::kWait, event, stream, flags);
}

bool is_capture_mode(CaptureMode mode) { return mode >= CaptureMode::kGlobal && mode <= CaptureMode::kRelaxed; }

template <bool PerThread>
Status begin_capture(void* handle, CaptureMode mode) {
  streams().null_is_per_thread = PerThread;
  return is_capture_mode(mode) ? streams().begin_capture(streams().find(handle), mode, nullptr) : kBadValue;
}

template <bool PerThread>
Status begin_capture_to_graph(void* handle, Graph* graph, Node* const* nodes, const abi::EdgeData* data,
                              std::size_t count, CaptureMode mode) {
  if (!graphs().all.has(graph) || !graph->dependencies_on(nodes, data, count) || !is_capture_mode(mode))
    return kBadValue;
  streams().null_is_per_thread = PerThread;
  Stream* const stream = streams().find(handle);
  if (const Status error = streams().begin_capture(stream, mode, graphs().all.share(graph))) return error;
  stream->frontier.assign(nodes, nodes + count);
  return kOk;
}

Status end_capture(void* handle, Graph** out) {
  Graph* graph = nullptr;
  const Status status = streams().end_capture(streams().find(handle), graph);
  hand_back_if_asked(out, graph);
  return status;
}

/// cudaStreamCaptureStatus.
enum CaptureStatus : int { kNotCapturing, kCapturing, kCaptureFailed };

Status describe_capture(void* handle, int* status, unsigned long long* id, Graph** graph, Node* const** nodes,
                        const abi::EdgeData** data, std::size_t* count) {
  const Stream* const stream = streams().find(handle);
  if (stream == nullptr) return kBadHandle;
  if (streams().waits_for_capture(*stream)) return kCaptureImplicit;
  if (!stream->capture) return hand_back(status, kNotCapturing);
  hand_back_if_asked(id, stream->capture->id);
  hand_back_if_asked(graph, stream->capture->graph.get());
  hand_back_if_asked(nodes, stream->frontier.data());
  hand_back_if_asked(count, stream->frontier.size());
  if (data != nullptr) {
    static auto& plain_edges = *new std::vector<abi::EdgeData>;
    plain_edges.resize(std::max(plain_edges.size(), stream->frontier.size()));
    *data = plain_edges.data();
  }
  return hand_back(status, stream->capture->is_broken ? kCaptureFailed : kCapturing);
}

Status describe_capture_v2(void* stream, int* status, unsigned long long* id, Graph** graph, Node* const** nodes,
                           std::size_t* count) {
  return describe_capture(stream, status, id, graph, nodes, nullptr, count);
}

Status describe_capture_v1(void* stream, int* status, unsigned long long* id) {
  return describe_capture_v2(stream, status, id, nullptr, nullptr, nullptr);
}

Status get_capture_status(void* stream, int* status) { return describe_capture_v1(stream, status, nullptr); }

Status update_frontier(void* handle, Node* const* nodes, const abi::EdgeData* data, std::size_t count, unsigned flags) {
  constexpr unsigned kReplaceDependencies = 1;
  if (const Status error = streams().check(handle)) return error;
  Stream& stream = *streams().find(handle);
  if (!stream.capture) return kIllegalState;
  if (flags > kReplaceDependencies || !stream.capture->graph->dependencies_on(nodes, data, count)) {
    return kBadValue;
  }
  std::vector<Node*> frontier = flags == kReplaceDependencies ? std::vector<Node*>() : stream.frontier;
  for (Node* const node : std::span(nodes, count)) {
    if (std::ranges::count(frontier, node) == 0) frontier.push_back(node);
  }
  stream.frontier = std::move(frontier);
  return kOk;
}

Status update_frontier_v1(void* stream, Node* const* nodes, std::size_t count, unsigned flags) {
  return update_frontier(stream, nodes, nullptr, count, flags);
}

Status exchange_capture_mode(CaptureMode* mode) {
  if (mode == nullptr || !is_capture_mode(*mode)) return kBadValue;
  std::swap(contexts().thread().capture_mode, *mode);
  return kOk;
}

}  // namespace

Status create_stream(void** out, Context* context, unsigned flags, int priority) {
  if (out == nullptr || flags > Stream::kNonBlocking) return kBadValue;
  *out = streams().create(context, flags, priority);
  // A thousand took 546 MiB on an H100. Other GPUs are not known to take any.
  constexpr std::size_t kStreamBytes = 559 << 10;
  budget().keep(*out, emulated().sm >= 90 ? Estimate{kStreamBytes} : Estimate{0, kStreamBytes}, MemoryRole::kContext,
                true);
  return kOk;
}

Status create_event(void** out, unsigned flags) {
  constexpr unsigned kInterprocess = 4;
  constexpr unsigned kAllFlags = 7;
  if (out == nullptr || flags > kAllFlags || (flags & (kInterprocess | kEventWithoutTiming)) == kInterprocess)
    return kBadValue;
  return hand_back(out, streams().events.add(std::make_shared<Event>(Event{flags})));
}

Status time_between_events(float* out, Event* start, Event* end) {
  constexpr float kShortestMilliseconds = 0.001F;  // programs divide by it
  if (out == nullptr) return kBadValue;
  for (Event* const event : {start, end}) {
    if (const Status error = streams().events.has(event) ? streams().check_passed(*event) : kBadHandle) return error;
  }
  if (!start->time || !end->time || ((start->flags | end->flags) & kEventWithoutTiming) != 0) return kBadHandle;
  const float milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  memory().contents.note_uncomputed_read();
  return hand_back(out, milliseconds < 0 ? milliseconds : std::max(milliseconds, kShortestMilliseconds));
}

void add_stream_calls(Table& table) {
  table.runtime<"cudaStreamCreate", create_plain_stream>();
  table.both<"cudaStreamCreateWithFlags", "cuStreamCreate", create_with_flags, kInContext>();
  table.both<"cudaStreamCreateWithPriority", "cuStreamCreateWithPriority", create_with_priority, kInContext>();
  table.both<"cudaStreamDestroy", "cuStreamDestroy_v2", destroy_stream>();
  table.both<"cudaStreamGetFlags", "cuStreamGetFlags", get_stream_field<unsigned, &Stream::flags>>();
  table.both<"cudaStreamGetPriority", "cuStreamGetPriority", get_stream_field<int, &Stream::priority>>();
  table.both<"cudaStreamGetId", "cuStreamGetId", get_stream_field<unsigned long long, &Stream::id>>();
  table.both<"cudaStreamGetDevice", "cuStreamGetDevice", get_stream_device>();
  table.both<"cudaStreamGetAttribute", "cuStreamGetAttribute", get_stream_attribute>();
  table.both<"cudaStreamSetAttribute", "cuStreamSetAttribute", set_stream_attribute>();
  table.both<"cudaStreamCopyAttributes", "cuStreamCopyAttributes", copy_stream_attributes>();
  table.both<"cudaStreamQuery", "cuStreamQuery", finish_stream<false>>();
  table.both<"cudaStreamSynchronize", "cuStreamSynchronize", finish_stream<true>>();
  table.both<"cudaDeviceSynchronize", "cuCtxSynchronize", synchronize_device, kInContext>();
  table.both<"cudaThreadSynchronize", "cuCtxSynchronize_v2", synchronize_device, driver_since(kCuda13)>();
  table.both<"cudaStreamAddCallback", "cuStreamAddCallback", add_stream_callback>();
  table.both<"cudaLaunchHostFunc", "cuLaunchHostFunc", launch_host_function>();
  table.driver<"cuLaunchHostFunc_v2", launch_host_function, driver_since(13010)>();

  table.runtime<"cudaEventCreate", create_plain_event>();
  table.both<"cudaEventCreateWithFlags", "cuEventCreate", create_event, kInContext>();
  table.both<"cudaEventDestroy", "cuEventDestroy_v2", destroy_event>();
  table.both<"cudaEventRecord", "cuEventRecord", record_event>();
  table.both<"cudaEventRecordWithFlags", "cuEventRecordWithFlags", record_with_flags>();
  table.both<"cudaStreamWaitEvent", "cuStreamWaitEvent", wait_for_event>();
  table.both<"cudaEventQuery", "cuEventQuery", finish_event<false>>();
  table.both<"cudaEventSynchronize", "cuEventSynchronize", finish_event<true>>();
  table.runtime<"cudaEventElapsedTime", time_between_events>();
  table.runtime<"cudaEventElapsedTime_v2", time_between_events>();
  table.driver<"cuEventElapsedTime", kRefusingZero<0, kBadHandle, time_between_events>>();
  table.driver<"cuEventElapsedTime_v2", kRefusingZero<0, kBadHandle, time_between_events>>();

  table.both<"cudaStreamBeginCapture", "cuStreamBeginCapture_v2", begin_capture<false>>();
  table.both<"cudaStreamBeginCapture_ptsz", "cuStreamBeginCapture_v2_ptsz", begin_capture<true>>();
  table.both<"cudaStreamBeginCaptureToGraph", "cuStreamBeginCaptureToGraph", begin_capture_to_graph<false>>();
  table.both<"cudaStreamBeginCaptureToGraph_ptsz", "cuStreamBeginCaptureToGraph_ptsz", begin_capture_to_graph<true>>();
  table.both<"cudaStreamEndCapture", "cuStreamEndCapture", end_capture>();
  table.both<"cudaStreamIsCapturing", "cuStreamIsCapturing", get_capture_status>();
  table.both<"cudaStreamGetCaptureInfo", "cuStreamGetCaptureInfo", describe_capture_v1, before(kCuda13)>();
  table.both<"cudaStreamGetCaptureInfo_v2", "cuStreamGetCaptureInfo_v2", describe_capture_v2, driver_since(11030)>();
  table.both<"cudaStreamGetCaptureInfo_v3", "cuStreamGetCaptureInfo_v3", describe_capture, kWithEdgeData>();
  table.runtime<"cudaStreamGetCaptureInfo", describe_capture, since(kCuda13)>();
  table.both<"cudaStreamUpdateCaptureDependencies", "cuStreamUpdateCaptureDependencies", update_frontier_v1,
             before(kCuda13)>();
  table.both<"cudaStreamUpdateCaptureDependencies_v2", "cuStreamUpdateCaptureDependencies_v2", update_frontier,
             kWithEdgeData>();
  table.runtime<"cudaStreamUpdateCaptureDependencies", update_frontier, since(kCuda13)>();
  table.both<"cudaThreadExchangeStreamCaptureMode", "cuThreadExchangeStreamCaptureMode", exchange_capture_mode>();
}

}  // namespace launchcheck::dry
