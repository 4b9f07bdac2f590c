#include "guest/live/observer.hpp"

#include <atomic>
#include <functional>
#include <utility>

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/registry.hpp"
#include "guest/live/rescue/attributes.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {
namespace {

/// What the driver said during a runtime call.
struct DriversAnswer {
  const void* function = nullptr;
  void* stream = nullptr;
  const char* failed_lookup = nullptr;
  const void* failed_module = nullptr;
  int error = 0;
  std::optional<std::uint32_t> rescue_steps;
  bool was_reached = false;
};

/// The runtime call that this thread is in. Every launch resets it, so it is small.
struct RuntimeCall {
  int depth = 0;
  bool chevrons_next = false;
  bool chevrons = false;
  bool seen_from_within = false;
  const void* function = nullptr;
  DriversAnswer driver;
};

constinit thread_local RuntimeCall runtime_call;
/// A stub whose look-up failed launches a null handle; this names its kernel.
constinit thread_local const void* last_looked_up = nullptr;
std::atomic<std::uint32_t> epoch = 0;
/// With one GPU, a plain launch that succeeds is the same record in any context.
std::atomic<bool> context_matters = true;

/// All that is known of one call beside its shape.
struct Circumstances {
  const void* driver_function = nullptr;
  const void* runtime_function = nullptr;
  bool through_runtime = false;
  bool chevrons = false;
  int driver_error = 0;  ///< 0 if the driver was not reached
  const void* module = nullptr;
  const char* name = nullptr;
  const void* image = nullptr;
  const char* path = nullptr;
  void* stream = nullptr;
  std::optional<std::uint32_t> rescue_steps;
};

bool is_load_error(int code) {
  return code == kNoKernelImage || code == kUnsupportedPtxVersion || code == kInvalidPtx || code == kInvalidImage ||
         code == kJitDisabled;
}

/// After other errors, such as a bad handle, it is not safe to ask the driver about the function.
bool function_is_sound(int code) {
  return code == kSuccess || is_over_limit(code) || code == kOutOfMemory || code == kNotSupported;
}

protocol::Observation describe(const CallKey& key, const Circumstances& known, const Stack& stack) {
  protocol::Observation seen{
      .call = call_of(key, stack), .device = current_real_device(), .rescue_steps = known.rescue_steps};
  if (known.through_runtime) seen.runtime_error = key.error;
  if (known.driver_function != nullptr || known.driver_error != 0 || !known.through_runtime)
    seen.driver_error = known.driver_error;
  seen.call.chevrons = known.chevrons || stack.passed_stub();
  seen.call.site.within_runtime = known.through_runtime && runtime_call.seen_from_within && !stack.passed_stub();

  KernelOrigin origin = runtime_kernel(known.runtime_function);
  origin.complete_from(driver_kernel(known.driver_function));
  origin.complete_from({known.name != nullptr ? known.name : "", binary_of_module(known.module)});
  if (known.driver_function != nullptr && function_is_sound(known.driver_error)) {
    origin.complete_from({add_function(seen, known.driver_function), ""});
    show_own_attributes(seen, known.driver_function);
    seen.captured = key.error == kSuccess && key.kind == CallKey::Kind::kLaunch && is_capturing(known.stream);
    if (seen.call.launches()) add_context(seen.call.launch, known.stream, known.driver_error);
  }
  if (key.kind == CallKey::Kind::kLoad && known.path != nullptr) origin.binary = absolute_path(known.path);
  // The sizes in an image that the driver calls invalid may lead outside it.
  if (known.image != nullptr && known.driver_error != kInvalidImage) {
    constexpr std::size_t kLargestCopied = 64 << 20;
    if (const auto bytes = image_bytes(known.image); bytes.size() <= kLargestCopied) seen.image = bytes;
  }
  seen.is_unregistered = key.error != kSuccess && is_unregistered(host_function_of(known.runtime_function));
  seen.call.symbol = origin.symbol;
  seen.call.binary = origin.binary;
  return seen;
}

/// The driver is asked before the lock is taken, since it is found through the loader.
protocol::Counter* record_first(const CallKey& key, const std::function<protocol::Observation()>& look) {
  protocol::Ledger* ledger = joined_ledger();
  if (ledger == nullptr) {
    note_loss();
    return nullptr;
  }
  std::unique_lock held(guest_lock());
  const std::uint32_t id = ledger->take_id(remembered_count(), key.error != kSuccess);
  if (id >= protocol::kFirstId) {
    held.unlock();
    protocol::Observation seen = look();
    seen.id = id;
    held.lock();
    if (protocol::Counter* counter = count_again(key).counter) return counter;  // another thread came first
    send_pending();
    if (!tell(seen)) return nullptr;
  }
  return count_first(key, id, key.error).counter;
}

void record_success(const CallKey& key, const Circumstances& known) {
  context_matters = gpu_count() != 1;
  record_first(key, [&] {
    return describe(key, known, Stack(host_function_of(known.runtime_function), known.rescue_steps.has_value()));
  });
}

void record_failure(CallKey key, const Circumstances& known) {
  const Stack stack(host_function_of(known.runtime_function), true);
  key.site = stack.hash() ^ std::hash<std::string_view>()(known.name != nullptr ? known.name : "");
  protocol::Counter* counter = count_again(key).counter;
  if (counter == nullptr) counter = record_first(key, [&] { return describe(key, known, stack); });
  after_failure(key, counter);
}

void observe(CallKey key, int result, const Circumstances& known) {
  if (result == kSuccess && key.kind == CallKey::Kind::kOptIn) return;
  key.error = result;
  key.site = known.rescue_steps ? 1 : 0;
  stamp(key);
  if (result == kSuccess && count_again(key).counter != nullptr) return;
  isolated([&] {
    if (is_watched()) result == kSuccess ? record_success(key, known) : record_failure(key, known);
  });
}

}  // namespace

