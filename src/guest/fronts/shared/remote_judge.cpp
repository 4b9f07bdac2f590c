// The Judge of a dry run: it asks launchcheck, and remembers each answer so that a repeated call is only counted.

#include <pthread.h>
#include <unistd.h>

#include <set>

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/recorder.hpp"
#include "guest/fronts/shared/process.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::dry {
namespace {

using guest::CallKey;

bool in_driver_call() { return calling_api != nullptr && calling_api->is_driver; }
int calling_runtime() { return in_driver_call() ? 0 : runtime_version; }

/// launchcheck answers with the code of the API that is being called.
Status status_of(int code) {
  if (code == kSuccess) return kOk;
  for (auto fault = static_cast<std::uint8_t>(kNotStarted); fault < static_cast<std::uint8_t>(kUnanswered); ++fault) {
    if (calling_api != nullptr && calling_api->code_of(Fault{fault}) == code) return Fault{fault};
  }
  return kUnanswered;
}

guest::Stack own_stack(const void* kernel_stub = nullptr, bool may_wait_for_gil = true) {
  std::optional<guest::Stack> stack;
  without_lock([&] { stack.emplace(kernel_stub, may_wait_for_gil); });
  return std::move(*stack);  // NOLINT(bugprone-unchecked-optional-access)
}

/// Sends the code at its first use. Empty if launchcheck is out of reach.
std::optional<std::uint32_t> number_of(Module& module) {
  if (!module.number && module.wrapper != nullptr) module.number = guest::ask(guest::code_of(module.wrapper));
  return module.number;
}

bool is_caching_allocator(const protocol::FileAddress& frame) {
  return frame.file.find("/libc10_cuda.") != frame.file.npos ||
         frame.file.find("/cupy/cuda/memory.") != frame.file.npos;
}

class RemoteJudge final : public Judge {
 public:
  LaunchReply launch(Kernel* kernel, const abi::KernelLaunch& launch, Status refusal, bool chevrons) override {
    shortages_.clear();
    streams().take_new_break();  // a launch that breaks a capture is reported as a launch
    return judge_call(launch, kernel, refusal, chevrons);
  }

  Status opt_in_failed(Kernel& kernel, int bytes) override {
    return judge_call(guest::opt_in_key(&kernel, abi::kMaxDynamicSmem, bytes).value(), &kernel, kOk, false).status;
  }

  Status load_failed(Kernel& kernel, Status refusal) override {
    return judge_call({CallKey::Kind::kLoad, &kernel}, &kernel, refusal, false).status;
  }

  std::optional<protocol::KernelFigures> figures(Kernel& kernel, protocol::KernelQuery query) override {
    const auto number = number_of(*kernel.module);
    if (!number) return std::nullopt;
    query.launch = guest::with_jit_settings(query.launch);
    query.code = *number;
    query.symbol = kernel.symbol;
    query.runtime = kernel.host_function != nullptr ? runtime_version : 0;
    return guest::ask(query);
  }

  std::optional<std::vector<protocol::Parameter>> parameters(Kernel& kernel) override {
    const auto number = number_of(*kernel.module);
    return number ? guest::ask(protocol::ParameterQuery{*number, kernel.symbol}) : std::nullopt;
  }

  std::optional<protocol::InitialValue> variable(Module& module, const std::string& name) override {
    const auto number = number_of(module);
    return number ? guest::ask(protocol::VariableQuery{*number, name}) : std::nullopt;
  }

