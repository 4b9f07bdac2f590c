#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "protocol/descriptor.hpp"

namespace launchcheck {

struct ProcessSetup {
  std::vector<std::string> command;
  std::string directory;                           ///< ours if empty
  std::map<std::string, std::string> environment;  ///< set over our own
  int input = -1;                                  ///< ours if negative
  int output = -1;                                 ///< the same, for both standard output and standard error
  bool is_watched_program = false;
  /// Runs in the new process but in our memory, so it may only make system calls. Returns 0 or an errno.
  std::function<int()> before_exec;
  std::string refusal;  ///< the message if that fails
};

/// The one way to start a process. It has no shell, and is killed if the calling thread ends first. Throws if it cannot
/// be started.
pid_t start_process(const ProcessSetup& setup);

/// The exit status, or 128 plus the signal.
int wait_for_process(pid_t process);

struct Pipe {
  Descriptor reading;
  Descriptor writing;
  Pipe();
};

}  // namespace launchcheck
