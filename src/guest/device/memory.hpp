#pragma once

#include <array>
#include <functional>
#include <list>

#include "guest/abi/driver.hpp"
#include "guest/device/contents.hpp"
#include "guest/device/contexts.hpp"
#include "guest/device/judge.hpp"

namespace launchcheck::dry {

/// What a call does to memory. It is done at once, or each time that the graph runs into which it is captured.
using Work = std::function<void()>;

/// The bytes that this process holds on one GPU. Only Memory's take() and give_back() change the count.
struct MemoryUse {
  std::size_t bytes = 0;
  std::size_t stack = protocol::kDefaultStack;  ///< of each thread
  std::size_t bytes_for_stacks = 0;             ///< those of `bytes` beyond what a context starts with
  std::uint32_t stack_shrinkings = 0;
};

/// A pool of stream-ordered memory. Streams finish their work at once, so it only keeps accounts.
struct Pool {
  /// cudaMemPoolAttr. Those before kReleaseThreshold are ints; the others have 64 bits.
  enum Attribute : int { kFirstReuseRule = 1, kReleaseThreshold = 4, kReserved, kReservedHigh, kUsed, kUsedHigh };

  std::array<std::uint64_t, kUsedHigh + 1> values{0, 1, 1, 1};
  std::size_t max_bytes = 0;
  bool destroyed = false;  ///< it stays, since its allocations point to it
};

/// Memory from cuMemCreate, which has no address. It lasts until its handles are released and its mappings are gone.
struct PhysicalMemory {
  PhysicalProperties properties{};
  std::size_t bytes = 0;
  int handles = 1;
};

/// Rows of bytes, in slices.
struct Rows {
  char* start = nullptr;
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;

  char* row(std::size_t y, std::size_t z) const { return start + y * pitch + z * slice_pitch; }
  /// The distance from `start` to the end of the last row.
  std::size_t span(Size3 shape) const {
    return capped_sum(shape.x,
                      capped_sum(capped_product(shape.y - 1, pitch), capped_product(shape.z - 1, slice_pitch)));
  }
};

inline bool is_empty(Size3 shape) { return shape.x == 0 || shape.y == 0 || shape.z == 0; }

/// Allocates and frees, and counts the bytes against each GPU's size.
class Memory : public AddressSpace {
 public:
  static constexpr std::size_t kGranularity = std::size_t{2} << 20;

  Memory(const protocol::EmulatedGpu& kind, Contexts& contexts, Judge& judge);

  const MemoryUse& use(int gpu) const { return use_[gpu]; }
  const MemoryUse& use() const { return use_[contexts_.gpu_number()]; }
  Status resize_stacks(std::size_t each);

  /// Zeroed memory on the current GPU; null for no bytes.
  Status allocate(void** pointer, std::size_t bytes, Origin origin = Origin::kDevice, unsigned flags = 0);
  Status allocate_from(Pool& pool, void** pointer, std::size_t bytes);
  /// cudaFree, which takes device and managed memory.
  Status free(void* pointer);
  Status register_host(void* start, std::size_t bytes, unsigned flags);
  void release(const Allocation& allocation);
  /// Frees a context's memory, or with null the current GPU's. Variables, pools and reserved addresses outlive both.
  void release_all(const Context* context);

  Status prepare_fill(Rows rows, Size3 shape, unsigned value, unsigned value_bytes, Work& work);
  Status prepare_fill(const Set2D& set, Work& work);

  // Virtual memory. A reserved range is one allocation, which takes none of the GPU's memory.
  Status reserve(void** start, std::size_t bytes, std::size_t alignment);
  Status unreserve(const char* start, std::size_t bytes);
  Status create_physical(PhysicalMemory** handle, std::size_t bytes, const PhysicalProperties& properties);
  Status map(const char* start, std::size_t bytes, const PhysicalMemory* handle);
  Status unmap(const char* start, std::size_t bytes);
  /// Null if nothing is mapped there.
  std::shared_ptr<PhysicalMemory> mapped_at(const char* address) const;

  /// Null if there is no such pool.
  Pool* find_pool(const void* handle);

 private:
  Status take(int gpu, std::size_t bytes, const void* destination);
  void give_back(int gpu, std::size_t bytes) { use_[gpu].bytes -= bytes; }
  Allocation* place(Origin origin, std::size_t bytes, std::size_t alignment);
  bool is_reserved(const char* start, std::size_t bytes);

  const protocol::EmulatedGpu& kind_;
  Contexts& contexts_;
  Judge& judge_;
  std::vector<MemoryUse> use_;
  std::map<const char*, std::shared_ptr<PhysicalMemory>> mappings_;

 public:
  Contents contents{*this};
  Handles<PhysicalMemory> physical;
  std::list<Pool> pools = std::list<Pool>(1);  ///< the first is the default one
  Pool* current_pool = &pools.front();
};

}  // namespace launchcheck::dry
