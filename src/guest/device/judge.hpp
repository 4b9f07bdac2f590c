#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "guest/abi/launch.hpp"
#include "guest/device/status.hpp"
#include "protocol/dry_messages.hpp"
#include "protocol/memory_ledger.hpp"

namespace launchcheck::dry {

struct Kernel;
struct Module;

/// All that the device needs from outside. It reads no image and holds no rule for launches, so it asks. In a dry run
/// launchcheck answers, through fronts/shared/remote_judge.cpp; a unit test answers for itself.
class Judge {
 public:
  virtual ~Judge() = default;

  struct LaunchReply {
    Status status;
    std::size_t stack = 0;  ///< that each thread needs; 0 for a repeated launch
  };
  /// Checks and records a launch. A `refusal` is one that the device has found itself, whatever the launch's size.
  virtual LaunchReply launch(Kernel* kernel, const abi::KernelLaunch& launch, Status refusal, bool chevrons) = 0;
  /// These two record a failure, and return what the program is to be told.
  virtual Status opt_in_failed(Kernel& kernel, int bytes) = 0;
  virtual Status load_failed(Kernel& kernel, Status refusal) = 0;

  /// Each of these is empty if it cannot be answered.
  virtual std::optional<protocol::KernelFigures> figures(Kernel& kernel, protocol::KernelQuery query) = 0;
  virtual std::optional<std::vector<protocol::Parameter>> parameters(Kernel& kernel) = 0;
  virtual std::optional<protocol::InitialValue> variable(Module& module, const std::string& name) = 0;

  /// `destination` is the program's variable for the address, by which a second try is recognised. Returns true if the
  /// program is to get the memory all the same.
  virtual bool memory_refused(const void* destination, protocol::OutOfMemory shortage) = 0;
  virtual void memory_granted(const void* destination, std::size_t bytes) = 0;
  virtual protocol::MemoryLedger& memory_ledger() = 0;
  /// The number of the place that is now allocating so many bytes; 0 if it is not known.
  virtual std::uint16_t call_site(std::size_t bytes) = 0;

  /// Tells the user of a limit of the emulation.
  virtual void caveat(const std::string& text) = 0;
  /// Runs what may wait for another thread's CUDA call, and lets such calls in meanwhile.
  virtual void unlocked(const std::function<void()>& work) = 0;
};

}  // namespace launchcheck::dry
