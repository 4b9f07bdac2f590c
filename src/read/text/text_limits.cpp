#include <algorithm>

#include "base/limits.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {

void require_lines_within_limits(std::string_view text) {
  for (std::uint64_t lines = 1; !text.empty(); ++lines) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    limit::kLineLength.require(length);
    limit::kLines.require(lines);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

void require_shallow_json(std::string_view text) {
  std::uint64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '[' || c == '{') limit::kJsonDepth.require(++depth);
    if ((c == ']' || c == '}') && depth > 0) --depth;
  }
}

}  // namespace launchcheck
