#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files/registers.hpp"

namespace launchcheck {

class Tracee;

/// What ptrace needs kept from one stop to the next.
struct Tracing {
  /// A call that runs with other arguments than the program gave.
  struct Diversion {
    Registers before;
    std::function<long(Tracee&, long)> amend_result;
    int stops_left;
  };
  struct Thread {
    std::uint64_t scratch = 0;  ///< memory in its process for the paths that we put in
    std::optional<Diversion> diversion;
    std::size_t copies_seen = 0;  ///< for OpenFiles
  };
  struct Event {
    pid_t thread;
    int status;
  };

  /// Has no value once no thread is left.
  std::optional<Event> next_event();

  std::map<pid_t, Thread> threads;
  std::deque<Event> postponed;
  /// Linux before 4.8 and gVisor report the start of a call after seccomp's stop, and later kernels do not.
  std::optional<int> stops_after_seccomp;
};

/// A stopped thread of the program. One of pass(), answer(), divert() and retry() lets it go on.
class Tracee {
 public:
  /// Thrown if the thread is killed meanwhile.
  struct Gone {};
  /// Thrown by a step that needed calls of its own, after which the program's call must start again.
  struct Retry {};

  Tracee(Tracing& tracing, pid_t id, bool is_at_call = true);

  pid_t id() const { return id_; }
  Tracing::Thread& state() { return tracing_.threads[id_]; }
  const SystemCall& call() const { return call_; }
  std::uint64_t argument(int index) const { return call_.arguments.at(static_cast<std::size_t>(index)); }
  int number_argument(int index) const { return static_cast<int>(argument(index)); }
  std::uint64_t site() const { return before_.next_instruction(); }
  unsigned long event_message() const;
  std::string proc_path(std::string_view name) const;

  // These throw SystemError for a bad address.
  std::string read_text(std::uint64_t address) const;
  void read(std::uint64_t address, void* to, std::size_t bytes) const;
  void write(std::uint64_t address, const void* from, std::size_t bytes) const;
  /// Copies bytes and a closing zero into the process, until its next stop. May throw Retry.
  std::uint64_t lend(std::string_view bytes);
  /// Makes sure that lend() will not throw Retry.
  void reserve_scratch(std::uint64_t site = 0);

  /// Has the thread make a call of ours, which must not block. At a stop for a signal, `site` is that of any call.
  long make_call(const SystemCall& call, std::uint64_t site = 0);
  bool has_made_calls() const { return signal_mask_.has_value(); }

  void pass();
  void answer(long result);
  void divert(const SystemCall& call, std::function<long(Tracee&, long)> amend_result = {});
  /// Starts the program's call again, or the instruction that raised the signal.
  void retry();
  /// For the stop at the end of a diverted call.
  void finish_diversion();

  /// Passes the first call of a run, and learns Tracing::stops_after_seccomp from it.
  void calibrate();

 private:
  Registers registers() const;
  void set_registers(Registers values) const;
  void run_to_call_stop();
  void resume();

  Tracing& tracing_;
  pid_t id_;
  bool is_at_call_;
  Registers before_;
  SystemCall call_;
  std::size_t scratch_used_ = 0;
  std::optional<std::uint64_t> signal_mask_;  ///< the program's own, while our calls block all signals
  bool was_asked_to_stop_ = false;
};

}  // namespace launchcheck