  bool memory_refused(const void* destination, protocol::OutOfMemory shortage) override {
    bool goes_on = false;
    guest::isolated([&] {
      const guest::Stack stack = own_stack();
      shortage.process = getpid();
      shortage.site = stack.site();
      // Such an allocator frees its cache and asks again, as it often must on a real GPU.
      if (!shortage.is_retry && std::ranges::any_of(shortage.site.stack, is_caching_allocator)) return;
      goes_on = guest::welcome().keeps_going;
      if (goes_on && std::exchange(has_overfilled_, true)) return;
      protocol::Ledger* ledger = guest::joined_ledger();
      const std::pair stored(stack.hash(), shortage.bytes);
      if (!refused_allocations_.contains(stored)) {
        const auto reply = guest::ask(shortage);
        if (!reply || ledger == nullptr) return;
        refused_allocations_[stored] = &ledger->counters[reply->id];
      }
      protocol::bump(refused_allocations_[stored]->count);
      if (!goes_on)
        shortages_.push_back(
            {destination, guest::callers_of_owner(destination), shortage.bytes, refused_allocations_[stored]});
    });
    return goes_on;
  }

  void memory_granted(const void* destination, std::size_t bytes) override {
    // A program that only goes on to its next buffer has not recovered.
    std::erase_if(shortages_, [&](const Shortage& shortage) {
      const bool is_retry =
          destination == shortage.destination && guest::callers_of_owner(destination) == shortage.callers;
      if (!is_retry && !shortage.was_fetched && bytes < shortage.bytes) return false;
      protocol::bump(shortage.counter->handled);
      return true;
    });
  }

  void memory_error_was_fetched() {
    for (Shortage& shortage : shortages_) shortage.was_fetched = true;
  }

  protocol::MemoryLedger& memory_ledger() override {
    protocol::Ledger* ledger = guest::joined_ledger();
    return ledger != nullptr ? ledger->memory : lasting_state<protocol::MemoryLedger>();
  }

  /// A stack costs more than many allocations, so only the first ones are traced. Later ones are taken to come from
  /// the place that had the same size, after the same size, at the same depth, as in a loop.
  std::uint16_t call_site(std::size_t bytes) override {
    constexpr std::size_t kAlwaysTraced = 256;
    constexpr std::size_t kMostTraced = 2048;
    const std::tuple pattern(bytes, std::exchange(last_bytes_, bytes), __builtin_frame_address(0));
    const auto known = site_by_pattern_.find(pattern);
    if (traced_ >= kAlwaysTraced && known != site_by_pattern_.end()) return known->second;
    if (traced_ >= kMostTraced) return 0;
    ++traced_;
    std::uint16_t number = 0;
    guest::isolated([&] {
      // Another thread may hold the GIL while it waits for the allocator that is calling.
      const guest::Stack stack = own_stack(nullptr, guest::is_main_thread());
      const auto [site, is_new] = site_by_stack_.try_emplace(stack.hash());
      if (is_new) site->second = guest::ask(protocol::AllocationSite{stack.site()}).value_or(0);
      number = site->second;
    });
    return site_by_pattern_[pattern] = number;
  }

  void caveat(const std::string& text) override { guest::send_notice(protocol::Notice::Kind::kCaveat, text); }
  void unlocked(const std::function<void()>& work) override { without_lock(work); }

  Status check_usable() {
    std::optional<Status>& known = usable_[in_driver_call() ? 1 : 0];
    if (known) return *known;
    if (guest::joined_ledger() == nullptr) return kNoGpu;
    if (contexts().count() == 0) {
      caveat("CUDA_VISIBLE_DEVICES hides the emulated GPU, so CUDA answers that there is none; unset it");
      return known.emplace(kNoGpu);
    }
    std::optional<protocol::Reply> reply;
    guest::isolated([&] { reply = guest::ask(protocol::Start{getpid(), own_stack().site(), calling_runtime()}); });
    return known.emplace(status_of(reply.value_or(protocol::Reply{}).error));
  }

  void report_reads(Contents::Reads reads, bool decides_shape = false) {
    if (!std::exchange(has_read_, true)) std::ignore = access(protocol::kFirstReadPath, F_OK);
    if (!reads.uncomputed) return;
    if (protocol::Ledger* ledger = guest::joined_ledger()) protocol::bump(ledger->own_uncomputed_reads());
    const guest::Stack stack = own_stack();
    // A loop that keeps reading at one call site is reported once.
    if (std::exchange(last_reading_site_, stack.hash()) != stack.hash())
      guest::tell(protocol::ReadBack{stack.site(), decides_shape});
  }

