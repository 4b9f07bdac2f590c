#pragma once

#include <string>

#include "read/binary/bytes.hpp"
#include "read/binary/elf.hpp"
#include "read/budget.hpp"

namespace launchcheck {

constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

/// What the place of a container says about its code.
enum class Placement : char {
  kUnknown,      ///< a .fatbin file, or a binary without section names
  kRegistered,   ///< .nv_fatbin
  kRelocatable,  ///< __nv_relfatbin
  kStray,        ///< any other data section
};

struct Container {
  std::uint64_t position = 0;  ///< as Region::position()
  std::uint64_t size = 0;
  Placement placement = Placement::kUnknown;
  std::vector<Image> images;
  bool lists_all_images = true;
};

/// The containers that fill `region`. Throws Error if one is cut off or damaged.
std::vector<Container> read_containers(const Region& region, Placement placement, const Reading& reading);

/// The containers amid other data. Adds the cause to `damage` for each one that cannot be read.
std::vector<Container> search_containers(const Region& region, Placement placement, const Reading& reading,
                                         std::vector<std::string>& damage);

/// Adds a module for each container that holds an image.
void add_modules(const std::string& file, std::vector<Container> containers, Input& input);

/// Removes the -rdc containers that nvlink has consumed but the host linker kept: their kernels would count twice,
/// with numbers that are too low. Their PTX moves to the linked container, because on a GPU that no linked cubin
/// fits, the driver compiles that PTX and links again.
void apply_device_links(const ElfFile& elf, std::vector<Container>& containers);

/// Adds the device code of an executable, shared library or object file, and the runtime that it links.
void read_host_binary(const std::string& file, const ElfFile& elf, Input& input, const Reading& reading);

}  // namespace launchcheck