void expect_chevron_launch() { runtime_call.chevrons_next = true; }

void mark_seen_from_within() { runtime_call.seen_from_within = runtime_call.depth == 1; }

void mark_chevron_launch() { runtime_call.chevrons = true; }

void enter_runtime(const void* function) {
  RuntimeCall& call = runtime_call;
  if (call.depth++ > 0) return;
  call.chevrons = std::exchange(call.chevrons_next, false);
  call.seen_from_within = false;
  const void* looked_up = std::exchange(last_looked_up, nullptr);
  call.function = function == nullptr && call.chevrons ? looked_up : function;
  call.driver = {};
}

bool leave_runtime(int result) {
  if (runtime_call.depth == 0 || --runtime_call.depth > 0) return false;
  return result != kSuccess || !runtime_call.driver.was_reached;
}

void runtime_answered(const CallKey& key, int result) {
  const RuntimeCall& call = runtime_call;
  CallKey named = key;
  named.function = call.function;
  observe(named, result,
          {call.driver.function, call.function, true, call.chevrons, call.driver.error, call.driver.failed_module,
           call.driver.failed_lookup, nullptr, nullptr, call.driver.stream, call.driver.rescue_steps});
}

void enter_lookup() { ++runtime_call.depth; }

void leave_lookup(const void* host_function) {
  --runtime_call.depth;
  last_looked_up = host_function;
}

protocol::Observation preview(const CallKey& key, void* stream) {
  return describe(key, {.driver_function = key.function, .stream = stream}, Stack(nullptr, false));
}

void stamp(CallKey& key) {
  key.context = current_context();
  key.epoch = epoch.load(std::memory_order_relaxed);
}

bool has_current_stamp(const CallKey& key) {
  return key.epoch == epoch.load(std::memory_order_relaxed) &&
         (!context_matters.load(std::memory_order_relaxed) || key.context == current_context());
}

void count_success(const CallTable::Entry& known) {
  protocol::bump(known.outcome.counter->count);
  runtime_call.driver.function = known.key.function;
  runtime_call.driver.error = kSuccess;
  runtime_call.driver.was_reached = true;
}

void driver_answered(const CallKey& key, int result, void* stream, std::optional<std::uint32_t> rescue_steps) {
  RuntimeCall& call = runtime_call;
  if (call.depth == 0)
    return observe(
        key, result,
        {.driver_function = key.function, .driver_error = result, .stream = stream, .rescue_steps = rescue_steps});
  call.driver.was_reached = true;
  call.driver.function = key.function;
  call.driver.error = result;
  call.driver.stream = stream;
  call.driver.rescue_steps = rescue_steps;
  // A failure is recorded on leaving the runtime, whose own error code is then known.
  if (result == kSuccess)
    observe(key, result,
            {.driver_function = key.function,
             .runtime_function = call.function,
             .through_runtime = true,
             .stream = stream,
             .rescue_steps = rescue_steps});
}

void graph_failed(int result) {
  if (function_is_sound(result)) observe({CallKey::Kind::kGraph, nullptr}, result, {.driver_error = result});
}

void load_failed(int result, const void* image, const char* path) {
  // The runtime loads every module of a program, and one that does not suit the GPU matters only if it is launched.
  if (!is_load_error(result) || runtime_call.depth > 0 || is_runtime_image(image)) return;
  observe({CallKey::Kind::kLoad, image}, result, {.driver_error = result, .image = image, .path = path});
}

void lookup_failed(int result, const void* module, const char* name) {
  if (!is_load_error(result)) return;
  if (runtime_call.depth == 0) {
    return observe({CallKey::Kind::kLoad, module}, result, {.driver_error = result, .module = module, .name = name});
  }
  runtime_call.driver.error = result;
  runtime_call.driver.failed_module = module;
  runtime_call.driver.failed_lookup = name;
}

bool is_over_limit(int error) {
  return error == kInvalidValue || error == kOutOfResources || error == kInvalidClusterSize ||
         error == kCooperativeTooLarge;
}

void code_unloaded() { ++epoch; }

}  // namespace launchcheck::guest