  void report_refusal(protocol::RefusedCall refused, Status status) {
    // In a forked child every call is refused alike, so the first speaks for all.
    if (status == kForked && std::exchange(reported_child_, refused.process) == refused.process) return;
    const guest::Stack stack = own_stack();
    refused.site = stack.site();
    if (refused.breaks_capture || reported_refusals_.emplace(stack.hash(), status.reason).second) guest::tell(refused);
  }

 private:
  struct Shortage {
    const void* destination;
    std::uint64_t callers;
    std::size_t bytes;
    protocol::Counter* counter;
    bool was_fetched = false;
  };

  LaunchReply judge_call(CallKey&& key, Kernel* kernel, Status refusal, bool chevrons) {
    key.through_driver = in_driver_call();
    if (refusal) key.error = calling_api->code_of(refusal.fault);
    if (kernel != nullptr) {
      key.function = kernel;
      key.epoch = modules().settings(*kernel).epoch + (memory().stacks().shrinkings << 20);
    }
    std::size_t stack = 0;
    guest::Remembered outcome = guest::count_again(key);
    if (outcome.counter == nullptr)
      guest::isolated([&] { outcome = ask_about(key, kernel, refusal, chevrons, stack); });
    if (outcome.error == kSuccess) return {kOk, stack};
    guest::after_failure(key, outcome.counter);
    return {guest::welcome().keeps_going ? kOk : status_of(outcome.error)};
  }

  /// A success is remembered wherever it is made, a failure for each call site, and a lack of memory while it lasts.
  guest::Remembered ask_about(const CallKey& key, Kernel* kernel, Status refusal, bool chevrons,
                              std::size_t& stack_bytes) {
    const guest::Stack stack = own_stack(kernel != nullptr ? kernel->host_function : key.function);
    const std::size_t held = budget().held();
    CallKey at_site = key;
    at_site.site = stack.hash();
    CallKey as_filled = at_site;
    as_filled.site += held;
    for (const CallKey& stored : {as_filled, at_site, key}) {
      if (const auto known = guest::count_again(stored); known.counter != nullptr) return known;
    }
    CallKey any_grid = at_site;
    any_grid.grid = {};
    if (const auto found = good_launches_.find(bytes_of(any_grid)); found != good_launches_.end()) {
      if (const auto counted = count_with_other_grid(key, found->second); counted.counter != nullptr) return counted;
    }
    const Launch attributes = kernel != nullptr ? modules().settings(*kernel).as_asked() : Launch{};
    protocol::KernelCall question{
        .call = guest::call_of(key, stack, attributes),
        .runtime = calling_runtime(),
        .refusal = key.error,
        .reason = refusal.reason != nullptr ? refusal.reason : "",
        .calls_remembered = guest::remembered_count(),
        .bytes_beside_stacks =
            held - std::min(held, memory().stacks().bytes + protocol::kDefaultStack * emulated().resident_threads)};
    question.call.chevrons = chevrons;
    if (kernel != nullptr) {
      Module& module = *kernel->module;
      question.call.symbol = kernel->symbol;
      question.call.binary = module.wrapper != nullptr
                                 ? guest::file_address(module.wrapper).value_or(protocol::FileAddress{}).file
                                 : module.file;
      question.code = number_of(module);
    }
    const auto reply = kernel == nullptr || question.code ? guest::ask(question) : std::nullopt;
    if (!reply) return {.error = key.error};
    stack_bytes = reply->stack;
    if (reply->largest_grid && good_launches_.size() < protocol::kMostLaunches)
      good_launches_[bytes_of(any_grid)] = *reply;
    const CallKey& stored = reply->error == kOutOfMemory ? as_filled : reply->error != kSuccess ? at_site : key;
    return guest::count_first(stored, reply->id, reply->error);
  }

