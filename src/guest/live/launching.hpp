#pragma once

// The way that every launch through the driver takes: rescued if it needs that, made, and counted.

#include "guest/live/observer.hpp"
#include "guest/live/rescue/launch.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {

using Shortcut = std::atomic<const CallTable::Entry*>;

/// For a launch that is new, has failed, or needs rescue. `first_result` is set if it has been tried already.
template <typename Call>
__attribute__((noinline)) int launched_at_length(const CallKey& stamped, void* stream, Call launch,
                                                 std::optional<int> first_result) {
  void* const own = const_cast<void*>(stamped.function);
  const auto launch_with = [&](const Rescue& rescue) {
    const bool copy_ran = rescue.copy != nullptr && launch(const_cast<void*>(rescue.copy)) == kSuccess;
    const int result = copy_ran ? kSuccess : launch(own);
    // An attribute that was raised for another launch must not change this one's error.
    return is_over_limit(result) && rescue.unaided_error != kSuccess ? rescue.unaided_error : result;
  };
  const std::uint32_t version = rescues_version;
  Rescue rescue = first_result ? Rescue{} : rescue_for(stamped, stream, false);
  int result = first_result ? *first_result : launch_with(rescue);
  if (!rescue.steps && is_over_limit(result) && own != nullptr && (rescue = rescue_for(stamped, stream, true)).steps)
    result = launch_with(rescue);
  driver_answered(stamped, result, stream, rescue.steps);
  if (auto* known = result == kSuccess && !rescue.steps ? find_call(stamped) : nullptr)
    __atomic_store_n(&known->unrescued_at, version, __ATOMIC_RELAXED);
  return result;
}

inline bool needs_no_rescue(const CallTable::Entry* known) {
  return known != nullptr && __atomic_load_n(&known->unrescued_at, __ATOMIC_RELAXED) == rescues_version;
}

/// `launch` makes the call with the function that it is given. `shortcut` is told of a launch that repeats.
template <typename Call>
int launched(CallKey&& key, void** extra, void* stream, Call launch, Shortcut* shortcut = nullptr) {
  key.argument_bytes = abi::argument_buffer(extra).bytes;
  stamp(key);
  const auto* known = find_call(key);
  if (!needs_no_rescue(known)) return launched_at_length(key, stream, launch, std::nullopt);
  if (shortcut != nullptr) shortcut->store(known, std::memory_order_release);
  const int result = launch(const_cast<void*>(key.function));
  if (result != kSuccess) return launched_at_length(key, stream, launch, result);
  count_success(*known);
  return result;
}

}  // namespace launchcheck::guest
