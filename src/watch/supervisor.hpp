#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace launchcheck {

struct Supervision {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  ///< set for the program, over our own
  std::optional<double> timeout_seconds;
};

struct Ending {
  int status = 0;  ///< as a shell shows it
  bool timed_out = false;
};

/// Runs a program with our own streams, passes on the signals sent to us, and calls `tick` many times a second.
/// Throws if it cannot be started.
Ending supervise(const Supervision& supervision, const std::function<void()>& tick);

}  // namespace launchcheck
