#include "guest/common/recorder.hpp"

#include <cstdlib>
#include <cstring>

#include "guest/common/news.hpp"

namespace launchcheck::guest {
namespace {

constinit thread_local protocol::Counter* last_failure = nullptr;

Dim3 size_of(const abi::Extent& extent) { return {extent.x, extent.y, extent.z}; }

}  // namespace

Remembered count_again(const Attempt& attempt) {
  const auto* entry = find_attempt(attempt);
  if (entry == nullptr) return {};
  protocol::bump(entry->outcome.counter->count);
  return entry->outcome;
}

Remembered count_first(const Attempt& attempt, std::uint32_t id, int error) {
  protocol::Ledger* ledger = joined_ledger();
  if (ledger == nullptr) return {.error = error};
  const Remembered outcome{&ledger->counters[id], error};
  protocol::bump(outcome.counter->count);
  if (attempts_seen == nullptr) attempts_seen = static_cast<AttemptTable*>(std::calloc(1, sizeof(AttemptTable)));
  if (AttemptTable* table = attempts_seen; table != nullptr && id >= protocol::kFirstId)
    table->insert(attempt, outcome);
  return outcome;
}

std::size_t remembered_count() { return attempts_seen != nullptr ? attempts_seen.load()->size() : 0; }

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

Launch launch_of(const abi::KernelLaunch& attempt, Launch attributes) {
  const std::int64_t bytes = static_cast<std::uint32_t>(attempt.dynamic_smem);
  if (attempt.dynamic_smem > UINT32_MAX && attempt.dynamic_smem <= INT64_MAX) {
    send_notice(
        protocol::Notice::Kind::kCaveat,
        "a launch asks for over 4 GiB of dynamic shared memory, and CUDA keeps only the low 32 bits of the size");
  }
  attributes.grid = size_of(attempt.grid);
  attributes.block = size_of(attempt.block);
  if (size_of(attempt.cluster) != Dim3{0, 0, 0}) attributes.cluster = size_of(attempt.cluster);
  attributes.dynamic_smem = bytes;
  attributes.cooperative = attempt.cooperative;
  if (attempt.argument_bytes >= 0) attributes.argument_bytes = attempt.argument_bytes;
  if (attempt.context_sms != 0 && (attempt.cooperative || attributes.cluster))
    attributes.context_sms = std::int64_t{attempt.context_sms};
  if (attempt.carveout >= 0) attributes.carveout = attempt.carveout;
  if (attempt.smem_mode != kByFunction) attributes.smem_mode = attempt.smem_mode;
  if (attempt.cluster_mode != kByFunction) attributes.cluster_mode = attempt.cluster_mode;
  if (attempt.newest_attribute != 0) attributes.newest_attribute = attempt.newest_attribute;
  return attributes;
}

protocol::Call call_of(const Attempt& attempt, const Stack& stack, const Launch& attributes) {
  using enum Attempt::Kind;
  const Launch launch = attempt.kind == kLaunch || attempt.kind == kGraphNode ? launch_of(attempt, attributes)
                        : attempt.kind == kOptIn                              ? Launch{.opt_in = attempt.opt_in}
                                                                              : Launch{};
  return {.kind = attempt.kind,
          .process = getpid(),
          .launch = with_jit_settings(launch),
          .host_function = file_address(stack.kernel_stub()),
          .site = stack.site()};
}

void after_failure(const Attempt& attempt, protocol::Counter* counter) {
  last_failure = counter;
  if (attempt.kind != Attempt::Kind::kOptIn && welcome().aborts) std::abort();
}

void error_was_fetched() {
  if (last_failure != nullptr) protocol::bump(last_failure->handled);
  last_failure = nullptr;
}

}  // namespace launchcheck::guest
