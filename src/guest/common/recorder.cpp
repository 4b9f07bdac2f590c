#include "guest/common/recorder.hpp"

#include <cstdlib>
#include <cstring>

#include "guest/common/channel.hpp"

namespace launchcheck::guest {
namespace {

constinit thread_local protocol::Counter* last_failure = nullptr;

Dim3 size_of(const abi::Extent& extent) { return {extent.x, extent.y, extent.z}; }

}  // namespace

Remembered count_again(const CallKey& key) {
  const auto* entry = find_call(key);
  if (entry == nullptr) return {};
  protocol::bump(entry->outcome.counter->count);
  return entry->outcome;
}

Remembered count_first(const CallKey& key, std::uint32_t id, int error) {
  protocol::Ledger* ledger = joined_ledger();
  if (ledger == nullptr) return {.error = error};
  const Remembered outcome{&ledger->counters[id], error};
  protocol::bump(outcome.counter->count);
  if (calls_seen == nullptr) calls_seen = static_cast<CallTable*>(std::calloc(1, sizeof(CallTable)));
  if (CallTable* table = calls_seen; table != nullptr && id >= protocol::kFirstId) table->insert(key, outcome);
  return outcome;
}

std::size_t remembered_count() { return calls_seen != nullptr ? calls_seen.load()->size() : 0; }

Launch with_jit_settings(Launch launch) {
  const auto is_set = [](const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && std::strcmp(value, "1") == 0;
  };
  // The driver reads them once, takes no other value, and still knows the old name of the first.
  static const bool forced = is_set("CUDA_FORCE_PTX_JIT") || is_set("CUDA_FORCE_JIT");
  static const bool disabled = is_set("CUDA_DISABLE_PTX_JIT");
  launch.force_ptx_jit = forced;
  launch.disable_ptx_jit = disabled;
  return launch;
}

Launch launch_of(const abi::KernelLaunch& key, Launch attributes) {
  const std::int64_t bytes = static_cast<std::uint32_t>(key.dynamic_smem);
  if (key.dynamic_smem > UINT32_MAX && key.dynamic_smem <= INT64_MAX) {
    send_notice(
        protocol::Notice::Kind::kCaveat,
        "a launch asks for over 4 GiB of dynamic shared memory, and CUDA keeps only the low 32 bits of the size");
  }
  attributes.grid = size_of(key.grid);
  attributes.block = size_of(key.block);
  if (size_of(key.cluster) != Dim3{0, 0, 0}) attributes.cluster = size_of(key.cluster);
  attributes.dynamic_smem = bytes;
  attributes.cooperative = key.cooperative;
  if (key.argument_bytes >= 0) attributes.argument_bytes = key.argument_bytes;
  if (key.context_sms != 0 && (key.cooperative || attributes.cluster))
    attributes.context_sms = std::int64_t{key.context_sms};
  if (key.carveout >= 0) attributes.carveout = key.carveout;
  if (key.smem_mode != kByFunction) attributes.smem_mode = key.smem_mode;
  if (key.cluster_mode != kByFunction) attributes.cluster_mode = key.cluster_mode;
  if (key.newest_attribute != 0) attributes.newest_attribute = key.newest_attribute;
  return attributes;
}

protocol::Call call_of(const CallKey& key, const Stack& stack, const Launch& attributes) {
  using enum protocol::Call::Kind;
  const Launch launch = key.kind == kLaunch || key.kind == kGraphNode ? launch_of(key, attributes)
                        : key.kind == kOptIn                          ? Launch{.opt_in = key.opt_in}
                                                                      : Launch{};
  return {.kind = key.kind,
          .process = getpid(),
          .launch = with_jit_settings(launch),
          .host_function = file_address(stack.kernel_stub()),
          .site = stack.site()};
}

void after_failure(const CallKey& key, protocol::Counter* counter) {
  last_failure = counter;
  if (key.kind != CallKey::Kind::kOptIn && welcome().aborts) std::abort();
}

void error_was_fetched() {
  if (last_failure != nullptr) protocol::bump(last_failure->handled);
  last_failure = nullptr;
}

}  // namespace launchcheck::guest
