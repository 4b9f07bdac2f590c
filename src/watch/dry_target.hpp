#pragma once

// The GPU that a dry run plays, as launchcheck hands it to the guest.

#include <string>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/scenario.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {

/// `target.gpu` has one size, which is known in full.
inline std::string encode_target(const Scenario& target) {
  const GpuSize& size = target.gpu->sizes.front();
  return formatted("{}\n{}\n{}\n{}\n{}", target.gpu->arch.capability.sm, size.sm_count.value(),
                   size.memory_bytes.value(), target.driver ? target.driver->text() : "", target.gpu->name);
}

inline Scenario decode_target(std::string_view text) {
  const auto parts = split(text, '\n');
  const Capability capability{static_cast<int>(to_count(parts.at(0)).value())};
  return {.gpu = reported_gpu(std::string(parts.at(4)), capability, {to_count(parts.at(1)), to_count(parts.at(2))}),
          .driver = Version::parse(parts.at(3))};
}

}  // namespace launchcheck
