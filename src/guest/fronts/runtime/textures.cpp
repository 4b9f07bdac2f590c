// Arrays, texture objects, and the texture references that CUDA 11 still has.

#include <cstring>

#include "guest/fronts/runtime/runtime.hpp"

namespace launchcheck::dry {
namespace {

using std::size_t;

Status allocate_3d_array(void** handle, const ChannelFormat* format, Size3 extent, unsigned flags) {
  return format != nullptr ? arrays().create(handle, *format, extent, flags) : kBadValue;
}

Status allocate_array(void** handle, const ChannelFormat* format, size_t width, size_t height, unsigned flags) {
  return allocate_3d_array(handle, format, {width, height, 0}, flags);
}

Status free_array(void* handle) { return handle != nullptr ? destroy_array(handle) : kOk; }

Status allocate_mipmap(void** handle, const ChannelFormat* format, Size3 extent, unsigned count, unsigned flags) {
  return format != nullptr ? arrays().create_mipmap(handle, *format, extent, count, flags) : kBadValue;
}

Status free_mipmap(void* handle) { return handle != nullptr ? arrays().destroy_mipmap(handle) : kOk; }

Status mipmap_level(void** array, const void* handle, unsigned level) {
  const std::vector<void*>* levels = arrays().levels_of(handle);
  if (levels == nullptr) return kBadHandle;
  return level < levels->size() ? hand_back(array, (*levels)[level]) : kBadValue;
}

Status array_info(ChannelFormat* format, Size3* extent, unsigned* flags, const void* handle) {
  const Array* array = arrays().find(handle);
  if (array == nullptr) return kBadHandle;
  if (format != nullptr) *format = array->format;
  if (extent != nullptr) *extent = array->extent;
  if (flags != nullptr) *flags = array->flags;
  return kOk;
}

Status array_format(ChannelFormat* format, const void* handle) {
  return format == nullptr ? kBadValue : array_info(format, nullptr, nullptr, handle);
}

ChannelFormat make_channel_format(int x, int y, int z, int w, int kind) { return {x, y, z, w, kind}; }

template <size_t SamplerBytes>
Status create_texture(std::uint64_t* handle, const TextureResource* resource, const void* sampler,
                      const ResourceView* view) {
  if (resource == nullptr || sampler == nullptr) return resource == nullptr ? kBadValue : kBadHandle;
  Texture texture{*resource, {}, view != nullptr ? *view : ResourceView{}};
  std::memcpy(texture.sampler.data(), sampler, SamplerBytes);
  return arrays().create_texture(handle, texture);
}

const Texture* find_texture(std::uint64_t handle) {
  const auto found = arrays().textures.find(handle);
  return found != arrays().textures.end() ? &found->second : nullptr;
}

Status texture_resource(TextureResource* resource, std::uint64_t handle) {
  const Texture* object = find_texture(handle);
  return object == nullptr ? kBadValue : hand_back(resource, object->resource);
}

template <size_t SamplerBytes>
Status texture_sampler(void* sampler, std::uint64_t handle) {
  const Texture* object = find_texture(handle);
  if (object == nullptr || sampler == nullptr) return object == nullptr ? kBadValue : kBadHandle;
  std::memcpy(sampler, object->sampler.data(), SamplerBytes);
  return kOk;
}

Status texture_view(ResourceView* view, std::uint64_t handle) {
  const Texture* object = find_texture(handle);
  if (object != nullptr) hand_back_if_asked(view, object->view);
  return object != nullptr ? kOk : kBadValue;
}

/// The offset of each registered reference in its memory, while it is bound.
using References = std::map<const void*, std::optional<size_t>>;

/// The arguments after these describe the reference to kernels.
void register_reference(void** /*module*/, const void* reference) {
  lasting_state<References>().try_emplace(reference);
}

template <Fault Missing>
Status find_reference(const void** reference, const void* symbol) {
  return lasting_state<References>().contains(symbol) ? hand_back(reference, symbol) : Missing;
}

Status bind_reference(const void* reference, std::optional<size_t> offset, Fault missing = kBadTexture) {
  if (!lasting_state<References>().contains(reference)) return missing;
  lasting_state<References>()[reference] = offset;
  return kOk;
}

/// Serves the 1D and 2D forms, whose sizes come after these arguments.
Status bind_to_memory(size_t* offset, const void* reference, const void* start, const ChannelFormat* format) {
  const size_t misalignment = reinterpret_cast<std::uintptr_t>(start) % Arena::kAlignment;
  if (format == nullptr || element_bytes_of(*format) == 0) return kBadChannelFormat;
  if (!memory().device_can_reach(start, 1) || (offset == nullptr && misalignment != 0)) return kBadValue;
  hand_back_if_asked(offset, misalignment);
  return bind_reference(reference, misalignment);
}

template <Fault Missing>
Status bind_to_array(const void* reference, const void* array) {
  return arrays().find(array) != nullptr || arrays().levels_of(array) != nullptr ? bind_reference(reference, 0, Missing)
                                                                                 : kBadHandle;
}

Status unbind_reference(const void* reference) { return bind_reference(reference, std::nullopt); }

Status bound_offset(size_t* offset, const void* reference) {
  const auto found = lasting_state<References>().find(reference);
  const auto bound = found != lasting_state<References>().end() ? found->second : std::nullopt;
  return bound ? hand_back(offset, *bound) : kBadTextureBinding;
}

}  // namespace

void add_runtime_texture_calls(Table& table) {
  table.runtime<"cudaMallocArray", allocate_array, kUnsafe>();
  table.runtime<"cudaMalloc3DArray", allocate_3d_array, kUnsafe>();
  table.runtime<"cudaFreeArray", free_array, kUnsafe>();
  table.runtime<"cudaMallocMipmappedArray", allocate_mipmap, kUnsafe>();
  table.runtime<"cudaFreeMipmappedArray", free_mipmap, kUnsafe>();
  table.runtime<"cudaGetMipmappedArrayLevel", mipmap_level>();
  table.runtime<"cudaArrayGetInfo", array_info>();
  table.runtime<"cudaGetChannelDesc", array_format>();
  table.bare<"cudaCreateChannelDesc", make_channel_format>();
  table.runtime<"cudaCreateTextureObject", create_texture<kOldSamplerBytes>, kUnsafe | before(kCuda12)>();
  table.runtime<"cudaCreateTextureObject", create_texture<kSamplerBytes>, kUnsafe | since(kCuda12)>();
  table.runtime<"cudaCreateTextureObject_v2", create_texture<kSamplerBytes>, kUnsafe>();
  table.runtime<"cudaGetTextureObjectTextureDesc", texture_sampler<kOldSamplerBytes>, before(kCuda12)>();
  table.runtime<"cudaGetTextureObjectTextureDesc", texture_sampler<kSamplerBytes>, since(kCuda12)>();
  table.runtime<"cudaGetTextureObjectTextureDesc_v2", texture_sampler<kSamplerBytes>>();
  table.runtime<"cudaGetTextureObjectResourceDesc", texture_resource>();
  table.runtime<"cudaGetTextureObjectResourceViewDesc", texture_view>();
  table.runtime<"cudaGetSurfaceObjectResourceDesc", kRefusingZero<0, kBadGpuNumber, texture_resource>>();
  table.bare<"__cudaRegisterTexture", register_reference>();
  table.bare<"__cudaRegisterSurface", register_reference>();
  table.runtime<"cudaGetTextureReference", find_reference<kBadTexture>>();
  table.runtime<"cudaGetSurfaceReference", find_reference<kBadSurface>>();
  table.runtime<"cudaBindTexture", bind_to_memory>();
  table.runtime<"cudaBindTexture2D", bind_to_memory>();
  table.runtime<"cudaBindTextureToArray", bind_to_array<kBadTexture>>();
  table.runtime<"cudaBindTextureToMipmappedArray", bind_to_array<kBadTexture>>();
  table.runtime<"cudaBindSurfaceToArray", bind_to_array<kBadSurface>>();
  table.runtime<"cudaUnbindTexture", unbind_reference>();
  table.runtime<"cudaGetTextureAlignmentOffset", bound_offset>();
}

}  // namespace launchcheck::dry
