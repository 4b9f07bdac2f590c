// The driver's pointers, virtual memory, arrays and textures.

#include <algorithm>

#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

/// CUpointer_attribute.
enum PointerAttribute : int {
  kPointerContext = 1,
  kPointerType = 2,
  kPointerOnDevice = 3,
  kPointerOnHost = 4,
  kPointerSyncs = 6,
  kPointerBuffer = 7,
  kPointerIsManaged = 8,
  kPointerDevice = 9,
  kPointerAllowsIpc = 10,
  kPointerRangeStart = 11,
  kPointerRangeBytes = 12,
  kPointerIsMapped = 13,
  kPointerPool = 17,
};

Status allocate_aligned_rows(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height,
                             unsigned element) {
  return element == 4 || element == 8 || element == 16 ? allocate_pitched(pointer, pitch, width, height) : kBadValue;
}

template <typename Value>
Status answer_as(void* out, Value value) {
  return hand_back(static_cast<Value*>(out), value);
}

/// `known` is blank for memory that CUDA does not know.
Status describe_pointer(void* out, int attribute, const char* pointer, const Allocation& known) {
  const bool exists = known.start != nullptr;
  // clang-format off
  switch (attribute) {
    case kPointerContext: return answer_as(out, known.context);
    case kPointerType: return answer_as(out, !exists ? 0 : known.is_host() ? kHostMemory : kDeviceMemory);
    case kPointerOnDevice: return answer_as(out, exists ? pointer : nullptr);
    case kPointerOnHost: return answer_as(out, known.is_host() || known.is_managed() ? pointer : nullptr);
    case kPointerSyncs: case kPointerAllowsIpc: return answer_as(out, false);
    case kPointerBuffer: case kPointerRangeStart: return answer_as(out, known.start);
    case kPointerIsManaged: return answer_as(out, known.is_managed());
    case kPointerDevice: return answer_as(out, exists ? known.gpu : -2);
    case kPointerRangeBytes: return answer_as(out, known.bytes);
    case kPointerIsMapped: return answer_as(out, exists);
    case kPointerPool: return answer_as(out, known.pool);
    default: return attribute <= 0 ? kBadValue : not_emulated("one of cuPointerGetAttribute's attributes");
  }
  // clang-format on
}

Status pointer_attribute(void* out, int attribute, const char* pointer) {
  const Allocation* known = memory().holding(pointer);
  if (known == nullptr || (attribute == kPointerOnHost && !known->is_host() && !known->is_managed())) return kBadValue;
  return describe_pointer(out, attribute, pointer, *known);
}

Status several_pointer_attributes(unsigned count, const int* attributes, void** out, const char* pointer) {
  if (attributes == nullptr || out == nullptr) return kBadValue;
  const Allocation* known = memory().holding(pointer);
  for (unsigned i = 0; i < count; ++i) {
    if (const Status error = describe_pointer(out[i], attributes[i], pointer, known != nullptr ? *known : Allocation{}))
      return error;
  }
  return kOk;
}

/// Every copy is synchronous already.
Status set_pointer_attribute(const void* value, int attribute, const void* pointer) {
  return value != nullptr && attribute == kPointerSyncs && memory().holding(pointer) != nullptr ? kOk : kBadValue;
}

Status address_range(void** start, std::size_t* bytes, const void* pointer) {
  const Allocation* known = memory().holding(pointer);
  if (known == nullptr) return kMissing;
  hand_back_if_asked(start, known->start);
  hand_back_if_asked(bytes, known->bytes);
  return kOk;
}

Status get_granularity(std::size_t* bytes, const PhysicalProperties* properties, unsigned option) {
  return properties != nullptr && option <= 1 ? hand_back(bytes, Memory::kGranularity) : kBadValue;
}

Status create_physical(PhysicalMemory** handle, std::size_t bytes, const PhysicalProperties* properties,
                       std::uint64_t flags) {
  return properties != nullptr && flags == 0 ? memory().create_physical(handle, bytes, *properties) : kBadValue;
}

Status release_physical(PhysicalMemory* handle) {
  if (!memory().physical.has(handle)) return kBadValue;
  if (--handle->handles == 0) memory().physical.remove(handle);
  return kOk;
}

Status retain_physical(PhysicalMemory** handle, const char* address) {
  const auto mapped = memory().mapped_at(address);
  if (!mapped || handle == nullptr) return kBadValue;
  ++mapped->handles;
  return hand_back(handle, memory().physical.add(mapped));
}

Status physical_properties(PhysicalProperties* properties, const PhysicalMemory* handle) {
  return memory().physical.has(handle) ? hand_back(properties, handle->properties) : kBadValue;
}

