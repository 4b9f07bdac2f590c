#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hardware/gpu.hpp"
#include "model/block_limits.hpp"
#include "model/call_record.hpp"
#include "model/image.hpp"
#include "schema/launch.hpp"

namespace launchcheck {

/// One kernel in one image.
struct Build {
  ImageInfo info;
  std::optional<Resources> resources;  ///< empty if the image was not read, or lacks the kernel
  bool lacks_kernel = false;
  /// For PTX: what ptxas made of it for each GPU.
  std::map<Capability, Resources> estimates;
  /// For PTX: why ptxas gave no estimate for a GPU.
  std::map<Capability, std::string> no_estimate;
};

/// The functions that a kernel calls.
struct KernelCalls {
  /// Symbols of the first few that it calls directly and that are compiled apart (-rdc). Its bounds do not cap their
  /// registers.
  std::vector<std::string> linked_functions;
  bool launches = false;  ///< it or one of its callees launches a kernel
};

/// A kernel as an input holds it.
struct Kernel {
  std::string symbol;
  std::string name;  ///< demangled
  std::string file;
  std::vector<Build> builds;
  bool lists_all_images = true;
  /// The compiler accepted it, so the limits that only a compiler enforces hold.
  bool compiled = false;
  std::optional<Version> runtime;
  /// The launch that a Triton cache states. Such a kernel is compiled anew for each kind of GPU.
  std::optional<Launch> triton_launch;
  std::optional<std::vector<Capability>> answers_for;  ///< as in its Module
  KernelCalls calls;
  std::optional<SourceLocation> defined_at;  ///< for one that was compiled from source

  template <typename Visit>
  static constexpr void declare(Visit visit) {
    visit({"lists_all_images"}, &Kernel::lists_all_images);
    visit({"compiled"}, &Kernel::compiled);
    visit({"runtime"}, &Kernel::runtime);
    visit({"triton_launch"}, &Kernel::triton_launch);
  }

  bool is_recompiled_for(Capability gpu) const {
    if (!triton_launch) return false;
    const auto& cached = builds.front().info.target;
    return cached && cached->capability != gpu;
  }
};

static_assert(declares_every_member<Kernel, 7>(), "all but the names, places, builds, calls and `answers_for`");

struct KernelName {
  std::string symbol;
  std::string kernel;  ///< demangled
};

struct LaunchSite;

/// One question: does this launch of this kernel succeed on this GPU?
struct Scenario {
  GpuHandle gpu;
  std::optional<Version> driver;
  std::optional<Version> toolkit;
  Launch launch;
  /// These tell a stated 0 from none, so that it can replace what a Triton cache states.
  bool states_dynamic_smem = false;
  bool states_cooperative = false;

  std::shared_ptr<const Kernel> kernel;  ///< null where there is no input
  /// Numbers and targets that the user states. They replace the kernel's.
  Resources stated;
  std::vector<CodeTarget> compiled_for;

  KernelName named;                            ///< the name or pattern that the user gave
  std::string origin;                          ///< the table row that asks, as "launches.csv:12"
  std::shared_ptr<const CallRecord> recorded;  ///< for a row that `run --record` wrote
  std::shared_ptr<const LaunchSite> site;      ///< for a launch that was read from source
  bool gpu_is_own_target = false;  ///< no GPU was named or found, so this is one that the inputs were built for
};

}  // namespace launchcheck
