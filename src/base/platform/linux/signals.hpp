#pragma once

#include <functional>

namespace launchcheck {

/// For a child, before exec: the signal settings that this process was given. A tool must be able to wait for its own
/// children, so only a watched program inherits an ignored SIGCHLD.
void restore_signals(bool is_watched_program);

/// While it lives, the signals that would end this process go to `listen`, on another thread.
class SignalListener {
 public:
  explicit SignalListener(std::function<void(int signal, int sender)> listen);
  ~SignalListener();
  SignalListener(const SignalListener&) = delete;
  SignalListener& operator=(const SignalListener&) = delete;
};

/// Returns once the listener has had every signal that was sent before.
void catch_up_on_signals();

/// False for a signal that this process was told to ignore, as by nohup.
bool is_heeded(int signal);

}  // namespace launchcheck
