#pragma once

// The device memory of a dry run, counted in the memory that all its processes share.
//
// An allocation sends no message and takes no lock here, since a process may be killed at any moment. Each Holding has
// one writer, and the totals are atomic sums. Only the breakdown at the peak can be blurred by a race.

#include <array>
#include <cstdint>

namespace launchcheck::protocol {

/// What bytes are held for. Those before kCached cannot be done without.
enum class MemoryRole : std::uint8_t {
  kContext,    ///< with code, stacks and the libraries' handles
  kWorkspace,  ///< that a library asked for
  kProgram,
  kCached,  ///< by PyTorch, in segments that hold a tensor too
  kIdle,    ///< in segments that hold none, which PyTorch frees when it runs short
  kDoubt,   ///< not held: what the estimates in force may be short by
};
inline constexpr std::size_t kMemoryRoles = 6;

/// The bytes that one process holds on one GPU in one role, from one call site.
struct Holding {
  std::int32_t process;  ///< 0 once it has ended
  std::uint8_t gpu;
  MemoryRole role;
  std::uint16_t site;  ///< as launchcheck numbered it; 0 for none
  std::int64_t bytes;
  /// A new peak copies nothing. A holding saves its bytes when it first changes after one.
  std::int64_t saved_bytes;
  std::uint64_t saved_at;

  std::int64_t bytes_at(std::uint64_t peak_number) const { return saved_at == peak_number ? saved_bytes : bytes; }
};

struct GpuAccount {
  /// The most that was held and needed during some allocations, in MiB.
  struct Sample {
    std::uint32_t held;
    std::uint32_t needed;
  };
  static constexpr std::size_t kSamples = 256;

  std::array<std::int64_t, kMemoryRoles> bytes;
  std::int64_t most_held;
  std::int64_t most_needed;
  std::uint64_t peak_number;  ///< counts the times that `most_needed` rose
  std::int64_t most_pinned;
  /// The most that was pinned or in doubt, since the program last had to cope with a refusal.
  std::int64_t tightest;
  std::uint64_t changes;
  std::uint32_t sample_shift;  ///< each sample covers 2 to this power of the changes
  std::uint32_t convolves;     ///< cuDNN would take spare memory for workspaces, which changes PyTorch's segments
  std::array<Sample, kSamples> samples;

  std::int64_t of(MemoryRole role) const {
    return __atomic_load_n(&bytes[static_cast<std::size_t>(role)], __ATOMIC_RELAXED);
  }
  std::int64_t needed() const {
    return of(MemoryRole::kContext) + of(MemoryRole::kWorkspace) + of(MemoryRole::kProgram);
  }
  /// What stays when PyTorch has freed all that it can.
  std::int64_t pinned() const { return needed() + of(MemoryRole::kCached); }
  std::int64_t held() const { return pinned() + of(MemoryRole::kIdle); }
};

struct MemoryLedger {
  static constexpr std::size_t kGpus = 64;
  static constexpr std::size_t kHoldings = 8192;

  std::array<GpuAccount, kGpus> gpus;
  std::uint32_t holdings_used;
  std::array<Holding, kHoldings> holdings;
};

}  // namespace launchcheck::protocol
