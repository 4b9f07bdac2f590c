#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchcheck::dry {

/// The first bytes of a variable as its module loads; the rest are zeros, and so is any address among them.
/// `module` is a handle from __cudaRegisterFatBinary. No value if its code cannot be read.
std::optional<std::string> initial_value(void** module, std::string_view name);

}  // namespace launchcheck::dry
