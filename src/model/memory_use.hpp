#pragma once

#include "model/call_record.hpp"

namespace launchcheck {

/// What one place had allocated.
struct MemoryShare {
  std::optional<SourceLocation> location;
  std::string name;  ///< "train.py:12", or what stands for a place that has no line
  std::int64_t bytes = 0;
};

/// Where the memory of a dry run's fullest GPU went, in bytes. The parts are those of the moment of the greatest need.
struct MemoryUse {
  std::int64_t total = 0;    ///< the GPU's
  std::int64_t peak = 0;     ///< the most that was held
  std::int64_t needed = 0;   ///< the same without what PyTorch had only cached
  std::int64_t pinned = 0;   ///< the same without what PyTorch could have freed
  std::int64_t refused = 0;  ///< how far beyond `needed` the request would have gone that ended the program
  std::int64_t context = 0;
  std::int64_t workspaces = 0;
  std::int64_t preallocated = 0;    ///< of the program's, by JAX, which may need far less
  std::vector<MemoryShare> shares;  ///< of the program, largest first
  std::int64_t doubt = 0;           ///< above 0 if the program fits by less than the estimates may be wrong: that much
  std::int64_t at_worst = 0;        ///< what it pins if the estimates are short by all their doubt
  /// The most that was held and needed in each stretch of the run's allocations, in MiB.
  std::vector<std::int64_t> held_history, needed_history;

  std::int64_t program() const { return needed - context - workspaces; }
  std::int64_t cached() const { return peak - needed; }
};

}  // namespace launchcheck
