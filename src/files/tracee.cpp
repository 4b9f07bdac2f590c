#include "files/tracee.hpp"

#include <elf.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <utility>

#include "base/format.hpp"
#include "files/overlay.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kScratchBytes = 4 * PATH_MAX;

std::optional<Tracing::Event> wait_for_any_thread() {
  // Stops come in bursts, and on a virtual machine waking an idle core takes longer than the gap between two of them.
  const auto end_of_burst = std::chrono::steady_clock::now() + std::chrono::microseconds(150);
  Tracing::Event event{};
  while (event.thread == 0) {
    const bool polls = std::chrono::steady_clock::now() < end_of_burst && sched_yield() == 0;
    event.thread = TEMP_FAILURE_RETRY(waitpid(-1, &event.status, __WALL | (polls ? WNOHANG : 0)));
  }
  return event.thread > 0 ? std::optional(event) : std::nullopt;
}

}  // namespace

std::optional<Tracing::Event> Tracing::next_event() {
  if (postponed.empty()) return wait_for_any_thread();
  const Event event = postponed.front();
  postponed.pop_front();
  return event;
}

Tracee::Tracee(Tracing& tracing, pid_t id, bool is_at_call)
    : tracing_(tracing), id_(id), is_at_call_(is_at_call), before_(registers()), call_(before_.call()) {}

Registers Tracee::registers() const {
  Registers now;
  iovec bytes{&now.values, sizeof now.values};
  if (ptrace(PTRACE_GETREGSET, id_, NT_PRSTATUS, &bytes) != 0) throw Gone{};
  return now;
}

void Tracee::set_registers(Registers values) const {
  iovec bytes{&values.values, sizeof values.values};
  if (ptrace(PTRACE_SETREGSET, id_, NT_PRSTATUS, &bytes) != 0) throw Gone{};
}

unsigned long Tracee::event_message() const {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, id_, nullptr, &message);
  return message;
}

std::string Tracee::proc_path(std::string_view name) const { return formatted("/proc/{}/{}", id_, name); }

