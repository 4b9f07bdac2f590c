#pragma once

#include "model/image.hpp"
#include "read/text/log_cursor.hpp"

namespace launchcheck {

/// The numbers of a "Used 32 registers, ..." line of ptxas or nvlink. Empty ones were not printed.
struct UsageLine {
  std::optional<std::int64_t> regs, barriers, smem, stack, lmem, constant_bank0;
  bool complete = true;  ///< false if the line breaks off, so that a missing size need not be 0
};

/// Reads from "Used" on. Empty if no register count follows.
std::optional<UsageLine> take_usage_line(LogCursor& cursor);

/// Reads "96 bytes stack frame, 40 bytes spill stores, 44 bytes spill loads". Empty if the cursor is elsewhere.
std::optional<Resources> take_frame_line(LogCursor& cursor);

/// Adds `usage` to what the kernel's frame line has put into `resources`.
void apply_usage(const UsageLine& usage, const std::optional<CodeTarget>& target, Resources& resources);

}  // namespace launchcheck
