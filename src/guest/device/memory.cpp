#include "guest/device/memory.hpp"

#include <algorithm>

namespace launchcheck::dry {
namespace {

/// Managed memory may be larger than the GPU. Variables count only once their module is used.
bool counts_against_gpu(Origin origin) { return origin == Origin::kDevice || origin == Origin::kArray; }

/// Null for a reserved range, whose pages have their own.
Charge* segment_of(Allocation& allocation) {
  return allocation.origin != Origin::kReserved ? &allocation.charge : nullptr;
}

}  // namespace

Memory::Memory(const protocol::EmulatedGpu& kind, Contexts& contexts, Judge& judge)
    : kind_(kind), contexts_(contexts), judge_(judge), stacks_(std::max(kind.count, 1)) {}

Status Memory::resize_stacks(std::size_t each) {
  Stacks& now = stacks_[contexts_.gpu_number()];
  const std::size_t bytes =
      (std::max<std::size_t>(each, protocol::kDefaultStack) - protocol::kDefaultStack) * kind_.resident_threads;
  if (const Status error = budget.open_context()) return error;
  if (const Status error = budget.keep(&now, {bytes}, MemoryRole::kContext, true)) return error;
  now = {each, bytes, now.shrinkings + (each < now.each ? 1 : 0)};
  return kOk;
}

Allocation* Memory::place(Origin origin, std::size_t bytes, std::size_t alignment) {
  if (char* start = arena_.take(bytes, alignment)) {
    return &(allocations_[start] = {.start = start,
                                    .bytes = bytes,
                                    .origin = origin,
                                    .gpu = contexts_.gpu_number(),
                                    .context = contexts_.current()});
  }
  if (counts_against_gpu(origin) || origin == Origin::kReserved)
    judge_.caveat("this machine refused the address space for an allocation that the GPU would hold");
  return nullptr;
}

Status Memory::allocate(void** pointer, std::size_t bytes, Origin origin, unsigned flags, Budget::Layout layout) {
  if (pointer == nullptr) return kBadValue;
  *pointer = nullptr;
  if (bytes == 0) return kOk;
  Charge charge;
  if (const Status error =
          counts_against_gpu(origin) ? budget.take(charge, contexts_.gpu_number(), bytes, layout, pointer) : kOk)
    return error;
  Allocation* allocation = place(origin, bytes, Arena::kAlignment);
  if (allocation == nullptr) {
    budget.give_back(charge);
    return kNoMemory;
  }
  allocation->charge = charge;
  // A program that is refused device memory may make do with these.
  if (origin == Origin::kManaged || origin == Origin::kPinned) judge_.memory_granted(pointer, bytes);
  if (allocation->is_host() || allocation->is_managed()) contents.note_host_visible(allocation->is_host());
  allocation->flags = flags;
  *pointer = allocation->start;
  return kOk;
}

Status Memory::allocate_from(Pool& pool, void** pointer, std::size_t bytes) {
  auto& values = pool.values;
  if (pool.max_bytes != 0 && capped_sum(values[Pool::kUsed], bytes) > pool.max_bytes) return kNoMemory;
  if (const Status error = allocate(pointer, bytes, Origin::kDevice, 0, Budget::Layout::kPool); error || bytes == 0)
    return error;
  at(*pointer)->pool = &pool;
  values[Pool::kReserved] = values[Pool::kUsed] += bytes;
  for (const int high : {Pool::kReservedHigh, Pool::kUsedHigh})
    values[high] = std::max(values[high], values[Pool::kUsed]);
  return kOk;
}

Pool* Memory::find_pool(const void* handle) {
  const auto found = std::ranges::find_if(pools, [&](const Pool& pool) { return &pool == handle && !pool.destroyed; });
  return found != pools.end() ? &*found : nullptr;
}

Status Memory::free(void* pointer) {
  if (pointer == nullptr) return kOk;
  const Allocation* allocation = at(pointer);
  if (allocation == nullptr || (allocation->origin != Origin::kDevice && allocation->origin != Origin::kManaged))
    return kBadValue;
  release(*allocation);
  return kOk;
}

Status Memory::register_host(void* start, std::size_t bytes, unsigned flags) {
  if (const Allocation* known = holding(start))
    return known->origin == Origin::kRegistered ? kAlreadyRegistered : kBadValue;
  char* first = static_cast<char*>(start);
  const auto next = allocations_.lower_bound(start);
  if (next != allocations_.end() && static_cast<std::size_t>(next->second.start - first) < bytes)
    return kAlreadyRegistered;
  contents.note_host_visible(false);
  allocations_[start] = {
      .start = first, .bytes = bytes, .origin = Origin::kRegistered, .flags = flags, .gpu = contexts_.gpu_number()};
  return kOk;
}

void Memory::release(const Allocation& allocation) {
  if (allocation.origin != Origin::kRegistered) {
    if (allocation.is_host() || allocation.is_managed()) Arena::clear(allocation.start, allocation.bytes);
    contents.end_buffers(allocation.start, allocation.bytes);
    arena_.give_back(allocation.start, allocation.bytes);
  }
  if (Pool* pool = allocation.pool) pool->values[Pool::kReserved] = pool->values[Pool::kUsed] -= allocation.bytes;
  Allocation& released = *at(allocation.start);
  if (released.is_subdivided) budget.end_tensors(segment_of(released), released.start, released.bytes);
  budget.give_back(released.charge);
  allocations_.erase(static_cast<const void*>(allocation.start));
}

void Memory::release_all(const Context* context) {
  budget.close(context);
  if (Stacks& stacks = stacks_[contexts_.gpu_number()]; context == nullptr)
    stacks = {.shrinkings = stacks.shrinkings + (stacks.each > protocol::kDefaultStack ? 1 : 0)};
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    const bool lasts = allocation.origin == Origin::kVariable || allocation.origin == Origin::kManagedVariable ||
                       allocation.origin == Origin::kReserved || allocation.pool != nullptr;
    const bool is_its = context != nullptr ? allocation.context == context : allocation.gpu == contexts_.gpu_number();
    if (is_its && !lasts) release(allocation);
  }
}

