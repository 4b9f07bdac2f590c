#pragma once

#include <cstdint>
#include <span>

#include "guest/device/status.hpp"
#include "protocol/emulated_gpu.hpp"

namespace launchcheck::dry {

/// What the three kinds of tensor map share. The numbers are those of cuda.h's CUtensorMap enums.
struct TensorLayout {
  static constexpr unsigned kHighestRank = 5;

  unsigned type = 0;
  const void* address = nullptr;
  std::span<const std::uint64_t> sizes;
  std::span<const std::uint64_t> strides;  ///< in bytes, of all dimensions but the first
  std::span<const unsigned> steps;
  unsigned interleave = 0, swizzle = 0, promotion = 0, fill = 0;
};

/// The rules are those that cuda.h states for cuTensorMapEncodeTiled, as far as an H100 enforces them.
Status check_tiled_map(const protocol::EmulatedGpu& gpu, const TensorLayout& layout, std::span<const unsigned> box);
Status check_im2col_map(const protocol::EmulatedGpu& gpu, const TensorLayout& layout, unsigned channels,
                        unsigned pixels);

}  // namespace launchcheck::dry
