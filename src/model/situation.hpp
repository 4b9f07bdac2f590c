#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/image_choice.hpp"
#include "model/occupancy.hpp"
#include "model/scenario.hpp"

namespace launchcheck {

/// Where the code that runs comes from, and so how far its numbers can be trusted.
enum class CodeSource {
  kCubin,
  kEstimatedPtx,  ///< the driver compiles PTX, and ptxas or the user says what comes out
  kUnreadPtx,     ///< the driver compiles PTX from the input, and nothing says what comes out
  kStatedPtx,     ///< the user names a PTX target, and gives no count for it
  kAssumedPtx,    ///< a log shows no cubin for the GPU, and cannot show PTX
  kRecompiled,    ///< a Triton cache holds code for another GPU, and Triton would compile anew
  kUnreadable,
  kNone,
};

/// What CUDA calls the kernel's maxThreadsPerBlock.
std::int64_t largest_block(const Architecture& arch, const Resources& resources);

/// A scenario with the image chosen and the numbers that follow from it: what the rules look at.
class Situation {
 public:
  explicit Situation(const Scenario& asked);

  const Scenario& scenario;
  const Gpu& gpu;
  const Architecture& arch;
  const Launch& launch;

  CodeSource source = CodeSource::kCubin;
  Suitability suits = Suitability::kNative;
  std::optional<CodeTarget> target;
  const Build* build = nullptr;  ///< the chosen one, where there is an input
  Resources resources;
  /// A register count that belongs to a cubin which this GPU does not run.
  std::optional<std::int64_t> other_regs;
  /// The toolkit that built the code, and the runtime that starts it. A bare cubin or PTX file has no runtime.
  std::optional<Version> toolkit;
  std::optional<Version> runtime;

  /// Every target that the kernel was built for.
  std::vector<CodeTarget> all_targets() const;
  bool compiled_by_driver() const;
  bool hidden_by_damage() const { return source == CodeSource::kUnreadable && build->info.damaged; }
  /// ptxas would have given the registers, but is missing or could not do its work. No ptxas can for unlinked code.
  bool lacks_estimate() const {
    if (source != CodeSource::kUnreadPtx || build == nullptr) return false;
    const auto cause = build->no_estimate.find(arch.capability);
    return cause != build->no_estimate.end() && cause->second.find("Unresolved extern") == std::string::npos;
  }
  /// The architecture whose limits the compiler applied: the target's, else the GPU's.
  const Architecture& target_arch() const;
  /// True if no compiler has yet accepted these numbers.
  bool unproven(const std::optional<std::int64_t>& stated) const;

  std::optional<std::int64_t> threads() const;
  /// A block of one thread stands for the size that the kernel requires.
  bool takes_required_block() const;
  /// True if a block is given and within the GPU's own limits.
  bool block_is_valid() const;
  std::int64_t static_smem() const { return resources.static_smem.value_or(0); }
  std::int64_t most_opt_in() const { return largest_opt_in(arch, static_smem()); }
  bool opt_in_refused() const;
  std::int64_t dynamic_smem_limit() const;
  std::optional<Dim3> cluster() const;
  bool allows_large_cluster() const;
  /// The blocks that one unit of the grid stands for: with `__block_size__`, the grid counts clusters.
  std::int64_t blocks_per_grid_unit() const;
  /// Needs a grid.
  std::int64_t grid_blocks() const { return Dim3{launch.grid->volume(), blocks_per_grid_unit()}.volume(); }

  std::int64_t max_block() const { return largest_block(arch, resources); }
  BlockDemand demand() const;
  /// Blocks that one SM holds; an upper bound if a number is missing. Needs a valid block.
  std::int64_t resident_blocks() const;

 private:
  void choose_from_input(const Kernel& kernel);
  void choose_from_stated();
};

}  // namespace launchcheck