void Tracee::read(std::uint64_t address, void* to, std::size_t bytes) const {
  const iovec local{to, bytes};
  const iovec remote{reinterpret_cast<void*>(address), bytes};
  if (process_vm_readv(id_, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(bytes)) throw SystemError{EFAULT};
}

void Tracee::write(std::uint64_t address, const void* from, std::size_t bytes) const {
  const iovec local{const_cast<void*>(from), bytes};
  const iovec remote{reinterpret_cast<void*>(address), bytes};
  if (process_vm_writev(id_, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(bytes)) throw SystemError{EFAULT};
}

std::string Tracee::read_text(std::uint64_t address) const {
  std::string text;
  while (text.size() < PATH_MAX) {
    char chunk[512];  // aligned, it never reaches into a page that the text does not
    const std::size_t bytes = sizeof chunk - (address + text.size()) % sizeof chunk;
    read(address + text.size(), chunk, bytes);
    const std::string_view part(chunk, bytes);
    text += part.substr(0, part.find('\0'));
    if (part.find('\0') != part.npos) return text;
  }
  throw SystemError{ENAMETOOLONG};
}

// The room below the stack pointer will not do, as a Go program's small stacks lie side by side.
void Tracee::reserve_scratch(std::uint64_t site) {
  if (state().scratch != 0) return;
  const long address =
      make_call({SYS_mmap, {0, kScratchBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, ~0ULL, 0}}, site);
  if (address < 0) throw SystemError{ENOMEM};
  state().scratch = static_cast<std::uint64_t>(address);
  throw Retry{};
}

std::uint64_t Tracee::lend(std::string_view bytes) {
  reserve_scratch();
  const std::string closed(bytes);
  const std::size_t room = (closed.size() + alignof(std::max_align_t)) & -alignof(std::max_align_t);
  if (scratch_used_ + room > kScratchBytes) scratch_used_ = 0;  // only calls that are over have used that much
  const std::uint64_t address = state().scratch + std::exchange(scratch_used_, scratch_used_ + room);
  write(address, closed.c_str(), closed.size() + 1);
  return address;
}

void Tracee::run_to_call_stop() {
  ptrace(PTRACE_SYSCALL, id_, nullptr, nullptr);
  for (;;) {
    const auto event = wait_for_any_thread();
    if (!event) throw Gone{};
    const int reason = event->status >> 16;
    const bool ends = !WIFSTOPPED(event->status) || reason == PTRACE_EVENT_EXIT || reason == PTRACE_EVENT_EXEC;
    if (event->thread != id_ || ends) tracing_.postponed.push_back(*event);
    if (event->thread != id_) continue;
    if (ends) throw Gone{};
    if (WSTOPSIG(event->status) == (SIGTRAP | 0x80)) return;
    was_asked_to_stop_ |= WSTOPSIG(event->status) != SIGTRAP;
    ptrace(PTRACE_SYSCALL, id_, nullptr, nullptr);
  }
}

long Tracee::make_call(const SystemCall& call, std::uint64_t site) {
  const bool takes_place_of_call = is_at_call_ && !has_made_calls();
  if (!has_made_calls()) {
    std::uint64_t all = ~0ULL;
    ptrace(PTRACE_GETSIGMASK, id_, sizeof all, &signal_mask_.emplace());
    ptrace(PTRACE_SETSIGMASK, id_, sizeof all, &all);
  }
  Registers now = before_;
  if (takes_place_of_call) {
    now.set_call(call);
    Registers::announce(id_, call.number);
  } else {
    now.aim_at(site != 0 ? site : this->site(), call);
  }
  set_registers(now);
  for (int stops = takes_place_of_call ? tracing_.stops_after_seccomp.value() : 2; stops > 0; --stops)
    run_to_call_stop();
  return registers().result();
}

void Tracee::resume() {
  if (signal_mask_) ptrace(PTRACE_SETSIGMASK, id_, sizeof *signal_mask_, &*signal_mask_);
  if (was_asked_to_stop_) kill(id_, SIGSTOP);
  ptrace(PTRACE_CONT, id_, nullptr, nullptr);
}

void Tracee::pass() { has_made_calls() ? retry() : resume(); }

void Tracee::answer(long result) {
  Registers now = before_;
  now.set_call({-1, call_.arguments});
  now.set_result(result);
  Registers::announce(id_, -1);
  set_registers(now);
  resume();
}

void Tracee::retry() {
  Registers now = before_;
  if (is_at_call_) now.aim_at(site(), call_);
  set_registers(now);
  resume();
}

void Tracee::divert(const SystemCall& call, std::function<long(Tracee&, long)> amend_result) {
  if (has_made_calls()) return retry();
  Registers now = before_;
  now.set_call(call);
  Registers::announce(id_, call.number);
  set_registers(now);
  state().diversion = {before_, std::move(amend_result), tracing_.stops_after_seccomp.value()};
  ptrace(PTRACE_SYSCALL, id_, nullptr, nullptr);
}

// Compilers rely on a system call leaving its arguments in their registers, and so does a restart after a signal.
void Tracee::finish_diversion() {
  if (!state().diversion) return resume();
  if (--state().diversion->stops_left > 0) {
    ptrace(PTRACE_SYSCALL, id_, nullptr, nullptr);
    return;
  }
  auto [now, amend_result, stops_left] = *std::exchange(state().diversion, std::nullopt);
  long result = before_.result();
  try {
    if (amend_result && result >= 0) result = amend_result(*this, result);
  } catch (const SystemError& error) {
    result = -error.code;
  }
  now.set_result(result);
  set_registers(now);
  resume();
}

void Tracee::calibrate() {
  run_to_call_stop();
  tracing_.stops_after_seccomp = registers().is_before_call() ? 2 : 1;
  resume();
}

}  // namespace launchcheck
