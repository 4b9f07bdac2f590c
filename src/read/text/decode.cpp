#include "read/text/decode.hpp"

#include <algorithm>

#include "base/byte_scan.hpp"

namespace launchcheck {
namespace {

constexpr char kEscape = '\x1b';
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::size_t kSniffedBytes = 4096;

bool looks_binary(std::string_view text) {
  const std::string_view start = text.substr(0, kSniffedBytes);
  const auto controls = std::count_if(start.begin(), start.end(), [](unsigned char c) {
    return c < ' ' && (c < '\a' || c > '\r') && c != kEscape && c != '\x1a' && c != '\x0f';
  });
  return static_cast<std::size_t>(controls) * 50 > start.size();
}

/// Bytes in the terminal sequence (a colour, a link, a choice of character set) at the start of `text`.
std::size_t escape_sequence_length(std::string_view text) {
  if (text.size() < 2 || text[1] < ' ') return 1;
  if (text[1] == ']') {
    const std::size_t end = text.find_first_of("\a\x1b\r\n", 2);
    if (end == text.npos) return text.size();
    return text[end] == '\a' ? end + 1 : end;
  }
  const bool has_parameters = text[1] == '[';
  const char last_inner = has_parameters ? '?' : '/';
  std::size_t end = has_parameters ? 2 : 1;
  while (end < text.size() && text[end] >= ' ' && text[end] <= last_inner) ++end;
  return end < text.size() && text[end] > last_inner ? end + 1 : end;
}

/// Appends what the start of `rest` stands for, and returns the bytes that this took.
std::size_t append_plain(std::string& text, std::string_view rest) {
  const auto byte = static_cast<unsigned char>(rest[0]);
  if (byte == kEscape) return escape_sequence_length(rest);
  if (byte == 0) return 1;  // padding after a crash, or UTF-16 that was appended to another file
  if (byte == '\r') {
    text += '\n';
    // Converting CRLF a second time leaves CR CR LF.
    return rest.starts_with("\r\n") ? 2 : rest.starts_with("\r\r\n") ? 3 : 1;
  }
  if (rest.starts_with(kUtf8Mark)) return kUtf8Mark.size();  // joined files have one in the middle
  text += rest[0];
  return 1;
}

}  // namespace

std::optional<std::string> decode_text(std::string_view bytes) {
  const auto converted = converted_to_utf8(bytes);
  if (converted) bytes = *converted;
  if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // the end-of-file mark that `copy` adds on Windows
  if (looks_binary(bytes)) return std::nullopt;
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    // Bytes beyond ASCII are negative here.
    const std::size_t plain = scan_bytes(bytes, 0, [](auto c) { return (c < ' ') & (c != '\n') & (c != '\t'); });
    text += bytes.substr(0, plain);
    bytes.remove_prefix(plain);
    if (!bytes.empty()) bytes.remove_prefix(append_plain(text, bytes));
  }
  return text;
}

}  // namespace launchcheck
