#pragma once

#include <atomic>
#include <cstring>

#include "guest/common/attempt.hpp"
#include "protocol/channel.hpp"

namespace launchcheck::guest {

struct Remembered {
  protocol::Counter* counter = nullptr;  ///< null if the attempt is new
  int error = 0;
};

/// An insert-only hash table that is read without a lock. It is made by calloc, so its pages are untouched until they
/// are used. A forked child goes on with it, and with the same counters.
class AttemptTable {
 public:
  struct Entry {
    Attempt attempt;
    Remembered outcome;
    std::uint32_t unrescued_at;  ///< the last `rescues_version` at which this launch needed no rescue
  };

  Entry* find(const Attempt& attempt) { return bucket_for(attempt).second; }

  /// These two need guest_lock().
  void insert(const Attempt& attempt, Remembered outcome) {
    if (used_ == protocol::kMostRecords) return;
    Entry* entry = &(entries_[used_++] = {attempt, outcome, 0});
    __atomic_store_n(bucket_for(attempt).first, entry, __ATOMIC_RELEASE);
  }
  std::size_t size() const { return used_; }

 private:
  static_assert(std::has_unique_object_representations_v<Attempt> && sizeof(Attempt) % 8 == 0);
  static constexpr std::size_t kBuckets = 1 << 17;
  static constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  /// The multiplications do not depend on each other's data, so the processor overlaps them.
  static std::uint64_t hash_of(const Attempt& attempt) {
    std::uint64_t sum = 0;
    std::uint64_t factor = 1;
    for (std::size_t offset = 0; offset < sizeof attempt; offset += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&attempt) + offset, 8);
      sum += word * (factor *= kGoldenRatio);
    }
    return (sum ^ (sum >> 32)) * kGoldenRatio;
  }

  /// The bucket that holds `attempt`, or the empty one where it belongs, with what was in it.
  std::pair<Entry**, Entry*> bucket_for(const Attempt& attempt) {
    for (auto index = hash_of(attempt) >> 40;; ++index) {
      Entry** bucket = &buckets_[index % kBuckets];
      Entry* entry = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
      if (entry == nullptr || std::memcmp(&entry->attempt, &attempt, sizeof attempt) == 0) return {bucket, entry};
    }
  }

  Entry* buckets_[kBuckets];
  Entry entries_[protocol::kMostRecords];
  std::size_t used_;
};

/// Null until the first attempt is counted.
inline constinit std::atomic<AttemptTable*> attempts_seen = nullptr;

inline AttemptTable::Entry* find_attempt(const Attempt& attempt) {
  AttemptTable* table = attempts_seen.load(std::memory_order_acquire);
  return table != nullptr ? table->find(attempt) : nullptr;
}

}  // namespace launchcheck::guest
