#pragma once

#include <optional>

#include "files/guard.hpp"

namespace launchcheck {

struct Ending {
  int status = 0;  ///< as a shell shows it
  bool timed_out = false;
  int interruption = 0;  ///< the signal by which the user asked for the run to end
  /// The names of the program's descendants that were still running, and whether one of them has used CUDA.
  std::vector<std::string> survivors;
  bool a_survivor_uses_cuda = false;
};

/// How a program's descendants are known once their parents have gone.
struct Descent {
  std::string marker;          ///< in their environment, and among their mappings once they use CUDA
  FileGuard* guard = nullptr;  ///< whose tracer has all of them, if there is one
};

/// Runs a program with our own streams, and passes on the signals that only we were sent. Its descendants get a few
/// seconds to end after it. Throws if it cannot be started.
Ending supervise(const ProcessSetup& program, const Descent& descent, std::optional<double> timeout_seconds);

}  // namespace launchcheck