void Memory::begin_tensor(char* start, std::size_t bytes) {
  contents.begin_buffer(start, bytes);
  if (Allocation* segment = holding(start)) budget.begin_tensor(segment_of(*segment), segment->gpu, start, bytes);
}

void Memory::end_tensor(const char* start, std::size_t bytes) {
  contents.end_buffers(start, bytes);
  if (Allocation* segment = holding(start)) budget.end_tensors(segment_of(*segment), start, bytes);
}

Status Memory::prepare_fill(Rows rows, Size3 shape, unsigned value, unsigned value_bytes, Work& work) {
  work = [] {};
  if (is_empty(shape)) return kOk;
  if ((shape.y > 1 && shape.x > rows.pitch) || !device_can_reach(rows.start, rows.span(shape)) ||
      reinterpret_cast<std::uintptr_t>(rows.start) % value_bytes != 0)
    return kBadValue;
  work = [=, this] {
    for (std::size_t z = 0; z < shape.z; ++z) {
      for (std::size_t y = 0; y < shape.y; ++y) contents.fill(rows.row(y, z), shape.x, value, value_bytes);
    }
  };
  return kOk;
}

Status Memory::prepare_fill(const Set2D& set, Work& work) {
  if (set.element_bytes != 1 && set.element_bytes != 2 && set.element_bytes != 4) return kBadValue;
  const Size3 shape{capped_product(set.width, set.element_bytes), set.height, 1};
  return prepare_fill({static_cast<char*>(set.to), set.pitch, 0}, shape, set.value, set.element_bytes, work);
}

bool Memory::is_reserved(const char* start, std::size_t bytes) {
  return device_can_reach(start, bytes) && holding(start)->origin == Origin::kReserved;
}

Status Memory::reserve(void** start, std::size_t bytes, std::size_t alignment) {
  constexpr std::size_t kSmallestPage = 4096;
  if (start == nullptr || bytes == 0 || bytes % kSmallestPage != 0) return kBadValue;
  const Allocation* range = place(Origin::kReserved, bytes, std::max(alignment, kGranularity));
  if (range == nullptr) return kNoMemory;
  *start = range->start;
  return kOk;
}

Status Memory::unreserve(const char* start, std::size_t bytes) {
  if (!is_reserved(start, bytes) || at(start) == nullptr) return kBadValue;
  if (mappings_.lower_bound(start) != mappings_.lower_bound(start + bytes)) return kBadValue;
  release(*at(start));
  return kOk;
}

Status Memory::create_physical(PhysicalMemory** handle, std::size_t bytes, const PhysicalProperties& properties) {
  if (handle == nullptr || bytes == 0 || bytes % kGranularity != 0) return kBadValue;
  const int gpu = properties.location.id;
  const bool is_on_gpu = properties.location.type == MemoryLocation::kDevice;
  if (const Status error = is_on_gpu ? contexts_.check(gpu) : kOk) return error;
  std::shared_ptr<PhysicalMemory> pages(new PhysicalMemory{properties, bytes}, [this](PhysicalMemory* memory) {
    budget.give_back(memory->charge);
    delete memory;
  });
  if (const Status error = is_on_gpu ? budget.take(pages->charge, gpu, bytes, Budget::Layout::kMapped, handle) : kOk)
    return error;
  *handle = physical.add(std::move(pages));
  return kOk;
}

Status Memory::map(const char* start, std::size_t bytes, const PhysicalMemory* handle) {
  if (!physical.has(handle) || !is_reserved(start, bytes) || bytes > handle->bytes) return kBadValue;
  if (handle->properties.location.type == MemoryLocation::kDevice) holding(start)->gpu = handle->properties.location.id;
  return mappings_.try_emplace(start, physical.share(handle)).second ? kOk : kBadValue;
}

Status Memory::unmap(const char* start, std::size_t bytes) {
  if (!is_reserved(start, bytes)) return kBadValue;
  mappings_.erase(mappings_.lower_bound(start), mappings_.lower_bound(start + bytes));
  contents.end_buffers(start, bytes);
  return kOk;
}

std::shared_ptr<PhysicalMemory> Memory::mapped_at(const char* address) const {
  auto mapping = mappings_.upper_bound(address);
  if (mapping == mappings_.begin()) return nullptr;
  const auto& [start, memory] = *--mapping;
  return address < start + memory->bytes ? memory : nullptr;
}

}  // namespace launchcheck::dry
