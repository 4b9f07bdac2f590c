#pragma once

#include <vector>

#include "read/binary/elf.hpp"
#include "read/binary/fatbin.hpp"

namespace launchcheck {

/// Removes the -rdc containers that nvlink has consumed but the host linker kept: their kernels would count twice,
/// with numbers that are too low. Their PTX moves to the linked container, because on a GPU that no linked cubin
/// fits, the driver compiles that PTX and links again.
void apply_device_links(const ElfFile& elf, std::vector<Container>& containers);

}  // namespace launchcheck
