#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "read/input.hpp"

namespace launchcheck {

/// Reads ptxas, nvlink and cuobjdump output amid other build output. `text` comes from decode_text().
/// Empty if it holds none of those; throws Error if it does but no kernel's numbers can be trusted.
std::optional<Input> read_build_log(const std::string& name, std::string_view text);

}  // namespace launchcheck
