#pragma once

// A worker is a process of ours that runs trials one after another, since a dry run takes over its process's signals
// and view of the files. It is asked over its standard input, and ends when that closes.
//
// For a Python function its program is python/launchcheck/_trials.py, which imports once and forks for each trial. That
// is one long dry run, so the code and symbols that one trial has read serve the next. Python keeps such a worker for
// each GPU, and lends it to one sweep after another.

#include <sys/socket.h>

#include "protocol/descriptor.hpp"
#include "sweep/trial.hpp"
#include "watch/session.hpp"

namespace launchcheck {

/// Makes `launchcheck sweep` a worker, for a "command" or a "function".
inline constexpr const char* kWorkerVariable = "LAUNCHCHECK_SWEEP_WORKER";
/// The descriptors of the workers that Python keeps, one for each GPU.
inline constexpr const char* kKeptWorkersVariable = "LAUNCHCHECK_SWEEP_KEPT_WORKERS";

/// One end of a pair of sockets that carries whole values.
class Line {
 public:
  explicit Line(int socket) : socket_(socket) {}
  static std::pair<Line, Line> pair();

  int get() const { return socket_.get(); }
  void hang_up() const { shutdown(get(), SHUT_RDWR); }

  template <typename Value>
  void send(const Value& value) {
    std::string bytes;
    protocol::encode(bytes, value);
    send_bytes(bytes);
  }

  /// Empty if the other end has gone.
  template <typename Value>
  std::optional<Value> receive() {
    const auto bytes = receive_bytes();
    return bytes ? std::optional(protocol::Decoder::whole<Value>(*bytes)) : std::nullopt;
  }

  /// Each goes after its length, in eight bytes.
  void send_bytes(std::string_view bytes) const;
  std::optional<std::string> receive_bytes() const;

 private:
  Descriptor socket_;
};

/// How each trial is to be run and judged.
struct DryRuns {
  Watch watch;
  RunStandard standard;
  std::vector<GpuHandle> gpus;
  std::optional<Version> driver;
  void (*print)(const Verdict&, Failure&) = nullptr;
};

void serve_command_trials(const DryRuns& runs);
void serve_function_trials(const DryRuns& runs);

}  // namespace launchcheck
