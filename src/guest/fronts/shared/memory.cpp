// Device, page-locked and managed memory, and the copies and textures that both APIs have.

#include <algorithm>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

using std::size_t;

Status free_memory(void* pointer) { return memory().free(pointer); }

Status allocate_pinned(void** pointer, size_t bytes, unsigned flags) {
  constexpr unsigned kAllFlags = 7;
  return flags > kAllFlags ? kBadValue : memory().allocate(pointer, bytes, Origin::kPinned, flags);
}

Status allocate_pinned_plain(void** pointer, size_t bytes) { return allocate_pinned(pointer, bytes, 0); }

Status register_host(void* pointer, size_t bytes, unsigned flags) {
  constexpr unsigned kAllFlags = 15;
  if (pointer == nullptr || bytes == 0 || bytes > PTRDIFF_MAX || flags > kAllFlags) return kBadValue;
  return memory().register_host(pointer, bytes, flags);
}

Status free_pinned(void* pointer) {
  if (pointer == nullptr) return kOk;
  const Allocation* allocation = memory().at(pointer);
  if (allocation == nullptr || allocation->origin != Origin::kPinned) return kBadValue;
  memory().release(*allocation);
  return kOk;
}

Status unregister_host(void* pointer) {
  if (pointer == nullptr) return kBadValue;
  const Allocation* allocation = memory().holding(pointer);
  if (allocation == nullptr) return kNotRegistered;
  if (allocation->origin != Origin::kRegistered || allocation->start != pointer) return kBadValue;
  memory().release(*allocation);
  return kOk;
}

Status host_device_pointer(void** on_device, void* on_host, unsigned flags) {
  const Allocation* allocation = memory().holding(on_host);
  if (flags != 0 || allocation == nullptr || !(allocation->is_host() || allocation->is_managed())) return kBadValue;
  return hand_back(on_device, on_host);
}

Status host_flags(unsigned* flags, void* pointer) {
  const Allocation* allocation = memory().holding(pointer);
  if (allocation == nullptr || !allocation->is_host()) return kBadValue;
  constexpr unsigned kHostMapped = 2;
  // With unified addressing, all page-locked memory is mapped.
  return hand_back(flags, allocation->flags | kHostMapped);
}

Status memory_info(size_t* available, size_t* total) {
  if (const Status error = budget().open_context()) return error;
  hand_back_if_asked(available, emulated().memory - budget().held());
  hand_back_if_asked(total, emulated().memory);
  return kOk;
}

/// cudaMemRangeAttribute. cudaMemoryAdvise sets and unsets the first three in turn.
enum RangeAttribute : int { kReadMostly = 1, kPreferredLocation, kAccessedBy, kLastPrefetch };
constexpr int kLastAdvice = 6;
constexpr int kCpuId = -1;
constexpr int kNowhere = -2;

int unset_value(int attribute) { return attribute == kReadMostly ? 0 : kNowhere; }

bool is_managed_range(const void* start, std::size_t bytes) {
  return bytes != 0 && memory().device_can_reach(start, bytes) && memory().holding(start)->is_managed();
}

Status note_hint(const void* start, std::size_t bytes, int attribute, int value) {
  if (!is_managed_range(start, bytes)) return kBadValue;
  const Hint hint{static_cast<const char*>(start), static_cast<const char*>(start) + bytes, attribute, value};
  auto& hints = memory().holding(start)->hints;
  std::erase_if(hints, [&](const Hint& old) {
    return old.attribute == attribute && old.start >= hint.start && old.end <= hint.end;
  });
  hints.push_back(hint);
  return kOk;
}

int device_id_of(MemoryLocation location) {
  if (location.type == MemoryLocation::kDevice) return location.id;
  return location.type >= MemoryLocation::kHost ? kCpuId : kNowhere;
}

Status prefetch(const void* start, std::size_t bytes, int gpu, void* stream) {
  if (gpu != kCpuId && !is_gpu(gpu)) return kBadGpuNumber;
  constexpr int kConcurrentManagedAccess = 89;
  if (gpu != kCpuId && contexts().attribute(kConcurrentManagedAccess) == 0)
    return {kBadGpuNumber, "this GPU cannot prefetch managed memory, as its concurrentManagedAccess is 0"};
  if (const Status error = streams().check(stream)) return error;
  return note_hint(start, bytes, kLastPrefetch, gpu);
}

Status prefetch_to_location(const void* start, std::size_t bytes, MemoryLocation location, unsigned flags,
                            void* stream) {
  return flags != 0 ? kBadValue : prefetch(start, bytes, device_id_of(location), stream);
}

