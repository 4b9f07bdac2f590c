#include "guest/common/recorder.hpp"

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "guest/common/news.hpp"

namespace launchcheck::guest {
namespace {

static_assert(std::has_unique_object_representations_v<Attempt> && sizeof(Attempt) % 8 == 0);

/// An insert-only hash table that is read without a lock. Its pages are untouched until they are used. A forked child
/// goes on with it, and with the same counters.
struct Seen {
  static constexpr std::size_t kBuckets = 1 << 17;
  struct Entry {
    Attempt attempt;
    Remembered outcome;
  };

  const Entry* buckets[kBuckets];
  Entry entries[protocol::kMostRecords];
  std::size_t used;
};

constinit std::atomic<Seen*> seen = nullptr;
constinit thread_local protocol::Counter* last_failure = nullptr;

constexpr std::size_t kWords = sizeof(Attempt) / 8;
constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

std::uint64_t word_of(const Attempt& attempt, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&attempt) + 8 * index, 8);
  return word;
}

/// Every launch pays for this, so no product waits for another.
std::uint64_t hash_of(const Attempt& attempt) {
  std::uint64_t sum = 0;
  std::uint64_t factor = 1;
#pragma GCC unroll 16
  for (std::size_t index = 0; index < kWords; ++index) sum += word_of(attempt, index) * (factor *= kGoldenRatio);
  return (sum ^ (sum >> 32)) * kGoldenRatio;
}

bool are_equal(const Attempt& left, const Attempt& right) {
  std::uint64_t difference = 0;
#pragma GCC unroll 16
  for (std::size_t index = 0; index < kWords; ++index) difference |= word_of(left, index) ^ word_of(right, index);
  return difference == 0;
}

/// The bucket that holds `attempt`, or the empty one where it belongs, with what was in it.
inline std::pair<const Seen::Entry**, const Seen::Entry*> bucket_for(Seen& table, const Attempt& attempt) {
  for (auto index = hash_of(attempt) >> 40;; ++index) {
    const Seen::Entry** bucket = &table.buckets[index % Seen::kBuckets];
    const Seen::Entry* entry = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    if (entry == nullptr || are_equal(entry->attempt, attempt)) return {bucket, entry};
  }
}

Dim3 size_of(const abi::Extent& extent) { return {extent.x, extent.y, extent.z}; }

}  // namespace

Remembered count_again(const Attempt& attempt) {
  Seen* table = seen.load(std::memory_order_acquire);
  const Seen::Entry* entry = table != nullptr ? bucket_for(*table, attempt).second : nullptr;
  if (entry == nullptr) return {};
  protocol::bump(entry->outcome.counter->count);
  return entry->outcome;
}

Remembered count_first(const Attempt& attempt, std::uint32_t id, int error) {
  protocol::Ledger* ledger = joined_ledger();
  if (ledger == nullptr) return {.error = error};
  const Remembered outcome{&ledger->counters[id], error};
  protocol::bump(outcome.counter->count);
  if (seen == nullptr) seen = static_cast<Seen*>(std::calloc(1, sizeof(Seen)));
  if (Seen* table = seen; table != nullptr && id >= protocol::kFirstId && table->used < protocol::kMostRecords) {
    const Seen::Entry* entry = &(table->entries[table->used++] = {attempt, outcome});
    __atomic_store_n(bucket_for(*table, attempt).first, entry, __ATOMIC_RELEASE);
  }
  return outcome;
}

std::size_t remembered_count() { return seen != nullptr ? seen.load()->used : 0; }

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

Launch launch_of(const Attempt& attempt, Launch attributes) {
  const std::int64_t bytes = static_cast<std::uint32_t>(attempt.dynamic_smem);
  if (attempt.kind == Attempt::Kind::kOptIn) return {.opt_in = bytes};
  if (attempt.kind != Attempt::Kind::kLaunch && attempt.kind != Attempt::Kind::kGraphNode) return {};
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
  return {.kind = attempt.kind,
          .process = getpid(),
          .launch = with_jit_settings(launch_of(attempt, attributes)),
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
