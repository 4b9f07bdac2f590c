#pragma once

// Finds a plain launch that has succeeded before from its arguments alone, in far less code than the table needs.

#include "guest/common/attempt_table.hpp"

namespace launchcheck::guest {

using Shortcut = std::atomic<const AttemptTable::Entry*>;

/// Holds the last such launch with these numbers, or one that shares the place. Null at first.
inline Shortcut& shortcut_for(const void* function, unsigned grid_x) {
  constexpr int kBits = 10;
  static constinit Shortcut shortcuts[1 << kBits];
  const auto key = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(function)) + grid_x;
  return shortcuts[key * 0x9E3779B1 >> (32 - kBits)];
}

}  // namespace launchcheck::guest