Status reserve_addresses(void** start, std::size_t bytes, std::size_t alignment, const void* /*wanted*/,
                         std::uint64_t flags) {
  return flags == 0 ? memory().reserve(start, bytes, alignment) : kBadValue;
}

Status free_addresses(const char* start, std::size_t bytes) { return memory().unreserve(start, bytes); }

Status map_physical(const char* start, std::size_t bytes, std::size_t /*offset*/, const PhysicalMemory* handle,
                    std::uint64_t flags) {
  return flags == 0 ? memory().map(start, bytes, handle) : kBadValue;
}

Status unmap_physical(const char* start, std::size_t bytes) { return memory().unmap(start, bytes); }

Status set_access(const char* start, std::size_t bytes, const void* wishes) {
  return wishes != nullptr && memory().mapped_at(start) && memory().device_can_reach(start, bytes) ? kOk : kBadValue;
}

Status get_access(unsigned long long* access, const void* location, const char* address) {
  constexpr unsigned long long kReadAndWrite = 3;
  return location != nullptr && memory().mapped_at(address) ? hand_back(access, kReadAndWrite) : kBadValue;
}

/// From a plain CUarray_format: unsigned and signed integers of 8, 16 and 32 bits, half and float.
ChannelFormat channel_format(int format, unsigned channels) {
  using enum ChannelFormat::Kind;
  const bool is_float = format == 0x10 || format == 0x20;
  const bool is_integer = (format >= 1 && format <= 3) || (format >= 8 && format <= 10);
  const int bits = is_float ? format : is_integer ? 8 << (format >= 8 ? format - 8 : format - 1) : 0;
  return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
          is_float      ? kFloat
          : format >= 8 ? kSigned
                        : kUnsigned};
}

Status create_solid_array(void** array, const SolidArray* shape) {
  if (shape == nullptr) return kBadValue;
  const ChannelFormat format = channel_format(shape->format, shape->channels);
  if (format.x == 0) return not_emulated("an array of a compressed, normalised or video format");
  return arrays().create(array, format, shape->extent, shape->flags);
}

Status create_flat_array(void** array, const FlatArray* shape) {
  if (shape == nullptr) return kBadValue;
  const SolidArray same{{shape->width, shape->height, 0}, shape->format, shape->channels, 0};
  return create_solid_array(array, &same);
}

/// The driver has other rules for samplers than the runtime, and they have not been measured.
Status create_driver_texture(std::uint64_t* texture, const DriverResource* resource, const void* sampler) {
  if (resource == nullptr || sampler == nullptr) return kBadValue;
  return arrays().create_texture(
      texture, {{resource->type, resource->handle, channel_format(resource->format, resource->channels),
                 resource->width, resource->height, resource->pitch}});
}

}  // namespace

void add_driver_memory_calls(Table& table) {
  table.driver<"cuMemAlloc_v2", kRefusingZero<1, kBadValue, allocate_device>, kInContext>();
  table.driver<"cuMemAllocManaged", kRefusingZero<1, kBadValue, allocate_managed>, kInContext | kUnsafe>();
  table.driver<"cuMemAllocPitch_v2", allocate_aligned_rows, kInContext>();
  table.driver<"cuPointerGetAttribute", pointer_attribute>();
  table.driver<"cuPointerGetAttributes", several_pointer_attributes>();
  table.driver<"cuPointerSetAttribute", set_pointer_attribute, kUnsafe>();
  table.driver<"cuMemGetAddressRange_v2", address_range, kInContext>();
  table.driver<"cuMemGetAllocationGranularity", get_granularity>();
  table.driver<"cuMemCreate", create_physical>();
  table.driver<"cuMemRelease", release_physical>();
  table.driver<"cuMemRetainAllocationHandle", retain_physical>();
  table.driver<"cuMemGetAllocationPropertiesFromHandle", physical_properties>();
  table.driver<"cuMemAddressReserve", reserve_addresses>();
  table.driver<"cuMemAddressFree", free_addresses>();
  table.driver<"cuMemMap", map_physical>();
  table.driver<"cuMemUnmap", unmap_physical>();
  table.driver<"cuMemSetAccess", set_access>();
  table.driver<"cuMemGetAccess", get_access>();
  table.driver<"cuArrayCreate_v2", create_flat_array, kInContext | kUnsafe>();
  table.driver<"cuArray3DCreate_v2", create_solid_array, kInContext | kUnsafe>();
  table.driver<"cuArrayDestroy", destroy_array, kUnsafe>();
  table.driver<"cuTexObjectCreate", create_driver_texture, kInContext | kUnsafe>();
}

}  // namespace launchcheck::dry
