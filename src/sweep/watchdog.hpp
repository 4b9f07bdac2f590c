#pragma once

#include <set>
#include <stop_token>

#include "base/platform/linux/process.hpp"
#include "sweep/trial.hpp"

namespace launchcheck {

/// In bytes, within the limits of our control groups.
std::int64_t free_host_memory();

struct TrialEnding {
  Cutoff cutoff = Cutoff::kNone;
  std::string excess;  ///< the cutoff in words
  bool was_answered = false;
  std::int64_t milliseconds = 0;
  std::int64_t host_memory = 0;
  int strain = 0;
  std::string last_words;  ///< the line of its output that is likeliest to say why it failed
};

/// Keeps all descendants of this process within a trial's limits. It takes over our standard output and error, which
/// they inherit.
class Watchdog {
 public:
  /// A trial is ended when the other end of `requests` hangs up.
  explicit Watchdog(int requests);

  /// Returns when the program has `ended`, or `answer` can be read. A cutoff leaves the `spared` alive.
  TrialEnding watch(const TrialRequest& limits, const std::stop_token& ended, int answer,
                    const std::set<pid_t>& spared);

  std::set<pid_t> processes() const;
  void end_all_but(const std::set<pid_t>& spared) const;

 private:
  struct Stream {
    Pipe pipe;
    std::string tail;
    void drain();
  };

  int requests_;
  Stream output_, errors_;
};

}  // namespace launchcheck
