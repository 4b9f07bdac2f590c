// Debian ships no static {fmt}, so this file holds the library.
#define FMT_HEADER_ONLY
#include "base/format.hpp"

#include <fmt/format.h>

namespace launchcheck {

std::string format_arguments(fmt::string_view pattern, fmt::format_args args) { return fmt::vformat(pattern, args); }

}  // namespace launchcheck
