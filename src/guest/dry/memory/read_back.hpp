#pragma once

// Tells launchcheck when the host reads from the device. From then on the program's new files are kept back, and if the
// value was not computed, a failure of the program may be our doing.

namespace launchcheck::dry {

/// The host has copied from the device, whether or not the bytes were known.
void device_was_read();
/// The host has been given a made-up value: zeros for a result, or a time. report_read_back() tells of the place.
void result_was_read();
/// Work has written managed or pinned memory, which the host reads with no call once it has waited for the device.
void result_awaits_host();
void host_has_waited();
/// Needs the stack, and so lets other threads make calls meanwhile: it belongs at the end of a call.
void report_read_back();

}  // namespace launchcheck::dry
