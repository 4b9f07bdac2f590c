#pragma once

// What the hooks saw, turned into records. A launch through the runtime passes two hooks, and gives one record.

#include "guest/common/call_table.hpp"

namespace launchcheck::guest {

/// A `<<<>>>` launch is about to be made on this thread.
void expect_chevron_launch();

/// This thread's runtime call is reported from inside the runtime, whose frame is then on the stack.
void mark_seen_from_within();
/// The runtime call that this thread is in is a `<<<>>>` launch.
void mark_chevron_launch();

/// These two enclose a runtime call. `function` is a kernel's host function or its runtime handle. The second is true
/// if the driver's hook has not recorded the call, so that runtime_answered() must.
void enter_runtime(const void* function);
bool leave_runtime(int result);
__attribute__((cold, noinline)) void runtime_answered(const CallKey& key, int result);

/// These two enclose a stub's look-up of its kernel, whose failure is left for the launch that follows to report.
void enter_lookup();
void leave_lookup(const void* host_function);

/// Adds what gives the key's handle its meaning.
void stamp(CallKey& key);
bool has_current_stamp(const CallKey& key);
/// The short way for a launch that has succeeded before, and has again.
void count_success(const CallTable::Entry& known);
/// A driver call has returned. `key.function` is a CUfunction or a CUkernel.
void driver_answered(const CallKey& key, int result, void* stream,
                     std::optional<std::uint32_t> rescue_steps = std::nullopt);
/// What the driver tells of a launch that has yet to be made.
protocol::Observation preview(const CallKey& key, void* stream);
/// A graph was not instantiated, or not launched.
void graph_failed(int result);
/// The driver would not load `image`, or the file at `path`.
void load_failed(int result, const void* image, const char* path);
/// The driver has no code for the kernel `name` of a module or library.
void lookup_failed(int result, const void* module, const char* name);

/// True for the errors of a launch that exceeds its kernel's limits.
bool is_over_limit(int error);

/// Function handles may be reused from now on.
void code_unloaded();

}  // namespace launchcheck::guest
