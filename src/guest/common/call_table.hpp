#pragma once

#include <atomic>
#include <cstring>

#include "guest/common/call_key.hpp"
#include "protocol/channel.hpp"

namespace launchcheck::guest {

struct Remembered {
  protocol::Counter* counter = nullptr;  ///< null if the key is new
  int error = 0;
};

/// An insert-only hash table that is read without a lock. It is made by calloc, so its pages are untouched until they
/// are used. A forked child goes on with it, and with the same counters.
class CallTable {
 public:
  struct Entry {
    CallKey key;
    Remembered outcome;
    std::uint32_t unrescued_at;  ///< the last `rescues_version` at which this launch needed no rescue
  };

  Entry* find(const CallKey& key) { return bucket_for(key).second; }

  /// These two need guest_lock().
  void insert(const CallKey& key, Remembered outcome) {
    if (used_ == protocol::kMostRecords) return;
    Entry* entry = &(entries_[used_++] = {key, outcome, 0});
    __atomic_store_n(bucket_for(key).first, entry, __ATOMIC_RELEASE);
  }
  std::size_t size() const { return used_; }

 private:
  static_assert(std::has_unique_object_representations_v<CallKey> && sizeof(CallKey) % 8 == 0);
  static constexpr std::size_t kBuckets = 1 << 17;
  static constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  /// The multiplications do not depend on each other's data, so the processor overlaps them.
  static std::uint64_t hash_of(const CallKey& key) {
    std::uint64_t sum = 0;
    std::uint64_t factor = 1;
    for (std::size_t offset = 0; offset < sizeof key; offset += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&key) + offset, 8);
      sum += word * (factor *= kGoldenRatio);
    }
    return (sum ^ (sum >> 32)) * kGoldenRatio;
  }

  /// The bucket that holds `key`, or the empty one where it belongs, with what was in it.
  std::pair<Entry**, Entry*> bucket_for(const CallKey& key) {
    for (auto index = hash_of(key) >> 40;; ++index) {
      Entry** bucket = &buckets_[index % kBuckets];
      Entry* entry = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a key has no padding, as asserted above
      if (entry == nullptr || std::memcmp(&entry->key, &key, sizeof key) == 0) return {bucket, entry};
    }
  }

  Entry* buckets_[kBuckets];
  Entry entries_[protocol::kMostRecords];
  std::size_t used_;
};

/// Null until the first call is counted.
inline constinit std::atomic<CallTable*> calls_seen = nullptr;

inline CallTable::Entry* find_call(const CallKey& key) {
  CallTable* table = calls_seen.load(std::memory_order_acquire);
  return table != nullptr ? table->find(key) : nullptr;
}

}  // namespace launchcheck::guest
