#include "guest/device/streams.hpp"

#include <algorithm>
#include <thread>
#include <unordered_set>

namespace launchcheck::dry {
namespace {

bool is_finished(Backlog& backlog) {
  std::erase_if(backlog,
                [](const auto& done) { return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  return backlog.empty();
}

bool blocks_legacy_stream(const Stream& stream) { return stream.capture && stream.flags != Stream::kNonBlocking; }

}  // namespace

Stream* Streams::create(Context* context, unsigned flags, int priority) {
  return streams_.add(
      std::make_shared<Stream>(Stream{++last_id_, context, flags, std::clamp(priority, Stream::kGreatestPriority, 0)}));
}

Status Streams::destroy(const void* handle) {
  const Stream* const stream = streams_.find(handle);
  if (stream == nullptr) return kBadHandle;
  if (stream->capture && stream->capture->origin == stream) close(stream->capture);
  streams_.remove(handle);
  return kOk;
}

Stream* Streams::find(const void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number > kPerThreadHandle) return streams_.find(handle);
  if (number == kLegacyHandle || (number == 0 && !null_is_per_thread)) return legacy_;
  Stream*& own = contexts_.thread().stream;
  return own != nullptr ? own : own = create(nullptr);
}

Context* Streams::context_of(const void* handle) {
  const Stream* const stream = find(handle);
  return stream != nullptr && stream->context != nullptr ? stream->context : contexts_.current();
}

bool Streams::waits_for_capture(const Stream& stream) const {
  return !captures_.empty() && &stream == legacy_ &&
         std::ranges::any_of(streams_, [](const auto& entry) { return blocks_legacy_stream(*entry.second); });
}

Status Streams::check(const Stream* stream) {
  if (stream == nullptr) return kBadHandle;
  if (stream->context == nullptr && contexts_.current() == nullptr) return kNoContext;
  if (stream->capture && stream->capture->is_broken) return kCaptureBroken;
  if (!waits_for_capture(*stream)) return kOk;
  for (const auto& [handle, other] : streams_) {
    if (blocks_legacy_stream(*other)) break_capture(*other->capture, kOk);
  }
  return kCaptureImplicit;
}

bool Streams::is_captured(const void* handle) {
  const Stream* const stream = find(handle);
  return stream != nullptr && stream->capture != nullptr;
}

Status Streams::enqueue(const void* handle, abi::NodeType type, std::function<void()> work) {
  Stream* const stream = find(handle);
  if (const Status error = check(stream)) return error;
  if (stream->capture) {
    NodeAction action(type);
    action.has_parameters = false;
    action.work = std::move(work);
    capture(*stream, std::move(action));
  } else {
    work();
  }
  return kOk;
}

void Streams::run_on_host(Stream& stream, std::function<void()> function) {
  // A host function that takes longer is taken to be waiting for the thread that enqueued it.
  static constexpr std::chrono::seconds kPatience{1};
  const bool idle = is_finished(stream.backlog);
  std::packaged_task<void()> task([earlier = stream.backlog, function = std::move(function)]() mutable {
    for (const auto& done : std::exchange(earlier, {})) done.wait();
    function();
  });
  const std::shared_future<void> done = task.get_future().share();
  stream.backlog = {done};
  is_finished(backlog_);
  backlog_.push_back(done);
  judge_.unlocked([&] {
    try {
      std::thread(std::move(task)).detach();  // some releases of glibc take the loader's lock for this
    } catch (const std::system_error&) {
      throw std::bad_alloc();
    }
    if (idle) done.wait_for(kPatience);
  });
}

Status Streams::finish(Backlog& backlog, bool waits) {
  if (is_finished(backlog)) return kOk;
  if (!waits) return kStillRunning;
  judge_.unlocked([running = backlog] {
    for (const auto& done : running) done.wait();
  });
  return kOk;
}

Status Streams::finish(const void* handle, bool waits) {
  if (const Status error = check_uncaptured(handle)) return error;
  if (const Status error = check_unsafe_call()) return error;
  return finish(find(handle)->backlog, waits);
}

Status Streams::finish(Event& event, bool waits) {
  if (const auto open = event.capture.lock()) return break_capture(*open, kCapturedEvent);
  if (const Status error = check_unsafe_call()) return error;
  return event.was_captured ? kBadValue : finish(event.backlog, waits);
}

Status Streams::check_passed(Event& event) {
  if (const auto open = event.capture.lock()) return break_capture(*open, kCapturedEvent);
  return event.was_captured ? kBadValue : finish(event.backlog, false);
}

Status Streams::finish_all() {
  for (const auto& open : captures_) break_capture(*open, kOk);
  return captures_.empty() ? finish(backlog_, true) : kForbiddenInCapture;
}

void Streams::record(Event& event, const Stream& stream) {
  event.capture = stream.capture;
  event.was_captured = stream.capture != nullptr;
  event.frontier = stream.frontier;
  if (stream.capture) return;
  event.time = std::chrono::steady_clock::now();
  event.backlog = stream.backlog;
}

Status Streams::wait_for(const Event& event, Stream& stream) {
  const std::shared_ptr<Capture> open = event.capture.lock();
  if (!open) {
    // An event whose capture has ended stands for nothing, and a graph cannot depend on work outside it.
    const Status error = event.was_captured ? kBadValue : event.time && stream.capture ? kCaptureIsolation : kOk;
    if (error) return stream.capture ? break_capture(*stream.capture, error) : error;
    is_finished(stream.backlog);
    stream.backlog.insert(stream.backlog.end(), event.backlog.begin(), event.backlog.end());
    return kOk;
  }
  if (&stream == legacy_) return break_capture(*open, kCaptureImplicit);
  if (stream.capture && stream.capture != open)
    return break_capture(*open, break_capture(*stream.capture, kCaptureMerge));
  stream.capture = open;
  for (Node* const node : event.frontier) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
  return kOk;
}

Status Streams::begin_capture(Stream* stream, CaptureMode mode, std::shared_ptr<Graph> graph) {
  if (stream == nullptr) return kBadHandle;
  if (stream == legacy_) return kForbiddenInCapture;
  if (stream->capture) return kIllegalState;
  const bool owns_graph = graph == nullptr;
  stream->capture = captures_.emplace_back(std::make_shared<Capture>(Capture{
      ++last_id_, owns_graph ? graphs_.make() : std::move(graph), owns_graph, stream, &contexts_.thread(), mode}));
  graphs_.all.add(stream->capture->graph);
  return kOk;
}

/// Whether the last work of every stream in the capture comes before the end of `origin`.
bool Streams::all_joined(const Stream& origin) const {
  std::unordered_set<const Node*> reached;
  for (std::vector<Node*> pending = origin.frontier; !pending.empty();) {
    const Node* const node = pending.back();
    pending.pop_back();
    if (!graphs_.nodes.has(node) || !reached.insert(node).second) continue;
    for (const Dependency& dependency : node->dependencies) pending.push_back(dependency.node);
  }
  return std::ranges::all_of(streams_, [&](const auto& entry) {
    return entry.second->capture != origin.capture ||
           std::ranges::all_of(entry.second->frontier, [&](const Node* node) { return reached.contains(node); });
  });
}

Status Streams::end_capture(const Stream* stream, Graph*& graph) {
  if (stream == nullptr) return kBadHandle;
  const std::shared_ptr<Capture> open = stream->capture;
  if (!open) return kIllegalState;
  if (open->origin != stream) return break_capture(*open, kCaptureUnmatched);
  Status error;
  if (!all_joined(*stream))
    error = {kCaptureUnjoined, "a stream that joined the capture was not joined back to its origin"};
  if (open->is_broken) error = kCaptureBroken;
  if (open->mode != CaptureMode::kRelaxed && open->thread != &contexts_.thread()) error = kCaptureWrongThread;
  close(open);
  if (!error) graph = open->graph.get();
  if (error && open->owns_graph) graphs_.all.remove(open->graph.get());
  return error;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's pointer may be one that is reset here
void Streams::close(std::shared_ptr<Capture> capture) {
  std::erase(captures_, capture);
  for (const auto& [handle, stream] : streams_) {
    if (stream->capture != capture) continue;
    stream->capture.reset();
    stream->frontier.clear();
  }
}

void Streams::capture(Stream& stream, NodeAction action) {
  std::vector<Dependency> dependencies;
  for (Node* const node : stream.frontier) {
    if (graphs_.nodes.has(node)) dependencies.push_back({.node = node});
  }
  stream.frontier = {stream.capture->graph->append(std::move(action), std::move(dependencies))};
}

Status Streams::check_unsafe_call() {
  Status status;
  for (const auto& open : captures_) {
    const ThreadState& thread = contexts_.thread();
    const CaptureMode laxest = std::max(open->mode, thread.capture_mode);
    if (open->thread == &thread ? laxest != CaptureMode::kRelaxed : laxest == CaptureMode::kGlobal)
      status = break_capture(*open, kForbiddenInCapture);
  }
  return status;
}

Status Streams::check_uncaptured(const void* handle) {
  const Stream* const stream = find(handle);
  if (const Status error = check(stream)) return error;
  return stream->capture ? break_capture(*stream->capture, kForbiddenInCapture) : kOk;
}

Status Streams::break_capture(Capture& capture, Status why) {
  has_new_break_ |= !std::exchange(capture.is_broken, true);
  return why;
}

void Streams::reset() {
  while (!captures_.empty()) close(captures_.back());
  std::vector<const void*> created;
  for (const auto& [handle, stream] : streams_) {
    if (stream->context != nullptr) created.push_back(handle);
  }
  for (const void* handle : created) streams_.remove(handle);
  events.clear();
}

}  // namespace launchcheck::dry
