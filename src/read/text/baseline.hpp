#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "read/input.hpp"

namespace launchcheck {

/// Reads what `launchcheck list` wrote as JSON or CSV. Empty if `text` is neither.
std::optional<Input> read_baseline(const std::string& name, std::string_view text);

}  // namespace launchcheck
