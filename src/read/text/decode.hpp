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

}  // namespace launchcheck
