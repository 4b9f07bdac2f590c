#pragma once

#include <cerrno>

#include "guest/common/attempt.hpp"
#include "guest/common/journal.hpp"
#include "guest/common/stack.hpp"

namespace launchcheck::guest {

/// Counts an attempt that was seen before, with no lock and no system call. Null if it is new.
protocol::Counter* count_again(const Attempt& attempt);

/// The start of an attempt's record: what the call itself says, and where it was made.
Record record_of(const Attempt& attempt, const Stack& stack);
/// False once the cap is reached; the attempt is then counted among the unrecorded.
bool has_room_for(const Attempt& attempt);
/// Logs and counts a new attempt. Null if there is no room.
protocol::Counter* count_first(const Attempt& attempt, Record record);

/// Follows a failure: remembers it as the calling thread's last error, and aborts if the user asked for that.
void after_failure(const Attempt& attempt, protocol::Counter* counter);
/// The program has called cudaGetLastError or cudaPeekAtLastError.
void error_was_fetched();

/// Runs `work` so that the program sees no trace of it: no exception, and errno as it was.
template <typename Work>
void discreetly(Work work) noexcept {
  const int saved = errno;
  try {
    work();
  } catch (const std::exception&) {  // out of memory: losing a record beats crashing the program
  }
  errno = saved;
}

}  // namespace launchcheck::guest
