#include "base/platform/linux/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <semaphore>
#include <thread>
#include <tuple>

#include "base/platform.hpp"
#include "base/unfinished.hpp"

namespace launchcheck {
namespace {

struct Interruption {
  std::mutex lock;
  std::function<void(int, int)> listener;
  bool is_awaited = false;
  std::counting_semaphore<> caught_up{0};
};

/// Pending signals are taken lowest first, so this one comes after all that we listen for.
constexpr int kLastInLine = SIGURG;

/// Never destroyed, since the thread that waits for signals runs until the process ends.
Interruption& interruption() {
  static auto& state = *new Interruption;
  return state;
}

sigset_t given_mask;
bool child_signal_was_ignored = false;

void await_signals(sigset_t awaited) {
  for (siginfo_t info;;) {
    if (sigwaitinfo(&awaited, &info) < 0) continue;
    const std::lock_guard held(interruption().lock);
    if (info.si_signo == kLastInLine) {
      if (info.si_pid == getpid()) interruption().caught_up.release();
    } else if (interruption().listener) {
      interruption().listener(info.si_signo, info.si_pid);
    } else if (is_heeded(info.si_signo)) {
      remove_unfinished();
      pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr);
      std::raise(info.si_signo);
    }
  }
}

}  // namespace

bool is_heeded(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

void platform::prepare_process() {
  // A file that we open must not take the number of a closed stream. Standard output still fails when it is written.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", (stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
  }
  // A handler, unlike SIG_IGN, does not outlive exec.
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (is_heeded(signal)) std::signal(signal, [](int /*signal*/) {});
  }
  child_signal_was_ignored = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;  // exit statuses would be lost
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, kLastInLine})
    sigaddset(&awaited, signal);
  pthread_sigmask(SIG_BLOCK, &awaited, &given_mask);
  std::thread(await_signals, awaited).detach();
  interruption().is_awaited = true;
}

void restore_signals(bool is_watched_program) {
  std::signal(SIGCHLD, is_watched_program && child_signal_was_ignored ? SIG_IGN : SIG_DFL);
  sigprocmask(SIG_SETMASK, &given_mask, nullptr);
}

void catch_up_on_signals() {
  constexpr std::chrono::seconds kPatience(5);
  if (interruption().is_awaited && kill(getpid(), kLastInLine) == 0)
    std::ignore = interruption().caught_up.try_acquire_for(kPatience);
}

SignalListener::SignalListener(std::function<void(int, int)> listen) {
  const std::lock_guard held(interruption().lock);
  interruption().listener = std::move(listen);
}

SignalListener::~SignalListener() {
  const std::lock_guard held(interruption().lock);
  interruption().listener = nullptr;
}

}  // namespace launchcheck
