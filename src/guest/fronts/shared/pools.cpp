// Stream-ordered memory.

#include <algorithm>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

constexpr int kReadWriteAccess = 3;

/// A stream that is being captured takes these calls into its graph. On any other they may wait for the device.
Status check_ordered_call(void* stream) {
  const Status error = streams().check(stream);
  return error || streams().is_captured(stream) ? error : streams().check_unsafe_call();
}

Status allocate_from_pool(void** pointer, std::size_t bytes, void* handle, void* stream) {
  Pool* pool = memory().find_pool(handle);
  if (const Status error = pool == nullptr || pointer == nullptr ? kBadValue : check_ordered_call(stream)) return error;
  if (!streams().is_captured(stream)) return memory().allocate_from(*pool, pointer, bytes);
  const Status error = memory().allocate(pointer, bytes);
  return error || bytes == 0 ? error : streams().enqueue(stream, abi::NodeType::kAllocate, [] {});
}

Status allocate_on_stream(void** pointer, std::size_t bytes, void* stream) {
  return allocate_from_pool(pointer, bytes, memory().current_pool, stream);
}

Status free_on_stream(void* pointer, void* stream) {
  if (const Status error = check_ordered_call(stream)) return error;
  if (pointer == nullptr || !streams().is_captured(stream)) return memory().free(pointer);
  // A graph uses the same addresses each time it runs, so it keeps them.
  return memory().at(pointer) == nullptr ? kBadValue : streams().enqueue(stream, abi::NodeType::kFree, [] {});
}

Status default_pool(void** pool, int gpu) {
  return !is_gpu(gpu) ? kBadGpuNumber : hand_back(pool, &memory().pools.front());
}

Status current_pool(void** pool, int gpu) { return !is_gpu(gpu) ? kBadValue : hand_back(pool, memory().current_pool); }

Status choose_pool(int gpu, void* handle) {
  if (!is_gpu(gpu) || memory().find_pool(handle) == nullptr) return kBadValue;
  memory().current_pool = memory().find_pool(handle);
  return kOk;
}

bool is_device_pool(const MemoryLocation* location, int type) {
  return location != nullptr && location->type == MemoryLocation::kDevice && type == PoolProperties::kPinned;
}

Status other_kind_of_pool(const MemoryLocation* location, int type) {
  return location == nullptr || type <= 0 ? kBadValue : not_emulated("a pool of host or managed memory");
}

template <auto Get>
Status pool_at_location(void** pool, const MemoryLocation* location, int type) {
  return is_device_pool(location, type) ? Get(pool, location->id) : other_kind_of_pool(location, type);
}

Status choose_pool_at_location(const MemoryLocation* location, int type, void* handle) {
  return is_device_pool(location, type) ? choose_pool(location->id, handle) : other_kind_of_pool(location, type);
}

Status create_pool(void** pool, const PoolProperties* properties) {
  if (pool == nullptr || properties == nullptr) return kBadValue;
  if (!is_device_pool(&properties->location, properties->allocation_type))
    return other_kind_of_pool(&properties->location, properties->allocation_type);
  if (!is_gpu(properties->location.id)) return kBadValue;
  return hand_back(pool, &memory().pools.emplace_back(Pool{.max_bytes = properties->max_bytes}));
}

Status destroy_pool(void* handle) {
  Pool* pool = memory().find_pool(handle);
  if (pool == nullptr || pool == &memory().pools.front()) return kBadValue;
  if (pool == memory().current_pool) memory().current_pool = &memory().pools.front();
  pool->destroyed = true;
  return kOk;
}

/// A pool keeps nothing that is not in use.
Status trim_pool(void* handle, std::size_t /*bytes_to_keep*/) {
  return memory().find_pool(handle) != nullptr ? kOk : kBadValue;
}

