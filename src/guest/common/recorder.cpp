#include "guest/common/recorder.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <type_traits>

namespace launchcheck::guest {
namespace {

static_assert(std::has_unique_object_representations_v<Attempt> && sizeof(Attempt) % 8 == 0);

/// An insert-only hash table that is read without a lock. Its pages are untouched until they are used.
struct Seen {
  static constexpr std::size_t kBuckets = 1 << 17;

  std::uint32_t buckets[kBuckets];  ///< ids; 0 for an empty bucket
  Attempt attempts[protocol::kFirstId + protocol::kMostRecords];
  protocol::Counter* counters;
  std::uint32_t used;
};

std::atomic<Seen*> seen = nullptr;
std::mutex insert_lock;
thread_local protocol::Counter* last_failure = nullptr;

void bump(std::uint64_t& counter) { __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); }

/// The bucket that holds `attempt`, or the empty one where it belongs, with the id that was in it.
std::pair<std::uint32_t*, std::uint32_t> bucket_for(Seen& table, const Attempt& attempt) {
  std::uint64_t words[sizeof attempt / 8];
  std::memcpy(words, &attempt, sizeof attempt);
  std::uint64_t hash = 0;
  for (const auto word : words) hash = (hash ^ word ^ (hash >> 32)) * 0x9E3779B97F4A7C15;
  for (auto index = hash >> 40;; ++index) {
    std::uint32_t* bucket = &table.buckets[index % Seen::kBuckets];
    const auto id = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    if (id == 0 || std::memcmp(&table.attempts[id], &attempt, sizeof attempt) == 0) return {bucket, id};
  }
}

void start_afresh_in_child() {
  seen = nullptr;
  last_failure = nullptr;
  new (&insert_lock) std::mutex;
  discreetly(reset_journal_after_fork);
}

__attribute__((constructor)) void prepare_for_forks() {
  // Reading the environment now also keeps it from a program that clears its own.
  if (is_watched()) pthread_atfork(nullptr, nullptr, start_afresh_in_child);
}

/// Needs `insert_lock`.
Seen* opened_table() {
  if (seen != nullptr) return seen;
  auto* table = static_cast<Seen*>(std::calloc(1, sizeof(Seen)));
  if (table != nullptr) table->counters = open_counters();
  if (table == nullptr || table->counters == nullptr) {
    std::free(table);
    return nullptr;
  }
  seen = table;
  return table;
}

bool claim_room(Seen& table, const Attempt& attempt) {
  const bool failed = attempt.error != 0;
  if (table.used < (failed ? protocol::kMostRecords : protocol::kMostLaunches)) return true;
  bump(table.counters[failed ? protocol::kUnrecordedFailed : protocol::kUnrecordedGood].count);
  return false;
}

std::string extent_text(const abi::Extent& extent) {
  return std::to_string(extent.x) + "x" + std::to_string(extent.y) + "x" + std::to_string(extent.z);
}

}  // namespace

protocol::Counter* count_again(const Attempt& attempt) {
  Seen* table = seen.load(std::memory_order_acquire);
  const auto id = table != nullptr ? bucket_for(*table, attempt).second : 0;
  if (id == 0) return nullptr;
  bump(table->counters[id].count);
  return &table->counters[id];
}

Record record_of(const Attempt& attempt, const Stack& stack) {
  static constexpr std::string_view kKinds[] = {"launch", "node", "opt_in", "load", "graph"};
  Record record(kKinds[attempt.kind]);
  if (attempt.kind == Attempt::kOptIn) record.add("asked", static_cast<long long>(attempt.dynamic_smem));
  if (attempt.kind == Attempt::kLaunch || attempt.kind == Attempt::kGraphNode) {
    record.add("grid", extent_text(attempt.grid)).add("block", extent_text(attempt.block));
    record.add("dynamic_smem", std::to_string(attempt.dynamic_smem));
  }
  if ((attempt.cluster.x | attempt.cluster.y | attempt.cluster.z) != 0)
    record.add("cluster", extent_text(attempt.cluster));
  if (attempt.cooperative) record.add("cooperative", 1);
  if (attempt.argument_bytes >= 0) record.add("argument_bytes", attempt.argument_bytes);
  stack.add_to(record);
  return record;
}

bool has_room_for(const Attempt& attempt) {
  const std::lock_guard held(insert_lock);
  Seen* table = opened_table();
  return table != nullptr && claim_room(*table, attempt);
}

protocol::Counter* count_first(const Attempt& attempt, Record record) {
  const std::lock_guard held(insert_lock);
  if (protocol::Counter* counter = count_again(attempt)) return counter;  // another thread came first
  Seen* table = opened_table();
  if (table == nullptr || !claim_room(*table, attempt)) return nullptr;
  const auto id = static_cast<std::uint32_t>(protocol::kFirstId + table->used++);
  table->attempts[id] = attempt;
  bump(table->counters[id].count);
  append_to_log(record.add("id", id));
  __atomic_store_n(bucket_for(*table, attempt).first, id, __ATOMIC_RELEASE);
  return &table->counters[id];
}

void after_failure(const Attempt& attempt, protocol::Counter* counter) {
  last_failure = counter;
  if (attempt.kind != Attempt::kOptIn && std::getenv(protocol::kAbortVariable) != nullptr) std::abort();
}

void error_was_fetched() {
  if (last_failure != nullptr) bump(last_failure->fetched);
  last_failure = nullptr;
}

}  // namespace launchcheck::guest
