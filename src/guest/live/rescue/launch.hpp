#pragma once

// A launch is checked before it is made, since a failed one would already have spoilt a stream capture.

#include <atomic>

#include "guest/common/call_key.hpp"

namespace launchcheck::guest {

/// What was done for one launch.
struct Rescue {
  std::optional<std::uint32_t> steps;  ///< the number of its RescueSteps
  const void* copy = nullptr;          ///< of the kernel, with fewer registers
  int unaided_error = 0;               ///< set only if a raised attribute may have changed the driver's
};

/// Grows whenever the rescues are forgotten.
inline constinit std::atomic<std::uint32_t> rescues_version = 1;

/// Under `--rescue`, makes the launch fit if it would fail and can be rescued. Unless `is_sound`, the driver is asked
/// only about a handle that it was seen to give out.
Rescue rescue_for(const CallKey& key, void* stream, bool is_sound);

/// Handles or attributes have changed.
void forget_rescues();

}  // namespace launchcheck::guest
