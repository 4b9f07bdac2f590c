#pragma once

// The way that every launch through the driver takes: aided if it needs that, made, and counted.

#include "guest/live/observer.hpp"
#include "guest/live/rescue/launch.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {

using Shortcut = std::atomic<const AttemptTable::Entry*>;

/// For a launch that is new, has failed, or needs aid. `first_result` is set if it has been tried already.
template <typename Call>
__attribute__((noinline)) int launched_at_length(const Attempt& stamped, void* stream, Call launch,
                                                 std::optional<int> first_result) {
  void* const own = const_cast<void*>(stamped.function);
  const auto launch_with = [&](const Aid& aid) {
    const bool twin_ran = aid.twin != nullptr && launch(const_cast<void*>(aid.twin)) == kSuccess;
    const int result = twin_ran ? kSuccess : launch(own);
    // An attribute that was raised for another launch must not change this one's error.
    return is_over_limit(result) && aid.unaided_error != kSuccess ? aid.unaided_error : result;
  };
  const std::uint32_t version = aids_version;
  Aid aid = first_result ? Aid{} : aid_for(stamped, stream, false);
  int result = first_result ? *first_result : launch_with(aid);
  if (!aid.plea && is_over_limit(result) && own != nullptr && (aid = aid_for(stamped, stream, true)).plea)
    result = launch_with(aid);
  driver_answered(stamped, result, stream, aid.plea);
  if (auto* known = result == kSuccess && !aid.plea ? find_attempt(stamped) : nullptr)
    __atomic_store_n(&known->unaided_at, version, __ATOMIC_RELAXED);
  return result;
}

inline bool needs_no_aid(const AttemptTable::Entry* known) {
  return known != nullptr && __atomic_load_n(&known->unaided_at, __ATOMIC_RELAXED) == aids_version;
}

/// `launch` makes the call with the function that it is given. `shortcut` is told of a launch that repeats.
template <typename Call>
int launched(Attempt&& attempt, void** extra, void* stream, Call launch, Shortcut* shortcut = nullptr) {
  attempt.argument_bytes = argument_buffer(extra).bytes;
  stamp(attempt);
  const auto* known = find_attempt(attempt);
  if (!needs_no_aid(known)) return launched_at_length(attempt, stream, launch, std::nullopt);
  if (shortcut != nullptr) shortcut->store(known, std::memory_order_release);
  const int result = launch(const_cast<void*>(attempt.function));
  if (result != kSuccess) return launched_at_length(attempt, stream, launch, result);
  count_success(*known);
  return result;
}

}  // namespace launchcheck::guest
