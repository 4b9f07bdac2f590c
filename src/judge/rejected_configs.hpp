#pragma once

#include <functional>
#include <map>

#include "model/verdict.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// The configurations that Triton and Inductor refuse themselves. Whether one is a failure is known only at the end.
class RejectedConfigs {
 public:
  /// How often a process has launched a kernel so far; any kernel, if the name is empty.
  using LaunchCount = std::function<std::uint64_t(int process, const std::string& kernel)>;

  /// `gpu` is null if it is not known.
  void add(const protocol::RejectedConfig& config, GpuHandle gpu, CallRecord record, const LaunchCount& launches);

  struct Outcome {
    std::vector<Verdict> failures;   ///< one for each kernel and line; the GPU may be null
    std::vector<std::string> notes;  ///< one for each kernel
  };
  Outcome settle(bool program_failed, const LaunchCount& launches) const;

 private:
  struct Rejected {
    protocol::RejectedConfig what;
    GpuHandle gpu;
    CallRecord call;
    bool by_autotuner = false;
    std::uint64_t launches_before = 0;

    /// An autotuner may well choose another kernel.
    std::string successor() const { return by_autotuner ? "" : what.kernel; }
  };
  using Group = std::vector<const Rejected*>;

  static std::vector<std::string> configurations_in(Group group);
  static Verdict failure_of(const Rejected& rejected, const Group& at_its_line);
  static std::string note_on(const Group& of_one_kernel);

  std::vector<Rejected> rejected_;  ///< the latest last
};

}  // namespace launchcheck