Status advise(const void* start, std::size_t bytes, int advice, int gpu) {
  if (advice < 1 || advice > kLastAdvice) return kBadValue;
  const int attribute = (advice + 1) / 2;
  if (advice % 2 == 0) return note_hint(start, bytes, attribute, unset_value(attribute));
  if (attribute == kReadMostly) return note_hint(start, bytes, attribute, 1);
  return gpu != kCpuId && !is_gpu(gpu) ? kBadValue : note_hint(start, bytes, attribute, gpu);
}

Status advise_location(const void* start, std::size_t bytes, int advice, MemoryLocation location) {
  return advise(start, bytes, advice, device_id_of(location));
}

Status range_attribute(int* value, std::size_t value_bytes, int attribute, const char* start, std::size_t bytes) {
  if (attribute == kAccessedBy || attribute > kLastPrefetch)
    return not_emulated("cudaMemRangeGetAttribute of this attribute");
  if (attribute < kReadMostly || value_bytes != sizeof(int) || !is_managed_range(start, bytes)) return kBadValue;
  int found = unset_value(attribute);
  for (const Hint& hint : memory().holding(start)->hints) {
    if (hint.attribute != attribute || hint.end <= start || hint.start >= start + bytes) continue;
    const bool covers = hint.start <= start && hint.end >= start + bytes;
    found = covers || hint.value == found ? hint.value : unset_value(attribute);
  }
  return hand_back(value, found);
}

Status range_attributes(int** values, const std::size_t* sizes, const int* attributes, std::size_t count,
                        const char* start, std::size_t bytes) {
  if (values == nullptr || sizes == nullptr || attributes == nullptr) return kBadValue;
  for (std::size_t i = 0; i < count; ++i) {
    if (const Status error = range_attribute(values[i], sizes[i], attributes[i], start, bytes)) return error;
  }
  return kOk;
}

Status attach_to_stream(void* stream, const void* start, size_t /*bytes*/, unsigned flags) {
  constexpr unsigned kToOneStream = 4;
  const bool flags_fit = flags == 1 || flags == 2 || (flags == kToOneStream && stream != nullptr);
  return flags_fit && is_managed_range(start, 1) ? streams().check(stream) : kBadValue;
}

Status copy_batch(void* const* to, const void* const* from, const size_t* sizes, size_t count, const void* hints,
                  const size_t* hint_starts, size_t /*hint_count*/, void* stream) {
  if (to == nullptr || from == nullptr || sizes == nullptr || hints == nullptr || hint_starts == nullptr)
    return kBadValue;
  if (stream == nullptr || contexts().current() == nullptr) return kBadValue;
  for (size_t i = 0; i < count; ++i) {
    if (const Status error = copy_bytes(to[i], from[i], sizes[i], kInferredCopy, stream)) return error;
  }
  return kOk;
}

Status copy_batch_per_thread(void* const* to, const void* const* from, const size_t* sizes, size_t count,
                             const void* hints, const size_t* hint_starts, size_t hint_count, void* stream) {
  return copy_batch(to, from, sizes, count, hints, hint_starts, hint_count, stream_meant<true>(stream));
}

/// Where a copy that runs on from row to row begins. Null, which it refuses, for a place outside the array.
char* place_in(const Array& array, size_t x, size_t y) {
  return x < array.shape().x && y < array.shape().y ? array.bytes + y * array.shape().x + x : nullptr;
}

Status create_surface(std::uint64_t* handle, const TextureResource* resource) {
  if (resource == nullptr || resource->type != TextureResource::kArray) return kBadValue;
  if (const Array* array = arrays().find(resource->handle)) memory().contents.expose(array->bytes);
  return arrays().create_texture(handle, {*resource});
}

Status destroy_texture(std::uint64_t handle) {
  return handle == 0 || arrays().textures.erase(handle) != 0 ? kOk : kBadValue;
}

}  // namespace

Status allocate_device(void** pointer, size_t bytes) {
  const Status error = bytes != 0 ? streams().check_unsafe_call() : kOk;
  return error ? error : memory().allocate(pointer, bytes);
}

Status allocate_managed(void** pointer, size_t bytes, unsigned flags) {
  constexpr unsigned kAttachGlobal = 1;
  constexpr unsigned kAttachHost = 2;
  return flags != kAttachGlobal && flags != kAttachHost ? kBadValue
                                                        : memory().allocate(pointer, bytes, Origin::kManaged, flags);
}

