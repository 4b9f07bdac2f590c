#pragma once

// The values of options and table cells. Each parser throws an Error that quotes the text and says what is wrong.

#include <cstdint>
#include <string_view>

#include "base/version.hpp"
#include "schema/dim3.hpp"

namespace launchcheck {

/// "1024", also as a spreadsheet writes it: "1,024", "1 024", "1024.0".
std::int64_t parse_count(std::string_view text, std::int64_t most = UINT32_MAX);
/// A count, or one with a unit: "48K", "48 KiB", "1M".
std::int64_t parse_bytes(std::string_view text);
/// "256", "32x16", "32*16", "32,16", "(32, 16, 1)", "dim3(32, 16)".
Dim3 parse_dim3(std::string_view text);
/// True for "1,280", which parse_dim3() takes as a shape and a spreadsheet writes for 1280.
bool shape_may_be_a_number(std::string_view text);
/// Few people write such a shape that starts with 1.
bool shape_is_likely_a_number(std::string_view text);
/// 0 or 1, false or true, no or yes.
bool parse_switch(std::string_view text);
Version parse_driver(std::string_view text);
/// "12.6", or a wheel's tag: "cu126".
Version parse_toolkit(std::string_view text);

}  // namespace launchcheck
