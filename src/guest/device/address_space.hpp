#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "guest/device/accounts.hpp"
#include "guest/device/arena.hpp"

namespace launchcheck::dry {

struct Context;
struct Pool;

/// Sizes that overflow become one that nothing can hold.
inline std::size_t capped_product(std::size_t a, std::size_t b) {
  std::size_t result = 0;
  return __builtin_mul_overflow(a, b, &result) ? SIZE_MAX : result;
}
inline std::size_t capped_sum(std::size_t a, std::size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }

enum class Origin : char { kDevice, kArray, kVariable, kManaged, kManagedVariable, kPinned, kRegistered, kReserved };

/// Advice on a part of a managed allocation. It moves nothing, and is kept so that it can be read back.
struct Hint {
  const char* start;
  const char* end;
  int attribute;
  int value;
};

/// A range of memory that CUDA knows.
struct Allocation {
  char* start = nullptr;
  std::size_t bytes = 0;
  Origin origin = Origin::kDevice;
  unsigned flags = 0;
  bool is_subdivided = false;  ///< the program cuts buffers from it, and tells their bounds
  int gpu = 0;
  const Context* context = nullptr;
  Pool* pool = nullptr;
  std::vector<Hint> hints;  ///< oldest first
  Charge charge;

  bool is_managed() const { return origin == Origin::kManaged || origin == Origin::kManagedVariable; }
  bool is_host() const { return origin == Origin::kPinned || origin == Origin::kRegistered; }
  /// The bytes from `address`, which lies inside, to the end.
  std::size_t left_from(const void* address) const {
    return static_cast<std::size_t>(start + bytes - static_cast<const char*>(address));
  }
};

/// The allocations of a process, by address.
class AddressSpace {
 public:
  Allocation* holding(const void* address) {
    auto next = allocations_.upper_bound(address);
    if (next == allocations_.begin()) return nullptr;
    Allocation& allocation = (--next)->second;
    return address < allocation.start + allocation.bytes ? &allocation : nullptr;
  }
  Allocation* at(const void* start) {
    const auto found = allocations_.find(start);
    return found == allocations_.end() ? nullptr : &found->second;
  }

  /// True for memory that the host cannot read without a copy.
  bool is_device_only(const void* address) {
    const Allocation* allocation = holding(address);
    return allocation != nullptr && !allocation->is_host() && !allocation->is_managed();
  }
  /// True if the range lies within one allocation.
  bool device_can_reach(const void* start, std::size_t bytes) {
    const Allocation* allocation = holding(start);
    return allocation != nullptr && bytes <= allocation->left_from(start);
  }
  /// The same, or it is the program's own memory.
  bool copy_can_reach(const void* start, std::size_t bytes) {
    if (holding(start) != nullptr) return device_can_reach(start, bytes);
    return start != nullptr && bytes <= PTRDIFF_MAX && !arena_.holds(static_cast<const char*>(start));
  }
  /// A quick test, which is false for nearly every value that is no address of allocated memory.
  bool may_hold(const void* address) const { return arena_.may_hold(address); }

 protected:
  Arena arena_;
  std::map<const void*, Allocation> allocations_;
};

}  // namespace launchcheck::dry
