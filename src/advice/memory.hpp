#pragma once

// What to do about a program that runs out of device memory.

#include "hardware/gpu.hpp"
#include "model/memory_use.hpp"

namespace launchcheck {

/// "640 MiB" or "14.6 GiB".
std::string memory_in_words(std::int64_t bytes);

/// What the program was doing when it ran out.
struct Shortage {
  enum class Stage : char { kOther, kLoadingWeights, kOptimizer };
  Stage stage = Stage::kOther;
  bool is_pytorch = false;
  bool ran_on = false;              ///< past the limit, so that the run shows the need of the whole job
  std::int64_t fragments = 0;       ///< cached by PyTorch, in pieces that it could neither use nor free
  bool is_expandable = false;       ///< its segments are
  bool has_slow_attention = false;  ///< in bfloat16, for which this GPU has only the kind that keeps every score
};

struct MemoryAdvice {
  std::vector<std::string> notes;
  std::vector<std::string> fixes;  ///< best first
};

MemoryAdvice advice_for(const Shortage& shortage, const MemoryUse& use, const Gpu& gpu);

/// The lines that tell where the memory of any dry run went.
std::vector<std::string> notes_on(const MemoryUse& use, const Gpu& gpu);

}  // namespace launchcheck
