#pragma once

#include "files/open_files.hpp"
#include "files/system_calls.hpp"
#include "protocol/descriptor.hpp"

namespace launchcheck {

/// A program that asks for this path is told that it exists, if it runs under a guard.
inline constexpr const char* kGuardedPath = "/proc/launchcheck-guards-files";

/// Carries out the system calls of a dry run's program on an Overlay. The kernel gets a call as it stands only if it
/// reads, or is about something exempt; any other gets a path in the overlay's folder, or is answered here.
class Interceptor {
 public:
  Interceptor(Overlay& overlay, Tracing& tracing) : overlay_(overlay), tracing_(tracing), open_files_(overlay) {}

  /// Deals with a stop or the end of a thread.
  void handle(Tracing::Event event);
  /// Tells the overlay of the files that any process is writing now.
  void note_unfinished_files(bool for_good);

 private:
  class Call;

  void on_call(Tracee& tracee);
  void on_signal(pid_t thread, int signal);
  void note_unfinished_files_of(pid_t thread, bool for_good);

  Overlay& overlay_;
  Tracing& tracing_;
  OpenFiles open_files_;
  /// Listings under way, by the position that their descriptors have been given.
  std::map<long, std::deque<Overlay::Entry>> listings_;
  long last_listing_ = 0;
  std::map<std::string, Descriptor> socket_folders_;
};

}  // namespace launchcheck
