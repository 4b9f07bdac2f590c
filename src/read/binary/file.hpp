#pragma once

#include <string>

#include "read/binary/bytes.hpp"

namespace launchcheck {

/// The bytes of a file; "-" is standard input. A regular file is read on demand, a pipe at once.
/// Throws Error with the cause, but without the path.
Region open_region(const std::string& path);

}  // namespace launchcheck
