#include "watch/supervisor.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <future>

#include "base/error.hpp"
#include "base/platform/linux/signals.hpp"
#include "base/text.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

using namespace std::chrono_literals;

/// Nothing tells a signal that was sent to us from one that was sent to our whole group, which the program has got
/// already. So an idle process waits in the group, and shows which it was by dying or not.
class Witness {
 public:
  Witness() { start(); }
  ~Witness() { stop(); }

  bool also_got(int signal) {
    std::this_thread::sleep_for(10ms);  // a batch system signals one process after another
    const bool died_of_it = stop() == 128 + signal;
    start();
    return died_of_it;
  }

 private:
  void start() {
    try {
      Pipe pipe;
      process_ = start_process({.command = {"/bin/cat"},
                                .environment = {{"LC_ALL", "C"}},
                                .input = pipe.reading.get(),
                                .output = pipe.reading.get()});
      const rlimit no_core{};
      prlimit(process_, RLIMIT_CORE, &no_core, nullptr);
      input_ = std::move(pipe.writing);
    } catch (const Error&) {
      process_ = 0;  // every signal is then passed on
    }
  }

  int stop() {
    input_ = Descriptor();
    return process_ != 0 ? wait_for_process(std::exchange(process_, 0)) : 0;
  }

  pid_t process_ = 0;
  Descriptor input_;
};

std::string process_file(pid_t process, std::string_view name) {
  std::string text;
  std::getline(std::ifstream(formatted("/proc/{}/{}", process, name)), text, '\xff');
  return text;
}

std::vector<pid_t> processes_where(const std::function<bool(pid_t)>& holds) {
  std::vector<pid_t> found;
  for (const auto& path : entries_of("/proc")) {
    const auto process = static_cast<pid_t>(to_count(std::string_view(path).substr(path.rfind('/') + 1)).value_or(0));
    if (process != 0 && holds(process)) found.push_back(process);
  }
  return found;
}

/// A number of /proc/PID/stat, counted as in proc(5).
std::optional<std::int64_t> stat_field(pid_t process, std::size_t number) {
  // The third field follows the name, which may itself hold any sign.
  const std::string status = process_file(process, "stat");
  const auto fields = words(std::string_view(status).substr(status.rfind(')') + 1));
  return fields.size() > number - 3 ? to_count(fields[number - 3]) : std::nullopt;
}

/// The program may be a script's child, and would run on with our streams open. It shares our process group, which
/// keeps the terminal its own, so the group cannot be killed.
void kill_with_descendants(pid_t parent) {
  if (kill(parent, SIGSTOP) != 0) return;  // stopped, it starts no more
  constexpr std::size_t kParent = 4;
  const auto is_child = [&](pid_t process) { return stat_field(process, kParent) == parent; };
  for (const pid_t child : processes_where(is_child)) kill_with_descendants(child);
  kill(parent, SIGKILL);
}

/// A helper such as a compiler's server may stay for good, so only a process that uses CUDA is worth a longer wait.
void await_survivors(const Descent& descent, const std::atomic<int>& interruption, Ending& ending) {
  // Asking the tracer spares a look at every process of the machine.
  if (descent.guard != nullptr && !descent.guard->may_have_processes()) return;
  constexpr std::size_t kStartTime = 22;
  const auto our_start = stat_field(getpid(), kStartTime);
  const auto has_ledger = [&](pid_t process) {
    return contains(process_file(process, "maps"), "memfd:" + descent.marker);
  };
  // A process that sets its title overwrites its environment.
  const auto descends = [&](pid_t process) {
    if (process == getpid() || stat_field(process, kStartTime) < our_start) return false;
    if (descent.guard != nullptr)
      return contains(process_file(process, "status"), formatted("TracerPid:\t{}\n", descent.guard->tracer()));
    return contains(process_file(process, "environ"), descent.marker) || has_ledger(process);
  };
  for (const auto started = std::chrono::steady_clock::now();; std::this_thread::sleep_for(20ms)) {
    const auto left = processes_where(descends);
    if (ending.timed_out) {
      std::ranges::for_each(left, kill_with_descendants);
      return;
    }
    ending.a_survivor_uses_cuda = std::ranges::any_of(left, has_ledger);
    const auto patience = ending.a_survivor_uses_cuda ? 5s : 1s;
    if (!left.empty() && interruption == 0 && std::chrono::steady_clock::now() - started < patience) continue;
    for (const pid_t process : left) ending.survivors.emplace_back(trim(process_file(process, "comm")));
    return;
  }
}

}  // namespace

Ending supervise(const ProcessSetup& program, const Descent& descent, std::optional<double> timeout_seconds) {
  Witness witness;
  std::mutex child_lock;
  pid_t child = 0;
  std::atomic<int> interruption = 0;
  const SignalListener listener([&](int signal, pid_t sender) {
    const std::lock_guard held(child_lock);
    if (child != 0 && sender == child) return;
    if (is_heeded(signal) && signal != SIGUSR1 && signal != SIGUSR2) interruption = signal;
    const bool was_for_group = witness.also_got(signal);
    if (child != 0 && !(was_for_group && getpgid(child) == getpgrp())) kill(child, signal);
  });
  std::unique_lock held(child_lock);
  const pid_t started = child = interruption == 0 ? start_process(program) : 0;
  held.unlock();
  if (started == 0) return {.status = 128 + interruption, .interruption = interruption};

  // It is reaped only afterwards, so that its id stays its own while signals are sent to it.
  const auto ended = std::async(std::launch::async, [started] {
    siginfo_t info;
    TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(started), &info, WEXITED | WNOWAIT));
  });
  Ending ending;
  constexpr double kNoEnd = 1e9;
  const std::chrono::duration<double> patience(std::min(timeout_seconds.value_or(kNoEnd), kNoEnd));
  ending.timed_out = ended.wait_for(patience) == std::future_status::timeout;
  if (ending.timed_out) kill_with_descendants(started);
  held.lock();
  child = 0;
  held.unlock();
  ended.wait();
  ending.status = wait_for_process(started);
  catch_up_on_signals();  // Ctrl-C may have ended the program before we heard of it
  await_survivors(descent, interruption, ending);
  ending.interruption = interruption;
  return ending;
}

}  // namespace launchcheck
