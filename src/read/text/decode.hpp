#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchcheck {

/// A text file as UTF-8 with "\n" line ends, whatever it was saved as: in another encoding, with a byte-order mark,
/// with CRLF or with colour codes. Empty if the bytes are not text.
std::optional<std::string> decode_text(std::string_view bytes);

/// The bytes as UTF-8, from the encoding that uchardet finds in them; none if there is nothing to convert.
/// Throws Error if this system's iconv lacks that encoding.
std::optional<std::string> converted_to_utf8(std::string_view bytes);

/// For readers that work line by line. PTX and JSON may be one long line, and are read without regard to lines.
void require_lines_within_limits(std::string_view text);

/// For JSON that is to be parsed: the library copies, compares and prints a value by recursion.
void require_shallow_json(std::string_view text);

}  // namespace launchcheck
