#include "guest/device/arrays.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

namespace launchcheck::dry {
namespace {

using std::size_t;

bool is_array_extent(Size3 extent, unsigned flags) {
  constexpr size_t kCubeFaces = 6;
  const bool layered = (flags & Array::kLayered) != 0;
  if (extent.x == 0) return false;
  if ((flags & Array::kCubemap) != 0)
    return extent.x == extent.y && (layered ? extent.z != 0 && extent.z % kCubeFaces == 0 : extent.z == kCubeFaces);
  return layered ? extent.z != 0 : extent.y != 0 || extent.z == 0;
}

size_t halved(size_t length, unsigned times) { return length == 0 ? 0 : std::max<size_t>(length >> times, 1); }

/// Only a float can be filtered, and only an integer of up to 16 bits can be read as one.
Status check_sampler(const Texture& texture, const ChannelFormat& format) {
  Sampler sampler{};
  std::memcpy(&sampler, texture.sampler.data(), sizeof sampler);
  if (format.kind > ChannelFormat::kFloat || texture.view.format != 0) return kOk;
  const bool normalises = sampler.read_mode == Sampler::kNormalisedRead;
  const bool gives_floats = format.kind == ChannelFormat::kFloat || (normalises && format.x <= 16);
  if (sampler.filter == Sampler::kLinearFilter && !gives_floats)
    return {kBadFilter, "a linear filter needs floats, or small integers that are read as normalised floats"};
  if (normalises && format.x > 16) return {kBadNormalisation, "32-bit elements cannot be read as normalised floats"};
  return kOk;
}

bool reads_device(int kind) { return kind == kDeviceToHost || kind == kDeviceToDevice; }
bool writes_device(int kind) { return kind == kHostToDevice || kind == kDeviceToDevice; }

}  // namespace

size_t element_bytes_of(const ChannelFormat& format) {
  const auto [x, y, z, w, kind] = format;
  if (kind < 0 || kind == ChannelFormat::kNone || (x != 8 && x != 16 && x != 32)) return 0;
  // One, two or four channels of one width.
  if ((x == 8 && kind == ChannelFormat::kFloat) || z != w || (y != 0 && y != x) || (z != 0 && z != y)) return 0;
  return static_cast<size_t>(x + y + z + w) / CHAR_BIT;
}

Size3 Array::shape() const {
  return {capped_product(extent.x, element_bytes()), std::max<size_t>(extent.y, 1), std::max<size_t>(extent.z, 1)};
}

bool Arrays::fits(Size3 extent, std::array<int, 3> attributes) const {
  const auto within = [&](size_t side, int attribute) {
    return attribute == 0 || std::cmp_less_equal(side, contexts_.attribute(attribute).value_or(INT64_MAX));
  };
  return within(extent.x, attributes[0]) && within(extent.y, attributes[1]) && within(extent.z, attributes[2]);
}

/// The numbers are the cudaDeviceAttr of the largest texture and surface of each kind.
bool Arrays::is_within_limits(Size3 extent, unsigned flags) const {
  const auto as = [&](std::array<int, 3> texture, std::array<int, 3> surface) {
    return fits(extent, (flags & Array::kSurface) != 0 ? surface : texture);
  };
  const bool layered = (flags & Array::kLayered) != 0;
  if ((flags & Array::kCubemap) != 0) return layered ? as({53, 0, 54}, {67, 0, 68}) : as({52}, {66});
  if (layered) return extent.y == 0 ? as({42, 0, 43}, {61, 0, 62}) : as({27, 28, 29}, {63, 64, 65});
  if (extent.z != 0) return as({24, 25, 26}, {58, 59, 60}) || as({47, 48, 49}, {58, 59, 60});
  if ((flags & Array::kGather) != 0) return fits(extent, {45, 46});
  return extent.y != 0 ? as({22, 23}, {56, 57}) : as({21}, {55});
}

Status Arrays::create(void** handle, const ChannelFormat& format, Size3 extent, unsigned flags) {
  if (handle == nullptr || flags > Array::kAll) return kBadValue;
  if ((flags & Array::kSparseOrDeferred) != 0) return not_emulated("a sparse array, or one with deferred mapping");
  if (format.kind == ChannelFormat::kNv12 || format.kind >= ChannelFormat::kFirstCompressed)
    return not_emulated("an array in a planar, packed or compressed format");
  if (element_bytes_of(format) == 0) return kBadChannelFormat;
  if (!is_array_extent(extent, flags)) return kBadValue;
  if (!is_within_limits(extent, flags))
    return {kBadValue, "the array is larger than the GPU's largest texture or surface of its kind"};
  Array array{format, extent, flags};
  const Size3 shape = array.shape();
  const size_t bytes = capped_product(shape.x, capped_product(shape.y, shape.z));
  if (const Status error = memory_.allocate(handle, bytes, Origin::kArray)) return error;
  array.bytes = static_cast<char*>(*handle);
  arrays_[*handle] = array;
  return kOk;
}

void Arrays::drop(void* handle) {
  if (const Allocation* allocation = memory_.at(handle)) memory_.release(*allocation);
  arrays_.erase(handle);
}

Status Arrays::destroy(void* handle) {
  const Array* array = find(handle);
  if (array == nullptr) return kBadHandle;
  if (!array->is_level) drop(handle);
  return kOk;
}

const Array* Arrays::find(const void* handle) const {
  const auto found = arrays_.find(handle);
  return found != arrays_.end() ? &found->second : nullptr;
}

Status Arrays::create_mipmap(void** handle, const ChannelFormat& format, Size3 extent, unsigned count, unsigned flags) {
  const bool has_layers = (flags & (Array::kLayered | Array::kCubemap)) != 0;
  const size_t longest = std::max({extent.x, extent.y, has_layers ? 0 : extent.z, size_t{1}});
  count = std::clamp(count, 1U, static_cast<unsigned>(std::bit_width(longest)));
  if (handle == nullptr) return kBadValue;
  if (count > 1 && extent.z == 0 && !fits(extent, extent.y != 0 ? std::array{73, 74, 0} : std::array{77, 0, 0}))
    return {kBadValue, "the array is larger than the GPU's largest mipmapped texture"};
  std::vector<void*> levels;
  for (unsigned i = 0; i < count; ++i) {
    const Size3 smaller{halved(extent.x, i), halved(extent.y, i), has_layers ? extent.z : halved(extent.z, i)};
    void* level = nullptr;
    if (const Status error = create(&level, format, smaller, flags)) {
      for (void* made : levels) drop(made);
      return error;
    }
    arrays_[level].is_level = true;
    levels.push_back(level);
  }
  *handle = levels.data();
  mipmaps_[*handle] = std::move(levels);
  return kOk;
}

Status Arrays::destroy_mipmap(void* handle) {
  if (levels_of(handle) == nullptr) return kBadHandle;
  for (void* level : *levels_of(handle)) drop(level);
  mipmaps_.erase(handle);
  return kOk;
}

const std::vector<void*>* Arrays::levels_of(const void* handle) const {
  const auto found = mipmaps_.find(handle);
  return found != mipmaps_.end() ? &found->second : nullptr;
}

Status Arrays::check_resource(const TextureResource& resource, ChannelFormat& format) {
  constexpr size_t kPitchUnit = 32;
  constexpr size_t kLongestLinear = size_t{1} << 30;  // in elements, as measured on an H100
  if (resource.type == TextureResource::kArray || resource.type == TextureResource::kMipmap) {
    const auto* levels = resource.type == TextureResource::kMipmap ? levels_of(resource.handle) : nullptr;
    const Array* array = find(levels != nullptr ? levels->front() : resource.handle);
    if (array != nullptr) format = array->format;
    return array != nullptr ? kOk : kBadHandle;
  }
  const size_t element = element_bytes_of(format = resource.format);
  if (element == 0) return kBadChannelFormat;
  if (resource.type > TextureResource::kPitched || !memory_.device_can_reach(resource.handle, 1)) return kBadValue;
  if (reinterpret_cast<std::uintptr_t>(resource.handle) % Arena::kAlignment != 0)
    return {kBadValue, "a texture's memory must start at a multiple of 512 bytes"};
  const bool is_linear = resource.type == TextureResource::kLinear;
  if (is_linear ? resource.width / element > kLongestLinear
                : !fits({resource.width, resource.height, resource.pitch}, {70, 71, 72}))
    return {kBadValue, "the texture is larger than the GPU's largest one over linear memory"};
  if (!is_linear && (resource.pitch % kPitchUnit != 0 || capped_product(resource.width, element) > resource.pitch))
    return {kBadValue, "a texture's pitch must hold a row, and be a multiple of 32 bytes"};
  return kOk;
}

Status Arrays::create_texture(std::uint64_t* handle, const Texture& texture) {
  ChannelFormat format{};
  if (const Status error = handle == nullptr ? kBadValue : check_resource(texture.resource, format)) return error;
  if (const Status error = check_sampler(texture, format)) return error;
  textures[*handle = ++last_texture_] = texture;
  return kOk;
}

Status Arrays::locate(const CopyEnd& end, Size3 shape, bool on_device, Rows& rows) {
  const auto [x, y, z] = end.position;
  const Size3 far{capped_sum(x, shape.x), capped_sum(y, shape.y), capped_sum(z, shape.z)};
  if (end.array != nullptr) {
    const Array* array = find(end.array);
    if (array == nullptr) return kBadHandle;
    const Size3 whole = array->shape();
    if (far.x > whole.x || far.y > whole.y || far.z > whole.z) return kBadValue;
    rows = {array->bytes, whole.x, whole.x * whole.y};
  } else {
    if ((shape.y > 1 || shape.z > 1) && shape.x > end.memory.pitch) return kBadPitch;
    if (shape.z > 1 && shape.y > end.memory.height) return kBadValue;
    rows = {static_cast<char*>(end.memory.pointer), end.memory.pitch,
            capped_product(end.memory.pitch, end.memory.height)};
    if (!(on_device ? memory_.device_can_reach(rows.start, rows.span(far))
                    : memory_.copy_can_reach(rows.start, rows.span(far))))
      return kBadValue;
  }
  rows.start = rows.row(y, z) + x;
  return kOk;
}

Status Arrays::prepare_copy(const Copy3D& copy, Work& work) {
  if (copy.kind < kHostToHost || copy.kind > kInferredCopy) return kBadCopyKind;
  work = [] {};
  if (is_empty(copy.extent)) return kOk;
  const bool array_on_host = (copy.from.array != nullptr && !reads_device(copy.kind)) ||
                             (copy.to.array != nullptr && !writes_device(copy.kind));
  if (array_on_host && copy.kind != kInferredCopy) return kBadCopyKind;
  Rows from;
  Rows to;
  if (const Status error = locate(copy.from, copy.extent, reads_device(copy.kind), from)) return error;
  if (const Status error = locate(copy.to, copy.extent, writes_device(copy.kind), to)) return error;
  work = [this, from, to, shape = copy.extent] {
    for (size_t z = 0; z < shape.z; ++z) {
      for (size_t y = 0; y < shape.y; ++y) memory_.contents.copy(to.row(y, z), from.row(y, z), shape.x);
    }
  };
  return kOk;
}

Status Arrays::prepare_copy(void* to, const void* from, size_t bytes, int kind, Work& work) {
  return prepare_copy({{.memory = {const_cast<void*>(from)}}, {.memory = {to}}, {bytes, 1, 1}, kind}, work);
}

Status Arrays::prepare_element_copy(Copy3D copy, Work& work) {
  size_t element = 0;
  for (CopyEnd* end : {&copy.from, &copy.to}) {
    if ((end->array == nullptr) == (end->memory.pointer == nullptr)) return kBadValue;
    if (end->array == nullptr) continue;
    const Array* array = find(end->array);
    if (array == nullptr) return kBadHandle;
    if (element != 0 && element != array->element_bytes()) return kBadValue;
    element = array->element_bytes();
    end->position.x = capped_product(end->position.x, element);
  }
  if (element != 0) copy.extent.x = capped_product(copy.extent.x, element);
  return prepare_copy(copy, work);
}

void Arrays::reset() {
  arrays_.clear();
  mipmaps_.clear();
  textures.clear();
}

}  // namespace launchcheck::dry
