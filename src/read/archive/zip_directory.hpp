#pragma once

// What libarchive reads of a zip archive's directory and does not tell. The layout is that of PKWARE's APPNOTE.TXT.

#include <map>

#include "read/archive/reader.hpp"

namespace launchcheck {

/// The entries that the archive says it has. Throws Error if it is cut off.
std::uint64_t stated_zip_entries(const Region& zip);

struct DeflatedMember {
  Region stream;
  std::uint32_t crc = 0;
};

/// The plainly deflated members that unpack to at least `least` bytes, by where their streams start. One that needs
/// zip64 is left out, as is all that follows damage.
std::map<std::uint64_t, DeflatedMember> large_deflated_members(const Region& zip, std::uint64_t least);

/// True where ISA-L is at hand, which takes under half of zlib's time.
bool has_fast_inflater();
Pieces fast_inflater(const DeflatedMember& member);

}  // namespace launchcheck
