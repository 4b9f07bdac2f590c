#include "files/registers.hpp"

#include <linux/audit.h>

#include <cerrno>

namespace launchcheck {
namespace {

constexpr std::array kArgumentRegisters{&user_regs_struct::rdi, &user_regs_struct::rsi, &user_regs_struct::rdx,
                                        &user_regs_struct::r10, &user_regs_struct::r8,  &user_regs_struct::r9};

}  // namespace

const std::uint32_t Registers::kArchitecture = AUDIT_ARCH_X86_64;

SystemCall Registers::call() const {
  SystemCall call{static_cast<long>(values.orig_rax)};
  for (std::size_t i = 0; i < call.arguments.size(); ++i) call.arguments[i] = values.*kArgumentRegisters[i];
  return call;
}

void Registers::set_call(const SystemCall& call) {
  values.orig_rax = static_cast<std::uint64_t>(call.number);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) values.*kArgumentRegisters[i] = call.arguments[i];
}

void Registers::aim_at(std::uint64_t site, const SystemCall& call) {
  constexpr int kInstructionBytes = 2;
  set_call({-1, call.arguments});
  set_result(call.number);
  values.rip = site - kInstructionBytes;
}

std::uint64_t Registers::next_instruction() const { return values.rip; }
long Registers::result() const { return static_cast<long>(values.rax); }
void Registers::set_result(long value) { values.rax = static_cast<std::uint64_t>(value); }
bool Registers::is_before_call() const { return result() == -ENOSYS; }
void Registers::announce(pid_t /*thread*/, long /*number*/) {}

}  // namespace launchcheck
