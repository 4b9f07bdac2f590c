#pragma once

#include "guest/dry/stand_in.hpp"

namespace launchcheck::dry {

inline constexpr int kNoSuchDevice = 101;  ///< cudaErrorInvalidDevice

/// The played GPU is device 0, and there is no other.
inline int check_device_number(int device) { return device == 0 ? kSuccess : kNoSuchDevice; }

/// Gives a call's answer through the caller's pointer.
template <typename Value>
int answer_through(Value* place, std::type_identity_t<Value> value) {
  if (place == nullptr) return kInvalidValue;
  *place = value;
  return kSuccess;
}

std::vector<StandIn> device_property_calls();
std::vector<StandIn> device_setting_calls();

}  // namespace launchcheck::dry
