#include "guest/device/tensor_maps.hpp"

#include <algorithm>

namespace launchcheck::dry {
namespace {

/// By CUtensorMapDataType, as they lie in shared memory. The last three are packed, and came with compute
/// capability 10.
constexpr unsigned kElementBits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 8, 8};
constexpr unsigned kFirstFloatType = 6;
constexpr unsigned kFirstPackedType = 13;
/// By CUtensorMapSwizzle. The last three also came with compute capability 10.
constexpr unsigned kSwizzleBytes[] = {0, 32, 64, 128, 128, 128, 128};
constexpr unsigned kFirstAtomSwizzle = 4;
constexpr unsigned kInterleave32 = 2;

Status bad_map(const char* reason) { return {kBadValue, reason}; }

/// `inner` is the number of elements along the box's first dimension.
Status check_layout(const protocol::EmulatedGpu& gpu, const TensorLayout& map, std::uint64_t inner) {
  if (gpu.sm < 90) return {kUnsupported, "tensor maps need compute capability 9.0"};
  if (map.type >= std::size(kElementBits) || map.swizzle >= std::size(kSwizzleBytes) ||
      map.interleave > kInterleave32 || map.promotion > 3 || map.fill > 1)
    return kBadValue;
  if (gpu.sm < 100 && (map.type >= kFirstPackedType || map.swizzle >= kFirstAtomSwizzle))
    return bad_map("packed types, and swizzles with a larger atom, need compute capability 10.0");
  if (map.interleave != 0 && map.sizes.size() < 3) return bad_map("an interleaved tensor needs 3 or more dimensions");
  const std::uint64_t unit = map.interleave == kInterleave32 || map.type > kFirstPackedType ? 32 : 16;
  if (reinterpret_cast<std::uintptr_t>(map.address) % unit != 0)
    return bad_map("the tensor's address must be a multiple of 16 bytes, or of 32 if it is interleaved or packed so");
  if (std::ranges::any_of(map.sizes, [](auto size) { return size == 0 || size > std::uint64_t{1} << 32; }))
    return bad_map("each size of the tensor must be from 1 to 2^32");
  if (std::ranges::any_of(map.strides, [&](auto stride) { return stride % unit != 0 || stride >> 40 != 0; }))
    return bad_map(
        "each stride must be below 2^40 and a multiple of 16 bytes, or of 32 if it is interleaved or packed so");
  if (std::ranges::any_of(map.steps, [](unsigned step) { return step == 0 || step > 8; }))
    return bad_map("each element stride must be from 1 to 8");
  if (inner == 0 || inner > 256) return bad_map("each side of the box must be from 1 to 256 elements");
  const std::uint64_t inner_bits = inner * kElementBits[map.type];
  if (inner_bits % 128 != 0) return bad_map("the box's inner side must be a multiple of 16 bytes");
  if (map.interleave == 0 && map.swizzle != 0 && inner_bits / 8 > kSwizzleBytes[map.swizzle])
    return bad_map("the box's inner side has more bytes than its swizzle");
  if (map.fill != 0 && (map.type < kFirstFloatType || map.type >= kFirstPackedType))
    return bad_map("only a floating-point tensor can be filled with NaN");
  return kOk;
}

}  // namespace

Status check_tiled_map(const protocol::EmulatedGpu& gpu, const TensorLayout& layout, std::span<const unsigned> box) {
  if (const Status error = check_layout(gpu, layout, box.front())) return error;
  std::uint64_t bits = kElementBits[layout.type];
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    if (box[axis] == 0 || box[axis] > 256) return bad_map("each side of the box must be from 1 to 256 elements");
    bits *= std::max(box[axis] / layout.steps[axis], 1U);
  }
  return bits / 8 > gpu.smem_per_sm ? bad_map("the box is larger than an SM's shared memory") : kOk;
}

Status check_im2col_map(const protocol::EmulatedGpu& gpu, const TensorLayout& layout, unsigned channels,
                        unsigned pixels) {
  if (const Status error = check_layout(gpu, layout, channels)) return error;
  if (layout.sizes.size() < 3) return bad_map("an im2col tensor needs 3 or more dimensions");
  return pixels > 1024 ? bad_map("a column has at most 1024 pixels") : kOk;
}

}  // namespace launchcheck::dry