Status allocate_pitched(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  if (pitch == nullptr) return kBadValue;
  if (width > PTRDIFF_MAX) return allocate_device(pointer, width);
  *pitch = padded_to(Arena::kAlignment, width);
  return allocate_device(pointer, capped_product(*pitch, height));
}

Status copy_bytes(void* to, const void* from, size_t bytes, int kind, void* stream) {
  Work work;
  const Status error = arrays().prepare_copy(to, from, bytes, kind, work);
  return error ? error : streams().enqueue(stream, abi::NodeType::kCopy, std::move(work));
}

Status copy_elements(const Copy3D* copy, void* stream) {
  Work work;
  const Status error = copy != nullptr ? arrays().prepare_element_copy(*copy, work) : kBadValue;
  return error ? error : streams().enqueue(stream, abi::NodeType::kCopy, std::move(work));
}

Status copy_to_array(void* to, size_t x, size_t y, const void* from, size_t bytes, int kind, void* stream) {
  const Array* array = arrays().find(to);
  if (array == nullptr) return kBadHandle;
  // An H100 does not refuse a kind that does not exist.
  return kind < 0 ? kOk : copy_bytes(place_in(*array, x, y), from, bytes, kind, stream);
}

Status copy_from_array(void* to, const void* from, size_t x, size_t y, size_t bytes, int kind, void* stream) {
  const Array* array = arrays().find(from);
  if (array == nullptr) return kBadHandle;
  return kind < 0 ? kOk : copy_bytes(to, place_in(*array, x, y), bytes, kind, stream);
}

Status destroy_array(void* handle) { return arrays().destroy(handle); }

void add_memory_calls(Table& table) {
  table.both<"cudaFree", "cuMemFree_v2", free_memory, kUnsafe>();
  table.both<"cudaHostAlloc", "cuMemHostAlloc", allocate_pinned, kInContext | kUnsafe>();
  table.both<"cudaMallocHost", "cuMemAllocHost_v2", allocate_pinned_plain, kInContext | kUnsafe>();
  table.both<"cudaFreeHost", "cuMemFreeHost", free_pinned, kUnsafe>();
  table.both<"cudaHostRegister", "cuMemHostRegister_v2", register_host, kInContext | kUnsafe>();
  table.both<"cudaHostUnregister", "cuMemHostUnregister", unregister_host, kUnsafe>();
  table.both<"cudaHostGetDevicePointer", "cuMemHostGetDevicePointer_v2", host_device_pointer, kInContext>();
  table.both<"cudaHostGetFlags", "cuMemHostGetFlags", host_flags, kInContext>();
  table.both<"cudaMemGetInfo", "cuMemGetInfo_v2", memory_info, kInContext>();
  table.both<"cudaMemPrefetchAsync", "cuMemPrefetchAsync", prefetch, before(kCuda13)>();
  table.both<"cudaMemPrefetchAsync_v2", "cuMemPrefetchAsync_v2", prefetch_to_location, driver_since(12020)>();
  table.runtime<"cudaMemPrefetchAsync", prefetch_to_location, since(kCuda13)>();
  table.both<"cudaMemAdvise", "cuMemAdvise", advise, kInContext | kUnsafe | before(kCuda13)>();
  table.both<"cudaMemAdvise_v2", "cuMemAdvise_v2", advise_location, kInContext | kUnsafe | driver_since(12020)>();
  table.runtime<"cudaMemAdvise", advise_location, kUnsafe | since(kCuda13)>();
  table.both<"cudaMemRangeGetAttribute", "cuMemRangeGetAttribute", range_attribute, kInContext>();
  table.both<"cudaMemRangeGetAttributes", "cuMemRangeGetAttributes", range_attributes, kInContext>();
  table.both<"cudaStreamAttachMemAsync", "cuStreamAttachMemAsync", attach_to_stream, kUnsafe>();
  table.both<"cudaMemcpyBatchAsync", "cuMemcpyBatchAsync_v2", copy_batch, since(kCuda13) | driver_since(kCuda13)>();
  table.both<"cudaMemcpyBatchAsync_ptsz", "cuMemcpyBatchAsync_v2_ptsz", copy_batch_per_thread,
             since(kCuda13) | driver_since(kCuda13)>();
  table.both<"cudaCreateSurfaceObject", "cuSurfObjectCreate", create_surface, kInContext | kUnsafe>();
  table.both<"cudaDestroySurfaceObject", "cuSurfObjectDestroy", destroy_texture, kInContext | kUnsafe>();
  table.both<"cudaDestroyTextureObject", "cuTexObjectDestroy", destroy_texture, kInContext | kUnsafe>();
}

}  // namespace launchcheck::dry
