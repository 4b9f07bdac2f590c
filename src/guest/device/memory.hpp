#pragma once

#include <array>
#include <functional>
#include <list>

#include "guest/abi/driver.hpp"
#include "guest/device/budget.hpp"
#include "guest/device/contents.hpp"
#include "guest/device/contexts.hpp"
#include "guest/device/judge.hpp"

namespace launchcheck::dry {

/// What a call does to memory. It is done at once, or each time that the graph runs into which it is captured.
using Work = std::function<void()>;

/// The stacks of one GPU's threads.
struct Stacks {
  std::size_t each = protocol::kDefaultStack;
  std::size_t bytes = 0;  ///< beyond what a context starts with
  std::uint32_t shrinkings = 0;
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
  Charge charge;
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

/// Allocates and frees.
class Memory : public AddressSpace {
 public:
  static constexpr std::size_t kGranularity = Budget::kPage;

  Memory(const protocol::EmulatedGpu& kind, Contexts& contexts, Judge& judge);

  const Stacks& stacks() const { return stacks_[contexts_.gpu_number()]; }
  Status resize_stacks(std::size_t each);

  /// Zeroed memory on the current GPU; null for no bytes.
  Status allocate(void** pointer, std::size_t bytes, Origin origin = Origin::kDevice, unsigned flags = 0,
                  Budget::Layout layout = Budget::Layout::kPages);
  Status allocate_from(Pool& pool, void** pointer, std::size_t bytes);
  /// cudaFree, which takes device and managed memory.
  Status free(void* pointer);
  Status register_host(void* start, std::size_t bytes, unsigned flags);
  void release(const Allocation& allocation);
  /// Frees a context's memory, or with null the current GPU's. Variables, pools and reserved addresses outlive both.
  void release_all(const Context* context);

  /// PyTorch has cut a tensor from one of its allocations, or has taken it back.
  void begin_tensor(char* start, std::size_t bytes);
  void end_tensor(const char* start, std::size_t bytes);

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
  Allocation* place(Origin origin, std::size_t bytes, std::size_t alignment);
  bool is_reserved(const char* start, std::size_t bytes);

  const protocol::EmulatedGpu& kind_;
  Contexts& contexts_;
  Judge& judge_;
  std::vector<Stacks> stacks_;

 public:
  Budget budget{kind_, contexts_, judge_};
  Contents contents{*this};
  Handles<PhysicalMemory> physical;
  std::list<Pool> pools = std::list<Pool>(1);  ///< the first is the default one
  Pool* current_pool = &pools.front();

 private:
  std::map<const char*, std::shared_ptr<PhysicalMemory>> mappings_;  ///< they must end before the budget does
};

}  // namespace launchcheck::dry
