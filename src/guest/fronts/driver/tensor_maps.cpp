#include "guest/device/tensor_maps.hpp"

#include <array>

#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

/// CUtensorMap. The address is all that it holds here, so that a kernel that takes it is seen to reach the buffer.
using TensorMap = std::array<const void*, 16>;

Status replace_address(TensorMap* map, const void* address) {
  return address == nullptr || reinterpret_cast<std::uintptr_t>(address) % 16 != 0 ? kBadValue
                                                                                   : hand_back(map, {address});
}

/// Empty if an array is missing, or the rank is impossible.
std::optional<TensorLayout> layout_of(TensorLayout layout, unsigned rank, const std::uint64_t* sizes,
                                      const std::uint64_t* strides, const unsigned* steps) {
  if (rank == 0 || rank > TensorLayout::kHighestRank || sizes == nullptr || steps == nullptr ||
      (rank > 1 && strides == nullptr))
    return std::nullopt;
  layout.sizes = {sizes, rank};
  layout.strides = {strides, rank - 1};
  layout.steps = {steps, rank};
  return layout;
}

Status encode_tiled(TensorMap* map, unsigned type, unsigned rank, const void* address, const std::uint64_t* sizes,
                    const std::uint64_t* strides, const unsigned* box, const unsigned* steps, unsigned interleave,
                    unsigned swizzle, unsigned promotion, unsigned fill) {
  const auto layout =
      layout_of({type, address, {}, {}, {}, interleave, swizzle, promotion, fill}, rank, sizes, strides, steps);
  const Status error = layout && box != nullptr ? check_tiled_map(emulated(), *layout, {box, rank}) : kBadValue;
  return error ? error : hand_back(map, {address});
}

Status encode_im2col(TensorMap* map, unsigned type, unsigned rank, const void* address, const std::uint64_t* sizes,
                     const std::uint64_t* strides, const int* /*lower*/, const int* /*upper*/, unsigned channels,
                     unsigned pixels, const unsigned* steps, unsigned interleave, unsigned swizzle, unsigned promotion,
                     unsigned fill) {
  const auto layout =
      layout_of({type, address, {}, {}, {}, interleave, swizzle, promotion, fill}, rank, sizes, strides, steps);
  const Status error = layout ? check_im2col_map(emulated(), *layout, channels, pixels) : kBadValue;
  return error ? error : hand_back(map, {address});
}

Status encode_wide_im2col(TensorMap* map, unsigned type, unsigned rank, const void* address, const std::uint64_t* sizes,
                          const std::uint64_t* strides, int /*lower*/, int /*upper*/, unsigned channels,
                          unsigned pixels, const unsigned* steps, unsigned interleave, unsigned /*mode*/,
                          unsigned swizzle, unsigned promotion, unsigned fill) {
  return encode_im2col(map, type, rank, address, sizes, strides, nullptr, nullptr, channels, pixels, steps, interleave,
                       swizzle, promotion, fill);
}

}  // namespace

void add_tensor_map_calls(Table& table) {
  table.driver<"cuTensorMapEncodeTiled", encode_tiled, kInContext>();
  table.driver<"cuTensorMapEncodeIm2col", encode_im2col, kInContext>();
  table.driver<"cuTensorMapEncodeIm2colWide", encode_wide_im2col, kInContext>();
  table.driver<"cuTensorMapReplaceAddress", replace_address, kInContext>();
}

}  // namespace launchcheck::dry
