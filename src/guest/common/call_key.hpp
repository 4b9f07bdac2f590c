#pragma once

#include <cstdint>
#include <optional>

#include "guest/abi/launch.hpp"
#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// The key under which a process remembers a call that launchcheck has been told of, so that a repeat is only counted.
/// It has no padding, and is compared and hashed as bytes.
struct CallKey : abi::KernelLaunch {
  using Kind = protocol::Call::Kind;

  const void* context = nullptr;
  std::uint64_t site = 0;   ///< for a failure, a hash of the stack; else 1 if a rescue was asked for
  std::uint32_t epoch = 0;  ///< changes with a kernel's attributes, or with what its handle means
  std::int32_t error = 0;
  std::uint32_t opt_in = 0;  ///< the bytes of shared memory that a kOptIn asks for
  Kind kind = Kind::kLaunch;
  bool through_driver = false;  ///< in a dry run, where each API is answered with its own codes
  std::uint16_t unused = 0;

  CallKey() = default;
  CallKey(const abi::KernelLaunch& launch) : KernelLaunch(launch), kind(is_node ? Kind::kGraphNode : Kind::kLaunch) {}
  /// For a call that launches nothing. `subject` is its kernel, module or library.
  CallKey(Kind what, const void* subject) : KernelLaunch{subject}, kind(what) {}
};

/// Empty unless the attribute being set is the opt-in to more shared memory.
inline std::optional<CallKey> opt_in_key(const void* function, int attribute, int value) {
  if (attribute != abi::kMaxDynamicSmem || value < 0) return std::nullopt;
  CallKey key(CallKey::Kind::kOptIn, function);
  key.opt_in = static_cast<unsigned>(value);
  return key;
}

}  // namespace launchcheck::guest
