#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace launchcheck {

/// The position of the first byte from `at` on that `wanted` accepts, or the size of `text` if there is none.
/// `wanted` gets one signed byte or a vector of 16, so it joins its comparisons with | and not with ||.
template <typename Test>
std::size_t scan_bytes(std::string_view text, std::size_t at, const Test& wanted) {
  static_assert(std::endian::native == std::endian::little);
  using Lanes = signed char __attribute__((vector_size(16)));
  for (; at + sizeof(Lanes) <= text.size(); at += sizeof(Lanes)) {
    Lanes lanes;
    std::memcpy(&lanes, text.data() + at, sizeof lanes);
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(wanted(lanes));
    if ((low | high) == 0) continue;
    return at + static_cast<std::size_t>(low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }
  while (at < text.size() && !wanted(static_cast<signed char>(text[at]))) ++at;
  return at;
}

}  // namespace launchcheck
