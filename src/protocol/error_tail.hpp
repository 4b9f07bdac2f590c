#pragma once

// A copy of the end of what a watched program writes to standard error, in a file that all its processes map.
// A pipe would show more, but the program would no longer have its own terminal or file, and a process that outlived
// launchcheck would lose its output. The copy outlasts any crash, since each write is in it at once.

#include <atomic>
#include <cstdint>

namespace launchcheck::protocol {

/// Names the file, which launchcheck has filled with zeros.
inline constexpr const char* kErrorTailVariable = "LAUNCHCHECK_ERROR_TAIL";

struct ErrorTail {
  static constexpr std::uint64_t kSize = 64 << 10;

  /// Of all bytes ever written. Byte number n is at `ring[n % kSize]`, until it is overwritten.
  std::atomic<std::uint64_t> count;
  char ring[kSize];
};

}  // namespace launchcheck::protocol
