// Whether a kernel's machine code does anything but complain and end.

#include <algorithm>

#include "read/binary/cubin.hpp"

namespace launchcheck {
namespace {

enum class Step : char { kMove, kWork, kCall, kExit, kTrap, kBranch };

/// From Volta an instruction has 16 bytes, and its opcode in the low 12 bits. The top 3 of those are the operands'
/// form.
Step step_from_volta(std::uint64_t word) {
  const std::uint64_t opcode = word & 0xFFF;
  const std::uint64_t predicate = (word >> 12) & 0xF;
  if (predicate == 0xF) return Step::kMove;  // never true: Volta's code starts with such an instruction
  // MOV, UMOV, CS2R, IMAD.MOV and HFMA2 set a register, IADD3 and LEPC make a return address, LDC, LDCU and ULDC read
  // constants, and the last is NOP.
  constexpr std::uint64_t kMoves[] = {0x002, 0x082, 0x005, 0x024, 0x031, 0x035,
                                      0x010, 0x14E, 0x182, 0x1AC, 0x0B9, 0x118};
  if (std::ranges::count(kMoves, opcode & 0x1FF) > 0) return Step::kMove;
  if ((opcode & 0x1E0) != 0x140) return Step::kWork;
  if (predicate != 7) return Step::kBranch;
  return opcode == 0x94D             ? Step::kExit
         : opcode == 0x95C           ? Step::kTrap
         : (opcode & 0x1FF) == 0x143 ? Step::kCall
                                     : Step::kBranch;
}

/// Before, it has 8, with the opcode high.
Step step_before_volta(std::uint64_t word) {
  const std::uint64_t opcode = word >> 52;
  constexpr std::uint64_t kMoves[] = {0x010, 0x4C9, 0x5C9, 0x50B};  // three forms of MOV, and NOP
  if (std::ranges::count(kMoves, opcode) > 0) return Step::kMove;
  if (opcode >> 5 != 0xE20 >> 5) return Step::kWork;
  const bool always = ((word >> 16) & 0xF) == 7 && (word & 0x1F) == 0xF;
  return opcode == 0xE30 && always ? Step::kExit
         : opcode == 0xE3A         ? Step::kTrap
         : opcode == 0xE22         ? Step::kCall
                                   : Step::kBranch;
}

/// For sm_87 ptxas starts every kernel with a test, and a branch over instructions that clear the barriers' registers.
std::uint64_t start_of_body(const Bytes& code, Capability capability) {
  constexpr std::uint64_t kOrinPrologue = 0x140;
  const bool has_it = capability.sm == 87 && code.size() > kOrinPrologue && (code.u64(32) & 0xFFF) == 0x956;
  return has_it ? kOrinPrologue : 0;
}

}  // namespace

bool does_no_work(const Bytes& code, Capability capability, ExternalCalls calls) {
  const bool is_wide = capability.sm >= 70;
  bool only_moves = true;
  for (std::uint64_t at = start_of_body(code, capability); at + 8 <= code.size(); at += is_wide ? 16 : 8) {
    if (!is_wide && at % 32 == 0) continue;  // each fourth word holds only schedules
    const Step step = is_wide ? step_from_volta(code.u64(at)) : step_before_volta(code.u64(at));
    if (step == Step::kTrap) return true;
    if (step == Step::kExit) return only_moves || calls == ExternalCalls::kAssert;
    if (step == Step::kBranch || (step == Step::kCall && calls == ExternalCalls::kOther)) return false;
    only_moves &= step != Step::kWork;
  }
  return false;
}

}  // namespace launchcheck
