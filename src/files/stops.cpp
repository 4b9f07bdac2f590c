// Interceptor's side of ptrace: each kind of stop, and what lets the thread go on as if it were not traced.

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "files/interceptor.hpp"

namespace launchcheck {

void Interceptor::note_unfinished_files_of(pid_t thread, bool for_good) {
  const bool leads_process = syscall(SYS_tgkill, thread, thread, 0) == 0;
  if (!leads_process) return;
  for (const std::string& real : OpenFiles::written_by(thread)) overlay_.note_unfinished(real, for_good);
}

void Interceptor::note_unfinished_files(bool for_good) {
  for (const auto& [thread, state] : tracing_.threads) note_unfinished_files_of(thread, for_good);
}

void Interceptor::on_signal(pid_t thread, int signal) {
  siginfo_t cause{};
  if (signal == SIGSEGV && ptrace(PTRACE_GETSIGINFO, thread, nullptr, &cause) == 0 && cause.si_code == SEGV_ACCERR) {
    Tracee tracee(tracing_, thread, false);
    try {
      if (open_files_.on_fault(tracee, reinterpret_cast<std::uint64_t>(cause.si_addr))) return tracee.retry();
    } catch (const Tracee::Retry&) {
      return tracee.retry();
    } catch (const SystemError&) {
      signal = SIGBUS;  // as for a store to a mapping on a full disk
    }
  }
  ptrace(PTRACE_CONT, thread, nullptr, signal);
}

void Interceptor::handle(Tracing::Event event) try {
  const auto [thread, status] = event;
  if (!WIFSTOPPED(status)) {
    tracing_.threads.erase(thread);
    return;
  }
  tracing_.threads.try_emplace(thread);
  const int signal = WSTOPSIG(status);
  const int reason = status >> 16;
  if (signal == (SIGTRAP | 0x80)) return Tracee(tracing_, thread).finish_diversion();
  if (reason == 0) return on_signal(thread, signal);
  if (reason == PTRACE_EVENT_SECCOMP) {
    Tracee tracee(tracing_, thread);
    return tracing_.stops_after_seccomp ? on_call(tracee) : tracee.calibrate();
  }
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &message);
  if (reason == PTRACE_EVENT_EXEC) {
    tracing_.threads.erase(static_cast<pid_t>(message));  // the id that it had before
    tracing_.threads[thread] = {};
  }
  if (reason == PTRACE_EVENT_EXIT && WIFSIGNALED(message)) note_unfinished_files_of(thread, true);
  const bool is_stopped_by_signal = reason == PTRACE_EVENT_STOP && signal != SIGTRAP;
  ptrace(is_stopped_by_signal ? PTRACE_LISTEN : PTRACE_CONT, thread, nullptr, nullptr);
} catch (const Tracee::Gone&) {
  return;  // its end is the next that we hear of it
}

}  // namespace launchcheck