  static std::string bytes_of(const CallKey& key) { return {reinterpret_cast<const char*>(&key), sizeof key}; }

  /// Has no counter if launchcheck must be asked.
  static guest::Remembered count_with_other_grid(const CallKey& key, const protocol::Reply& earlier) {
    const auto [x, y, z] = key.grid;
    const Dim3 most = earlier.largest_grid.value_or(Dim3{});
    if (x == 0 || y == 0 || z == 0 || x > most.x || y > most.y || z > most.z) return {};
    protocol::Ledger& ledger = *guest::joined_ledger();
    const std::uint32_t id = ledger.take_id(guest::remembered_count(), false);
    if (id >= protocol::kFirstId) {
      ledger.counters[id].grid = {x, y, z};
      __atomic_store_n(&ledger.counters[id].same_as, earlier.id, __ATOMIC_RELEASE);
    }
    return guest::count_first(key, id, kSuccess);
  }

  std::map<std::string, protocol::Reply> good_launches_;  ///< by their key at their call site, without the grid
  std::optional<Status> usable_[2];                       ///< by the runtime, and by the driver API
  std::map<std::pair<std::uint64_t, std::size_t>, protocol::Counter*> refused_allocations_;
  std::vector<Shortage> shortages_;  ///< since the last launch
  bool has_overfilled_ = false;
  std::map<std::uint64_t, std::uint16_t> site_by_stack_;
  std::map<std::tuple<std::size_t, std::size_t, void*>, std::uint16_t> site_by_pattern_;
  std::size_t traced_ = 0;
  std::size_t last_bytes_ = 0;
  std::set<std::pair<std::uint64_t, const char*>> reported_refusals_;
  int reported_child_ = 0;
  bool has_read_ = false;
  std::uint64_t last_reading_site_ = 0;
};

RemoteJudge& remote_judge() { return lasting_state<RemoteJudge>(); }

}  // namespace

Device& make_device() {
  guest::joined_ledger();
  the_device = new Device(guest::welcome().gpu, remote_judge());
  pthread_atfork(nullptr, nullptr, [] { the_device->contexts.after_fork(); });
  return *the_device;
}

Status check_usable() { return remote_judge().check_usable(); }

Status start_with_context() {
  if (const Status error = contexts().start()) return error;
  if (contexts().current() == nullptr) contexts().make_current(&contexts().primary(0));
  return kOk;
}

void end_call(std::string_view function, Status status, int code) {
  const Contents::Reads reads = memory().contents.take_reads();
  const bool broke_capture = streams().take_new_break();
  if (!reads.any && !broke_capture && status.reason == nullptr) return;
  guest::isolated([&] {
    if (reads.any) remote_judge().report_reads(reads);
    const std::string reason = status.reason != nullptr ? status.reason : "";
    if (status == kNotEmulated) {
      remote_judge().caveat("a dry run does not emulate " + reason + ", and answered \"not supported\"");
    } else if (broke_capture || !reason.empty()) {
      remote_judge().report_refusal({getpid(), {}, std::string(function), code, reason, broke_capture}, status);
    }
  });
}

void report_guessed_shape() {
  guest::isolated([] { remote_judge().report_reads({true, true}, true); });
}

void report_device_assert(const std::string& message) {
  guest::isolated([&] {
    const auto reply = guest::ask(protocol::DeviceAssert{getpid(), own_stack().site(), message});
    if (protocol::Ledger* ledger = guest::joined_ledger(); reply && ledger != nullptr)
      protocol::bump(ledger->counters[reply->id].count);
  });
}

void memory_error_was_fetched() { remote_judge().memory_error_was_fetched(); }
void memory_was_granted(const void* destination, std::size_t bytes) {
  remote_judge().memory_granted(destination, bytes);
}

}  // namespace launchcheck::dry
