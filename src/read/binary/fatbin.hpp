#pragma once

#include <string>

#include "read/binary/bytes.hpp"
#include "read/input.hpp"

namespace launchcheck {

constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

/// What the place of a container says about its code.
enum class Placement : char {
  kUnknown,      ///< a .fatbin file, or a binary without section names
  kRegistered,   ///< .nv_fatbin
  kRelocatable,  ///< __nv_relfatbin
  kStray,        ///< any other data section
};

/// Adds a module for each of the containers that fill `region`. Throws Error if one is cut off or damaged.
void read_containers(const std::string& file, const Region& region, Placement placement, Input& input);

/// Adds a module for each container found amid other data, and a warning for each damaged one.
void search_containers(const std::string& file, const Region& region, Placement placement, Input& input);

}  // namespace launchcheck
