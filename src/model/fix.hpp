#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/installation.hpp"
#include "model/scenario.hpp"

namespace launchcheck {

/// The settings that a fix alters, with their new values.
struct Change {
  std::optional<Dim3> block;
  std::optional<Dim3> grid;
  std::optional<Dim3> cluster;
  std::optional<std::int64_t> dynamic_smem;
  std::optional<std::int64_t> opt_in;
  std::optional<bool> non_portable_cluster;
  std::optional<std::int64_t> argument_bytes;
  std::optional<std::int64_t> launch_bounds;
  std::optional<std::int64_t> regs;
  std::optional<std::int64_t> static_smem;
  std::optional<std::int64_t> stack;
  std::optional<std::int64_t> params;
  std::optional<std::vector<CodeTarget>> compiled_for;  ///< the one that is added comes last
  std::optional<Version> toolkit;
  std::optional<Version> driver;
  std::optional<Capability> gpu;
  std::optional<std::int64_t> smem_mode;
  std::optional<std::int64_t> cluster_mode;
  std::optional<bool> force_ptx_jit;
  std::optional<bool> disable_ptx_jit;
  std::optional<std::int64_t> free_mib;
  std::optional<std::int64_t> tmem_columns;

  template <typename Visit>
  static constexpr void declare(Visit visit) {
    visit({"block"}, &Change::block);
    visit({"grid"}, &Change::grid);
    visit({"cluster"}, &Change::cluster);
    visit({"dynamic_smem"}, &Change::dynamic_smem);
    visit({"opt_in"}, &Change::opt_in);
    visit({"non_portable_cluster"}, &Change::non_portable_cluster);
    visit({"argument_bytes"}, &Change::argument_bytes);
    visit({"launch_bounds"}, &Change::launch_bounds);
    visit({"regs"}, &Change::regs);
    visit({"static_smem"}, &Change::static_smem);
    visit({"stack"}, &Change::stack);
    visit({"params"}, &Change::params);
    visit({"compiled_for"}, &Change::compiled_for);
    visit({"toolkit"}, &Change::toolkit);
    visit({"driver"}, &Change::driver);
    visit({"gpu"}, &Change::gpu);
    visit({"smem_mode"}, &Change::smem_mode);
    visit({"cluster_mode"}, &Change::cluster_mode);
    visit({"force_ptx_jit"}, &Change::force_ptx_jit);
    visit({"disable_ptx_jit"}, &Change::disable_ptx_jit);
    visit({"free_mib"}, &Change::free_mib);
    visit({"tmem_columns"}, &Change::tmem_columns);
  }

  friend bool operator==(const Change&, const Change&) = default;
};

static_assert(declares_every_member<Change>());

/// The idea of a fix, which is what its sentence has to get across.
enum class Remedy : char {
  kRequiredBlock,
  kNonEmptyBlock,
  kSmallerBlock,
  kBlockWithinAxes,
  kSwapGridAndBlock,
  kNonEmptyGrid,
  kGridAlongX,
  kGridAlongXAndY,
  kFewerBlocks,
  kResidentGrid,
  kOtherCluster,
  kOptIn,
  kSmemMode,
  kUnsetJitVariable,
  kFreeMemory,
  kLessDynamicSmem,
  kLessStaticSmem,
  kLessTensorMemory,
  kDynamicArrays,
  kExactArguments,
  kSmallerParameters,
  kSmallerStack,
  kStacksWithinMemory,
  kRegisterCap,
  kAddBounds,
  kChangeBounds,
  kAddTarget,
  kAddTargetWithOlderToolkit,
  kNewerLibrary,  ///< this and the next take the place of those two for a library of NVIDIA's
  kOlderLibrary,
  kOlderToolkit,
  kNewerDriver,
  kForwardCompatibility,  ///< the changed driver is the one whose libraries the package holds
  kOlderDriver,
  kGpuForBuild,
  kGpuForLaunch,
  kTorchTargets,  ///< kAddTarget, as PyTorch's build of an extension takes it
  kFetchAgain,
  kNewerLaunchcheck,
  kBuildForCpu,  ///< the subject is the CPU
  kOlderImage,
  kSkipImageCheck,
  kPreload,      ///< the subject is the call that loads the libraries
  kLibraryPath,  ///< the subject is the list of folders
  // These have an installation.
  kOtherBuild,
  kInstallLibraries,
  kNewerCompiler,
  kBuildFromSource,
  kNewerRelease,
  kOwnCpuBuild,
  kJetPackBuild,
  kNoBuild,
  kOlderRelease,
  kReinstall,
  kOtherPython,  ///< the destination's Python is the one that has the build
  kWsl,
  kNotForThisGpu,  ///< the subject is the oldest GPU that the package is written for
};

/// A way to clear a finding. The model gives it no words: advice/sentences.hpp makes those.
struct Fix {
  Remedy remedy{};
  Change change;
  bool safe = false;              ///< it cannot change the program's results
  std::int64_t most_threads = 0;  ///< for kSmallerBlock
  std::int64_t most_blocks = 0;   ///< above 0 if the grid is cut, so that a cooperative launch stays resident
  std::vector<Capability> gpus;   ///< for a change of GPU: all on which the launch fits, oldest first
  std::optional<Installation> installation;
  std::string subject;   ///< a name that the sentence needs, for the remedies that say so
  std::string sentence;  ///< made last, for someone who does not write CUDA C++; else empty
};

Scenario with_change(Scenario scenario, const Change& change);

}  // namespace launchcheck
