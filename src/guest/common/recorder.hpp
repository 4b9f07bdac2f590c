#pragma once

// The calls that this process has made, so that launchcheck hears of each distinct one once.

#include "guest/common/call_table.hpp"
#include "guest/common/channel.hpp"
#include "guest/common/stack.hpp"

namespace launchcheck::guest {

/// Counts a call that was seen before, with no lock and no system call.
Remembered count_again(const CallKey& key);

/// Counts a new call under its id. These two need guest_lock().
Remembered count_first(const CallKey& key, std::uint32_t id, int error);
std::size_t remembered_count();

/// Adds what this process's environment says of compiling PTX.
Launch with_jit_settings(Launch launch);
/// Adds what the call itself says to the attributes that are set on its kernel.
Launch launch_of(const abi::KernelLaunch& key, Launch attributes = {});

protocol::Call call_of(const CallKey& key, const Stack& stack, const Launch& attributes = {});

/// Follows a failure: remembers it as the calling thread's last error, and aborts if the user asked for that.
void after_failure(const CallKey& key, protocol::Counter* counter);

/// The program has called cudaGetLastError or cudaPeekAtLastError.
void error_was_fetched();

}  // namespace launchcheck::guest
