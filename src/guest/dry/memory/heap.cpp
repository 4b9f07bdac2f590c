#include "guest/dry/memory/heap.hpp"

#include <cstring>
#include <map>

#include "guest/common/news.hpp"
#include "guest/dry/memory.hpp"
#include "guest/dry/memory/arena.hpp"
#include "guest/dry/memory/contents.hpp"
#include "guest/dry/memory/shortage.hpp"
#include "guest/dry/target.hpp"

namespace launchcheck::dry {
namespace {

struct DeviceUse {
  std::size_t bytes = 0;
  Stacks stacks;
};

struct Heap {
  Arena arena;
  std::map<const void*, Allocation> allocations;
  std::map<int, DeviceUse> devices;
};

Heap& heap() { return lasting_state<Heap>(); }

/// Managed memory does not count: it may be larger than the GPU.
bool counts_against_gpu(Origin origin) { return origin == Origin::kDevice || origin == Origin::kArray; }

/// Variables, stream-ordered memory and reserved addresses outlive their context.
template <typename Test>
void release_those(Test test) {
  for (auto next = heap().allocations.begin(); next != heap().allocations.end();) {
    const Allocation& allocation = (next++)->second;
    const bool lasts = allocation.origin == Origin::kVariable || allocation.origin == Origin::kManagedVariable ||
                       allocation.origin == Origin::kReserved || allocation.pool != nullptr;
    if (!lasts && test(allocation)) release(allocation);
  }
}

}  // namespace

std::size_t device_memory_size() { return played().memory; }

std::size_t device_memory_in_use(int device) { return heap().devices[device].bytes; }

const Stacks& stacks() { return heap().devices[current_device()].stacks; }

int resize_stacks(std::size_t each) {
  auto& [used, now] = heap().devices[current_device()];
  const std::size_t bytes = each > protocol::kDefaultStack ? each * played().resident_threads : 0;
  if (used - now.bytes + bytes > device_memory_size()) return kOutOfMemory;
  used += bytes - now.bytes;
  now = {each, bytes, now.shrinkings + (each < now.each ? 1 : 0)};
  note_peak_memory(used);
  return kSuccess;
}

bool take_device_bytes(int device, std::size_t bytes, const void* destination) {
  if (capped_sum(device_memory_in_use(device), bytes) > device_memory_size()) {
    memory_refused(destination, bytes);
    return false;
  }
  note_peak_memory(heap().devices[device].bytes += bytes);
  memory_granted(destination, bytes);
  return true;
}

void give_back_device_bytes(int device, std::size_t bytes) { heap().devices[device].bytes -= bytes; }

Allocation* allocate_aligned(Origin origin, std::size_t bytes, std::size_t alignment) {
  char* start = heap().arena.take(bytes, alignment);
  if (start != nullptr)
    return &(
        heap().allocations[start] = {.start = start, .bytes = bytes, .origin = origin, .context = current_context()});
  if (counts_against_gpu(origin) || origin == Origin::kReserved) {
    guest::send_notice(protocol::Notice::Kind::kCaveat,
                       "this machine refused the address space for an allocation that the GPU would hold");
  }
  return nullptr;
}

Allocation* allocate(Origin origin, std::size_t bytes, const void* destination) {
  const bool counts = counts_against_gpu(origin);
  if (counts && !take_device_bytes(current_device(), bytes, destination)) return nullptr;
  Allocation* allocation = allocate_aligned(origin, bytes, Arena::kAlignment);
  if (allocation != nullptr && (allocation->is_host() || allocation->is_managed()))
    note_host_visible(allocation->is_host());
  if (counts && allocation == nullptr) give_back_device_bytes(current_device(), bytes);
  if (!counts && allocation != nullptr && destination != nullptr) memory_granted(destination, bytes);
  return allocation;
}

Allocation* register_range(void* start, std::size_t bytes) {
  char* first = static_cast<char*>(start);
  const auto next = heap().allocations.lower_bound(start);
  if (next != heap().allocations.end() && static_cast<std::size_t>(next->second.start - first) < bytes) return nullptr;
  if (allocation_holding(start) != nullptr) return nullptr;
  note_host_visible(false);
  return &(heap().allocations[start] = {.start = first, .bytes = bytes, .origin = Origin::kRegistered});
}

void release(const Allocation& allocation) {
  if (allocation.origin != Origin::kRegistered) {
    if (allocation.is_host() || allocation.is_managed()) Arena::clear(allocation.start, allocation.bytes);
    end_buffers(allocation.start, allocation.bytes);
    heap().arena.give_back(allocation.start, allocation.bytes);
  }
  if (counts_against_gpu(allocation.origin)) give_back_device_bytes(allocation.device, allocation.bytes);
  heap().allocations.erase(static_cast<const void*>(allocation.start));
}

void release_allocations() {
  resize_stacks(protocol::kDefaultStack);
  release_those([](const Allocation& allocation) { return allocation.device == current_device(); });
}

void release_context_memory(const Context* context) {
  release_those([&](const Allocation& allocation) { return allocation.context == context; });
}

bool arena_may_hold(const void* address) { return heap().arena.may_hold(address); }

Allocation* allocation_holding(const void* address) {
  auto next = heap().allocations.upper_bound(address);
  if (next == heap().allocations.begin()) return nullptr;
  Allocation& allocation = (--next)->second;
  return address < allocation.start + allocation.bytes ? &allocation : nullptr;
}

Allocation* allocation_at(const void* start) {
  const auto found = heap().allocations.find(start);
  return found == heap().allocations.end() ? nullptr : &found->second;
}

bool device_can_reach(const void* start, std::size_t bytes) {
  const Allocation* allocation = allocation_holding(start);
  return allocation != nullptr && bytes <= allocation->left_from(start);
}

bool copy_can_reach(const void* start, std::size_t bytes) {
  if (allocation_holding(start) != nullptr) return device_can_reach(start, bytes);
  return start != nullptr && bytes <= PTRDIFF_MAX && !heap().arena.holds(static_cast<const char*>(start));
}

}  // namespace launchcheck::dry
