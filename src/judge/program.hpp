#pragma once

// The judge reads no file and starts no process. It asks for what needs either through these, and through a Locator.

#include "check/kernel_set.hpp"
#include "model/verdict.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// Whether one of NVIDIA's libraries has code for a GPU and its driver.
struct LibrarySupport {
  std::optional<Verdict> failure;
  int status = 0;     ///< the library's own
  std::string doubt;  ///< why it could not be judged
};

/// What the program has loaded: its device code, NVIDIA's libraries and the driver.
class ProgramCode {
 public:
  /// With ptxas's numbers where `gpu` would compile it, if `estimates`; or an unknown_kernel() that says why not.
  virtual KernelHandle kernel(std::uint32_t number, const std::string& symbol, Capability gpu, bool estimates,
                              bool forces_jit) = 0;
  /// The same for a live call, whose code is looked up in its binary. Null if the call names no kernel.
  virtual KernelHandle kernel_of(const protocol::Observation& seen, Capability gpu) = 0;
  virtual LibrarySupport support_of(const protocol::LibraryUse& use, const Scenario& target) = 0;
  /// A real GPU and its driver. The GPU is null if its limits are not known.
  virtual Scenario target_of(const protocol::RealDevice& device) = 0;

 protected:
  ~ProgramCode() = default;
};

/// What `--rescue` has done about a call. A failure that stays comes back with why, or with what `--rescue` would do.
class Rescues {
 public:
  virtual Verdict after_rescue(Verdict unaided, const protocol::KernelCall& dry_call) = 0;
  /// Empty unless the launch was rescued, and succeeded.
  virtual std::optional<Verdict> rescued(const protocol::Observation& seen) const = 0;
  virtual Verdict not_rescued(Verdict failure, const protocol::Observation& seen) = 0;

 protected:
  ~Rescues() = default;
};

}  // namespace launchcheck
