#pragma once

// launchcheck's end of protocol/error_tail.hpp.

#include <string>

#include "base/file.hpp"
#include "base/platform/linux/process.hpp"

namespace launchcheck {

/// Makes the file in `folder`, and names it to the program. With no room for it, the program runs without.
void offer_error_tail(const TemporaryFolder& folder, ProcessSetup& program);

/// The last bytes that the program's processes wrote to standard error.
std::string read_error_tail(const TemporaryFolder& folder);

}  // namespace launchcheck
