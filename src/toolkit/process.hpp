#pragma once

#include <string>
#include <vector>

namespace launchcheck {

struct ProcessResult {
  int status = 0;      ///< the exit status, or 128 plus the signal
  std::string output;  ///< standard output and standard error
};

/// Runs a program without a shell, in `directory` if one is given. Throws if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command, const std::string& directory = "");

/// The null-terminated list that exec wants. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);
/// A wait status as a shell shows it.
int shell_status(int wait_status);

}  // namespace launchcheck
