#pragma once

// What patching needs to know of a CPU. x86_64/ and aarch64/ implement it, with Capstone to read instructions.

#include <cstdint>
#include <span>
#include <vector>

namespace launchcheck::guest::cpu {

using Code = std::vector<unsigned char>;
using CodeView = std::span<const unsigned char>;

/// The shortest jump that can stand at `from`; empty if `to` is out of reach.
Code jump(const void* from, const void* to);
/// Works from anywhere. Like the next two, it changes only registers that a call may change.
Code far_jump(const void* to);
Code set_first_argument(const void* value);
Code set_eighth_real_argument(const void* value);
bool starts_with_jump(CodeView function);
/// What a function can spare for a jump: its own bytes, and padding that is sure to follow them.
std::size_t room_in(CodeView function);

/// Appends the first instructions of `function`, at least `size` bytes, in a form that works from anywhere. Returns how
/// many bytes they were; 0 if one cannot be moved.
std::size_t move_start(CodeView function, std::size_t size, Code& moved);

struct Operands {
  std::vector<std::int64_t> stored;           ///< the constants that go through a pointer, as to a result
  std::vector<const unsigned char*> callees;  ///< and where jumps lead
};
Operands look_through(CodeView code);

/// Returns `status`, and zero to a caller that expects a real or complex number.
std::int64_t with_zero_as_number(std::int64_t status);

}  // namespace launchcheck::guest::cpu
