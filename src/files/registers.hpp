#pragma once

// What tracing needs to know of a CPU. x86_64/ and aarch64/ implement it.

#include <sys/types.h>
#include <sys/user.h>

#include <array>
#include <cstdint>

namespace launchcheck {

struct SystemCall {
  long number = -1;  ///< negative for none
  std::array<std::uint64_t, 6> arguments{};
};

/// Those of a stopped thread.
struct Registers {
  static const std::uint32_t kArchitecture;  ///< as seccomp numbers it

  /// The call that the thread is entering.
  SystemCall call() const;
  void set_call(const SystemCall& call);
  /// Has the thread make `call` with the instruction that ends at `site`.
  void aim_at(std::uint64_t site, const SystemCall& call);
  std::uint64_t next_instruction() const;
  long result() const;
  void set_result(long value);
  /// At a stop around a system call that does not fail with ENOSYS.
  bool is_before_call() const;
  /// Tells the kernel which call is under way, where set_call() and these registers alone do not.
  static void announce(pid_t thread, long number);

  user_regs_struct values{};
};

}  // namespace launchcheck
