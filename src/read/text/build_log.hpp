#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/input.hpp"

namespace launchcheck {

/// Reads ptxas, nvlink and cuobjdump output amid other build output. `text` comes from decode_text().
/// Empty if it holds none of those; throws Error if it does but no kernel's numbers can be trusted.
std::optional<Input> read_build_log(const std::string& name, std::string_view text);

/// The output of each build job that a log tells apart (MSBuild's `2>`, Docker's `#9`), in order of appearance,
/// with plain quotes and spaces, and without blank lines or what a log collector put in front of each line.
std::vector<std::string> log_streams(std::string_view text);

}  // namespace launchcheck
