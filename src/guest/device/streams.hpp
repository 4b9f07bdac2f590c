#pragma once

// Streams, events and capture. A stream does its work at once, so only a host function can still be running.
//
// A call that cannot be captured breaks the capture: all further work on its streams fails, and so does ending it.
// The rules are those that an H100 showed, in tests/data/hopper/calls.txt.

#include <chrono>
#include <future>
#include <span>
#include <utility>

#include "guest/device/contexts.hpp"
#include "guest/device/graph.hpp"
#include "guest/device/judge.hpp"

namespace launchcheck::dry {

struct Capture {
  unsigned long long id = 0;
  std::shared_ptr<Graph> graph;
  bool owns_graph = true;
  const Stream* origin = nullptr;
  const ThreadState* thread = nullptr;  ///< the one that began it
  CaptureMode mode = CaptureMode::kGlobal;
  bool is_broken = false;
};

/// Host functions that were still running when the call that enqueued them returned.
using Backlog = std::vector<std::shared_future<void>>;

struct Stream {
  static constexpr unsigned kNonBlocking = 1;
  static constexpr int kGreatestPriority = -5;

  unsigned long long id = 0;
  Context* context = nullptr;  ///< null for the legacy stream and a thread's own, which belong to the current one
  unsigned flags = 0;
  int priority = 0;
  std::map<int, abi::AttributeValue> attributes;
  Backlog backlog;
  std::shared_ptr<Capture> capture;
  std::vector<Node*> frontier;  ///< what the next captured node depends on
};

struct Event {
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> time;
  Backlog backlog;
  bool was_captured = false;  ///< when it was last recorded
  std::weak_ptr<Capture> capture;
  std::vector<Node*> frontier;
};

class Streams {
 public:
  /// cudaStreamLegacy and cudaStreamPerThread.
  static constexpr std::uintptr_t kLegacyHandle = 1;
  static constexpr std::uintptr_t kPerThreadHandle = 2;

  Streams(Contexts& contexts, Graphs& graphs, Judge& judge) : contexts_(contexts), graphs_(graphs), judge_(judge) {}

  Stream* create(Context* context, unsigned flags = 0, int priority = 0);
  Status destroy(const void* handle);
  /// Null if there is none. Knows the null, legacy and per-thread handles.
  Stream* find(const void* handle);
  /// For a default stream it is the current one, which may be null.
  Context* context_of(const void* handle);
  /// Whether the stream takes work now.
  Status check(const Stream* stream);
  Status check(const void* handle) { return check(find(handle)); }
  bool is_captured(const void* handle);
  bool has_open_capture() const { return !captures_.empty(); }
  /// Does `work` now or, if the stream is being captured, each time that its graph runs.
  Status enqueue(const void* handle, abi::NodeType type, std::function<void()> work);
  /// Runs the program's function on another thread, as CUDA does, and waits for it unless it seems to be blocked.
  void run_on_host(Stream& stream, std::function<void()> function);

  /// Each of these only asks, or with `waits` returns when the work is done.
  Status finish(const void* handle, bool waits);
  Status finish(Event& event, bool waits);
  Status finish_all();
  /// The same question about an event, which another stream's capture does not forbid.
  Status check_passed(Event& event);

  void record(Event& event, const Stream& stream);
  Status wait_for(const Event& event, Stream& stream);

  Status begin_capture(Stream* stream, CaptureMode mode, std::shared_ptr<Graph> graph);
  Status end_capture(const Stream* stream, Graph*& graph);
  void capture(Stream& stream, NodeAction action);
  /// For a call that may wait for the device, such as cudaMalloc. The capture modes say which captures forbid it.
  Status check_unsafe_call();
  /// For a call that cannot be captured on this stream.
  Status check_uncaptured(const void* handle);
  /// True if the stream is the legacy one, and would wait for one that is being captured.
  bool waits_for_capture(const Stream& stream) const;
  Status break_capture(Capture& capture, Status why);
  /// True if, since the last call, a capture was broken that had been whole.
  bool take_new_break() { return std::exchange(has_new_break_, false); }

  /// Ends every capture, and destroys the program's streams and events.
  void reset();

  Handles<Event> events;
  /// A program that is built for per-thread default streams shows it by the names that it calls. Only captures care.
  bool null_is_per_thread = false;

 private:
  bool all_joined(const Stream& origin) const;
  void close(std::shared_ptr<Capture> capture);
  Status finish(Backlog& backlog, bool waits);

  Contexts& contexts_;
  Graphs& graphs_;
  Judge& judge_;
  unsigned long long last_id_ = 0;
  Handles<Stream> streams_;
  Stream* legacy_ = create(nullptr);
  std::vector<std::shared_ptr<Capture>> captures_;  ///< the open ones
  Backlog backlog_;                                 ///< of all streams
  bool has_new_break_ = false;
};

}  // namespace launchcheck::dry
