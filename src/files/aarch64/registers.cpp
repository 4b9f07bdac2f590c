#include "files/registers.hpp"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>

namespace launchcheck {
namespace {

constexpr int kNumberRegister = 8;
constexpr int kDirectionRegister = 7;  // the kernel shows a tracer 0 here before a call, and 1 after it

}  // namespace

const std::uint32_t Registers::kArchitecture = AUDIT_ARCH_AARCH64;

SystemCall Registers::call() const {
  SystemCall call{static_cast<long>(values.regs[kNumberRegister])};
  std::copy_n(values.regs, call.arguments.size(), call.arguments.begin());
  return call;
}

void Registers::set_call(const SystemCall& call) {
  std::copy(call.arguments.begin(), call.arguments.end(), values.regs);
}

void Registers::aim_at(std::uint64_t site, const SystemCall& call) {
  constexpr int kInstructionBytes = 4;
  set_call(call);
  values.regs[kNumberRegister] = static_cast<std::uint64_t>(call.number);
  values.pc = site - kInstructionBytes;
}

std::uint64_t Registers::next_instruction() const { return values.pc; }
long Registers::result() const { return static_cast<long>(values.regs[0]); }
void Registers::set_result(long value) { values.regs[0] = static_cast<std::uint64_t>(value); }
bool Registers::is_before_call() const { return values.regs[kDirectionRegister] == 0; }

void Registers::announce(pid_t thread, long number) {
  int narrow = static_cast<int>(number);
  iovec bytes{&narrow, sizeof narrow};
  ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &bytes);
}

}  // namespace launchcheck
