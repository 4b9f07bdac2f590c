#pragma once

#include <map>
#include <tuple>

#include "protocol/memory_ledger.hpp"

namespace launchcheck::dry {

using protocol::Holding;
using protocol::MemoryRole;

/// Bytes that were taken from a GPU, and must be given back in the same way.
struct Charge {
  Holding* holding = nullptr;  ///< null if nothing was taken
  std::int64_t bytes = 0;
  std::int64_t doubt = 0;
  std::int64_t* packed = nullptr;  ///< the sum of all that share pages with it
  std::int64_t page = 0;
  std::int64_t tensor_bytes = 0;  ///< in a segment of PyTorch's
};

/// One process's part in the ledger of a dry run's memory. GPUs are numbered as the machine numbers them.
class Accounts {
 public:
  explicit Accounts(protocol::MemoryLedger& ledger) : ledger_(ledger) {}

  protocol::GpuAccount& gpu(std::size_t number) { return ledger_.gpus[number % protocol::MemoryLedger::kGpus]; }
  /// Where the ledger has no room for another site, this is the holding that has none.
  Holding& holding(std::size_t gpu, MemoryRole role, std::uint16_t site = 0);

  void add(Holding& holding, std::int64_t bytes);
  void move(Holding& from, Holding& to, std::int64_t bytes) {
    add(from, -bytes);
    add(to, bytes);
  }

  /// Records the GPU's peaks and its history, once a change is complete.
  void note_change(std::size_t gpu);
  /// The same for a change that can raise no peak.
  void note_sample(std::size_t gpu);
  /// Frees what processes held that have ended. They cannot be relied on to do it, as they may be killed.
  void release_ended(std::size_t gpu);

 private:
  Holding* claim(std::size_t most);
  void release(Holding& holding);
  void change(Holding& holding, std::int64_t bytes);

  protocol::MemoryLedger& ledger_;
  std::map<std::tuple<std::uint8_t, MemoryRole, std::uint16_t>, Holding*> own_;
  std::map<std::pair<std::uint8_t, MemoryRole>, Holding> unlisted_;
  std::array<std::int64_t, protocol::MemoryLedger::kGpus> own_bytes_{};
  int process_ = 0;
};

}  // namespace launchcheck::dry
