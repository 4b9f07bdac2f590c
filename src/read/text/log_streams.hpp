#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// The output of each build job that a log tells apart (MSBuild's `2>`, Docker's `#9`), in order of appearance,
/// with plain quotes and spaces, and without blank lines or what a log collector put in front of each line.
std::vector<std::string> log_streams(std::string_view text);

}  // namespace launchcheck
