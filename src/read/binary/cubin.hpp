#pragma once

#include "read/binary/elf.hpp"
#include "read/input.hpp"

namespace launchcheck {

/// In older machine code, an empty body is not recognised.
inline constexpr Capability kOldestWithKnownBodies{50};

/// The target, toolkit and kernels of a cubin. `info.unlinked` tells only that the ELF file is relocatable.
/// Throws Error if it is damaged.
ImageContent read_cubin(const ElfFile& elf, bool with_parameters = false);

/// What a kernel calls outside its own code.
enum class ExternalCalls : char { kOther, kPrintf, kAssert };

/// True if every thread, with no branch, traps, fails an assertion, or exits after at most printing a fixed text.
bool does_no_work(const Bytes& code, Capability capability, ExternalCalls calls);

/// The architecture of the PTX that a cubin was made from, and so the value of `__CUDA_ARCH__` in its code.
Capability virtual_target_of(const ElfFile& elf);

}  // namespace launchcheck
