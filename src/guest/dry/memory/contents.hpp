#pragma once

// What device memory holds. No kernel runs, so only what the host put there is known: its data, up to a budget, and its
// fills. Everything else stands for a result, and reads as zeros.

#include <cstddef>

namespace launchcheck::dry {

/// Either end may be device or host memory.
void move_bytes(char* to, const char* from, std::size_t bytes);
/// `value` has 1, 2 or 4 bytes.
void fill_bytes(char* to, std::size_t bytes, unsigned value, unsigned value_bytes = 1);

/// Forgets what the buffer around `pointer` held. Harmless for a value that is no device address.
void may_have_written(const void* pointer);
/// A kernel or a library has worked, and may have written through any address that is stored on the device.
void note_device_work();
/// The host can read some memory that kernels can write. Pinned memory counts as written when it is an argument.
/// Managed and registered memory often hold pointers to more of themselves, so they count as written by any work.
void note_host_visible(bool is_pinned);
/// True while there is anything that those two could forget, or pinned memory.
bool device_holds_data();
/// Any later work may write this buffer, although it is no argument.
void expose(const char* pointer);

/// A pool of the program's own has cut this buffer from a larger allocation.
void begin_buffer(char* start, std::size_t bytes);
/// The range is freed, to CUDA or to such a pool.
void end_buffers(const char* start, std::size_t bytes);

}  // namespace launchcheck::dry