Status get_pool_attribute(void* handle, int attribute, void* value) {
  const Pool* pool = memory().find_pool(handle);
  if (pool == nullptr || attribute < Pool::kFirstReuseRule) return kBadValue;
  if (attribute > Pool::kUsedHigh) return not_emulated("cudaMemPoolGetAttribute of a newer attribute");
  if (attribute < Pool::kReleaseThreshold)
    return hand_back(static_cast<int*>(value), pool->values[attribute] != 0 ? 1 : 0);
  return hand_back(static_cast<std::uint64_t*>(value), pool->values[attribute]);
}

Status set_pool_attribute(void* handle, int attribute, const void* value) {
  Pool* pool = memory().find_pool(handle);
  if (pool == nullptr || value == nullptr || attribute < Pool::kFirstReuseRule) return kBadValue;
  const std::uint64_t number = attribute < Pool::kReleaseThreshold ? *static_cast<const unsigned*>(value)
                                                                   : *static_cast<const std::uint64_t*>(value);
  const bool resets_high = (attribute == Pool::kReservedHigh || attribute == Pool::kUsedHigh) && number == 0;
  if (attribute > Pool::kReleaseThreshold && !resets_high) return kBadValue;
  pool->values[attribute] = number;
  return kOk;
}

Status get_pool_access(int* access, void* handle, const MemoryLocation* location) {
  if (memory().find_pool(handle) == nullptr || location == nullptr) return kBadValue;
  return hand_back(access, location->type == MemoryLocation::kDevice && is_gpu(location->id) ? kReadWriteAccess : 0);
}

/// Each wish is a location and its access. All GPUs share the pools, and cannot lose their access.
Status set_pool_access(void* handle, const std::array<int, 3>* wishes, std::size_t count) {
  if (memory().find_pool(handle) == nullptr || (wishes == nullptr && count != 0)) return kBadValue;
  const auto is_as_it_is = [](const std::array<int, 3>& wish) {
    return wish[0] == MemoryLocation::kDevice && is_gpu(wish[1]) && wish[2] == kReadWriteAccess;
  };
  return std::all_of(wishes, wishes + count, is_as_it_is) ? kOk : kBadGpuNumber;
}

}  // namespace

void add_pool_calls(Table& table) {
  table.both<"cudaMallocAsync", "cuMemAllocAsync", allocate_on_stream>();
  table.both<"cudaMallocFromPoolAsync", "cuMemAllocFromPoolAsync", allocate_from_pool>();
  table.both<"cudaFreeAsync", "cuMemFreeAsync", free_on_stream>();
  table.both<"cudaDeviceGetDefaultMemPool", "cuDeviceGetDefaultMemPool", default_pool>();
  table.both<"cudaDeviceGetMemPool", "cuDeviceGetMemPool", current_pool>();
  table.both<"cudaDeviceSetMemPool", "cuDeviceSetMemPool", choose_pool, kUnsafe>();
  table.both<"cudaMemGetDefaultMemPool", "cuMemGetDefaultMemPool", pool_at_location<default_pool>>();
  table.both<"cudaMemGetMemPool", "cuMemGetMemPool", pool_at_location<current_pool>>();
  table.both<"cudaMemSetMemPool", "cuMemSetMemPool", choose_pool_at_location, kUnsafe>();
  table.both<"cudaMemPoolCreate", "cuMemPoolCreate", create_pool, kUnsafe>();
  table.both<"cudaMemPoolDestroy", "cuMemPoolDestroy", destroy_pool, kUnsafe>();
  table.both<"cudaMemPoolTrimTo", "cuMemPoolTrimTo", trim_pool, kUnsafe>();
  table.both<"cudaMemPoolGetAttribute", "cuMemPoolGetAttribute", get_pool_attribute, kUnsafe>();
  table.both<"cudaMemPoolSetAttribute", "cuMemPoolSetAttribute", set_pool_attribute, kUnsafe>();
  table.both<"cudaMemPoolGetAccess", "cuMemPoolGetAccess", get_pool_access, kUnsafe>();
  table.both<"cudaMemPoolSetAccess", "cuMemPoolSetAccess", set_pool_access, kUnsafe>();
}

}  // namespace launchcheck::dry
