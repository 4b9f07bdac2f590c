#pragma once

// A fix in words. The in-program header holds a copy of this, so it reads no table and no file.

#include <string>

#include "model/fix.hpp"

namespace launchcheck {

/// The fix as a sentence for someone who writes CUDA C++, unless it was worded for another.
std::string advice_for(const Fix& fix);

/// For a POSIX shell, or on Windows for cmd; empty if no command makes the change.
std::string command_for(const Installation& installation);

}  // namespace launchcheck
