#include <algorithm>
#include <array>
#include <utility>

#include "guest/common/decoder.hpp"

namespace launchcheck::guest::cpu {
namespace {

constexpr unsigned char kNearJump = 0xE9;
constexpr std::size_t kNearJumpBytes = 5;
constexpr std::array<unsigned char, 6> kFarJump{0xFF, 0x25, 0, 0, 0, 0};  // jmp *0(%rip)

std::span<const cs_x86_op> operands_of(const cs_insn& instruction) {
  return {instruction.detail->x86.operands, instruction.detail->x86.op_count};
}

/// The low four bits of a conditional jump's opcode; negative for anything else.
int condition_of(const cs_insn& instruction) {
  const auto& opcode = instruction.detail->x86.opcode;
  if ((opcode[0] & 0xF0) == 0x70) return opcode[0] & 0x0F;
  return opcode[0] == 0x0F && (opcode[1] & 0xF0) == 0x80 ? opcode[1] & 0x0F : -1;
}

}  // namespace

Code jump(const void* from, const void* to) {
  const std::intptr_t distance =
      reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from) - std::intptr_t{kNearJumpBytes};
  if (!std::in_range<std::int32_t>(distance)) return {};
  Code code{kNearJump};
  append(code, static_cast<std::int32_t>(distance));
  return code;
}

Code far_jump(const void* to) {
  Code code(kFarJump.begin(), kFarJump.end());
  append(code, to);
  return code;
}

Code set_first_argument(const void* value) {
  Code code{0x48, 0xBF};  // movabs $value, %rdi
  append(code, value);
  return code;
}

Code set_eighth_real_argument(const void* value) {
  Code code{0x49, 0xBB};  // movabs $value, %r11
  append(code, value);
  append(code, Code{0x66, 0x49, 0x0F, 0x6E, 0xFB});  // movq %r11, %xmm7
  return code;
}

bool starts_with_jump(CodeView function) {
  if (function.size() >= kFarJump.size() && std::ranges::equal(function.first(kFarJump.size()), kFarJump)) return true;
  return !function.empty() && function[0] == kNearJump;
}

std::size_t room_in(CodeView function) {
  constexpr std::size_t kUsualAlignment = 16;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(function.data()) % kUsualAlignment == 0;
  return std::max(function.size(), is_aligned ? kNearJumpBytes : 0);
}

std::size_t move_start(CodeView function, std::size_t size, Code& moved) {
  Decoder decoder(CS_ARCH_X86, CS_MODE_64, function);
  std::size_t taken = 0;
  while (taken < size) {
    const cs_insn* instruction = decoder.next();
    if (instruction == nullptr) return 0;
    taken += instruction->size;
    const auto operands = operands_of(*instruction);
    if (const int condition = condition_of(*instruction); condition >= 0) {
      const auto* target = reinterpret_cast<const unsigned char*>(operands.front().imm);
      if (target < function.data() + taken + size) return 0;
      // The opposite condition skips a jump to the target.
      const Code leap = far_jump(target);
      append(moved, Code{static_cast<unsigned char>(0x70 | (condition ^ 1)), static_cast<unsigned char>(leap.size())});
      append(moved, leap);
      continue;
    }
    const auto is_relative = [](const cs_x86_op& operand) {
      return operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP;
    };
    if (decoder.passes_control() || std::ranges::any_of(operands, is_relative)) return 0;
    moved.insert(moved.end(), instruction->bytes, instruction->bytes + instruction->size);
  }
  return taken;
}

Operands look_through(CodeView code) {
  Operands found;
  Decoder decoder(CS_ARCH_X86, CS_MODE_64, code);
  while (const cs_insn* instruction = decoder.next()) {
    const auto operands = operands_of(*instruction);
    if (operands.empty() || operands.back().type != X86_OP_IMM) continue;
    if (instruction->id == X86_INS_CALL || instruction->id == X86_INS_JMP)
      found.callees.push_back(reinterpret_cast<const unsigned char*>(operands.back().imm));
    if (instruction->id == X86_INS_MOV && operands.front().type == X86_OP_MEM && operands.front().mem.disp == 0)
      found.stored.push_back(operands.back().imm);
  }
  return found;
}

__attribute__((noinline)) std::int64_t with_zero_as_number(std::int64_t status) {
  asm volatile("pxor %%xmm0, %%xmm0; pxor %%xmm1, %%xmm1" ::: "xmm0", "xmm1");
  return status;
}

}  // namespace launchcheck::guest::cpu
