// The encodings are those of the Arm Architecture Reference Manual. x16 is the register that AAPCS64 leaves to code
// between a caller and its callee.

#include <cstring>
#include <map>

#include "guest/common/decoder.hpp"

namespace launchcheck::guest::cpu {
namespace {

using Word = std::uint32_t;

constexpr Word kScratch = 16;
constexpr Word kBranch = 0x14000000;
constexpr Word kPageAddress = 0x90000000;  // adrp
constexpr Word kBranchToScratch = 0xD61F0000 | kScratch << 5;

bool fits_in(std::int64_t value, int bits) {
  return value >= -(std::int64_t{1} << (bits - 1)) && value < std::int64_t{1} << (bits - 1);
}

Word word_at(const unsigned char* place) {
  Word word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

/// movz, then movk three times.
Code set_register(Word number, const void* value) {
  Code code;
  for (Word part = 0; part < 4; ++part) {
    const auto bits = static_cast<Word>(reinterpret_cast<std::uintptr_t>(value) >> (16 * part) & 0xFFFF);
    append<Word>(code, (part == 0 ? 0xD2800000 : 0xF2800000) | part << 21 | bits << 5 | number);
  }
  return code;
}

std::span<const cs_arm64_op> operands_of(const cs_insn& instruction) {
  return {instruction.detail->arm64.operands, instruction.detail->arm64.op_count};
}

/// The same test with the opposite outcome, which skips `bytes`; 0 for anything but a conditional branch.
Word opposite_branch(const cs_insn& instruction, std::size_t bytes) {
  const Word word = word_at(instruction.bytes);
  const Word distance = static_cast<Word>(1 + bytes / sizeof word) << 5;
  constexpr Word kSense = 1 << 24;
  if (instruction.id == ARM64_INS_CBZ || instruction.id == ARM64_INS_CBNZ)
    return ((word & 0xFF00001F) ^ kSense) | distance;
  if (instruction.id == ARM64_INS_TBZ || instruction.id == ARM64_INS_TBNZ)
    return ((word & 0xFFF8001F) ^ kSense) | distance;
  const auto condition = instruction.detail->arm64.cc;
  const bool is_conditional = instruction.id == ARM64_INS_B && condition != ARM64_CC_INVALID && condition < ARM64_CC_AL;
  return is_conditional ? ((word & 0xFF00001F) ^ 1) | distance : 0;
}

bool loads_literal(Word word) { return (word & 0x3B000000) == 0x18000000; }

}  // namespace

Code jump(const void* from, const void* to) {
  const auto start = reinterpret_cast<std::intptr_t>(from);
  const auto end = reinterpret_cast<std::intptr_t>(to);
  const std::int64_t pages = (end >> 12) - (start >> 12);
  Code code;
  if (fits_in(end - start, 28)) {
    append<Word>(code, kBranch | (static_cast<Word>((end - start) >> 2) & 0x3FFFFFF));
  } else if (fits_in(pages, 21)) {
    const auto bits = static_cast<Word>(pages);
    append<Word>(code, kPageAddress | (bits & 3) << 29 | (bits >> 2 & 0x7FFFF) << 5 | kScratch);
    append<Word>(code, 0x91000000 | static_cast<Word>(end & 0xFFF) << 10 | kScratch << 5 | kScratch);  // add
    append(code, kBranchToScratch);
  }
  return code;
}

Code far_jump(const void* to) {
  Code code = set_register(kScratch, to);
  append(code, kBranchToScratch);
  return code;
}

Code set_first_argument(const void* value) { return set_register(0, value); }

Code set_eighth_real_argument(const void* value) {
  Code code = set_register(kScratch, value);
  append<Word>(code, 0x9E670000 | kScratch << 5 | 7);  // fmov d7, x16
  return code;
}

bool starts_with_jump(CodeView function) {
  if (function.size() < sizeof(Word)) return false;
  const std::size_t far = far_jump(nullptr).size();
  if (function.size() >= far && word_at(function.data() + far - sizeof(Word)) == kBranchToScratch) return true;
  const Word first = word_at(function.data());
  return (first & 0xFC000000) == kBranch || (first & 0x9F00001F) == (kPageAddress | kScratch);
}

std::size_t room_in(CodeView function) { return function.size(); }

std::size_t move_start(CodeView function, std::size_t size, Code& moved) {
  Decoder decoder(CS_ARCH_ARM64, CS_MODE_ARM, function);
  for (std::size_t taken = 0; taken < size; taken += sizeof(Word)) {
    const cs_insn* instruction = decoder.next();
    if (instruction == nullptr) return 0;
    const Word word = word_at(instruction->bytes);
    const auto target = [&] { return reinterpret_cast<const unsigned char*>(operands_of(*instruction).back().imm); };
    if (instruction->id == ARM64_INS_ADR || instruction->id == ARM64_INS_ADRP) {
      append(moved, set_register(word & 0x1F, target()));
    } else if (const Word skip = opposite_branch(*instruction, far_jump(nullptr).size())) {
      if (target() < function.data() + size) return 0;
      append(moved, skip);
      append(moved, far_jump(target()));
    } else if (decoder.passes_control() || loads_literal(word)) {
      return 0;
    } else {
      append(moved, word);
    }
  }
  return size;
}

Operands look_through(CodeView code) {
  Operands found;
  std::map<arm64_reg, std::int64_t> constants;
  Decoder decoder(CS_ARCH_ARM64, CS_MODE_ARM, code);
  while (const cs_insn* instruction = decoder.next()) {
    const auto operands = operands_of(*instruction);
    if (operands.empty()) continue;
    const auto id = instruction->id;
    if (id == ARM64_INS_BL || id == ARM64_INS_B)
      found.callees.push_back(reinterpret_cast<const unsigned char*>(operands.back().imm));
    if ((id == ARM64_INS_MOVZ || id == ARM64_INS_MOV) && operands.back().type == ARM64_OP_IMM)
      constants[operands.front().reg] = operands.back().imm;
    if (id == ARM64_INS_STR && operands.back().type == ARM64_OP_MEM && operands.back().mem.disp == 0 &&
        constants.contains(operands.front().reg))
      found.stored.push_back(constants[operands.front().reg]);
  }
  return found;
}

__attribute__((noinline)) std::int64_t with_zero_as_number(std::int64_t status) {
  asm volatile("movi d0, #0; movi d1, #0" ::: "v0", "v1");
  return status;
}

}  // namespace launchcheck::guest::cpu
