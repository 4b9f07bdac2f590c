#pragma once

#include <cstdint>
#include <optional>

namespace launchcheck::dry {

/// An operator of a framework that is under way on this thread, and whose results the framework's glue will store.
///
/// A launch's arguments do not say which buffers it writes, and often hold stale addresses too. An operator's schema
/// does. So within one, work on the device overwrites only the buffers that the operator has allocated itself.
struct Operation {
  Operation* outer = nullptr;
  std::uint64_t first_own_buffer = 0;  ///< buffers are numbered as they are allocated
  /// What the operator's kernel gets when it reads back the length of its result.
  std::optional<std::int64_t> count;
  bool count_is_true = false;
  bool has_launched = false;
  /// It is reported only if the operator's results turn out not to be computed.
  bool has_read_uncomputed = false;
};

inline constinit thread_local Operation* current_operation = nullptr;

}  // namespace launchcheck::dry
