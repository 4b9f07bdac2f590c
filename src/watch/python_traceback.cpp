#include <charconv>
#include <climits>

#include "base/text.hpp"
#include "watch/call_site.hpp"

namespace launchcheck {
namespace {

void append_code_point(std::uint32_t code, std::string& text) {
  // Python holds each byte of a file name that is not UTF-8 as one of these surrogates.
  if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
    text += static_cast<char>(code & 0xff);
    return;
  }
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
}

std::string without_python_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t size = text.starts_with("\\x")   ? 4
                             : text.starts_with("\\u") ? 6
                             : text.starts_with("\\U") ? 10
                                                       : 0;
    std::uint32_t code = 0;
    const bool is_escape = size != 0 && size <= text.size() &&
                           std::from_chars(text.data() + 2, text.data() + size, code, 16).ptr == text.data() + size &&
                           code <= 0x10ffff;
    if (is_escape) {
      append_code_point(code, plain);
    } else {
      plain += text.front();
    }
    text.remove_prefix(is_escape ? size : 1);
  }
  return plain;
}

std::optional<SourceLocation> parse_python_frame(std::string_view line) {
  constexpr std::string_view kFile = "File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kIn = " in ";
  const std::size_t file_end = line.rfind(kLine);
  if (!line.starts_with(kFile) || file_end == line.npos || file_end <= kFile.size()) return std::nullopt;
  const std::string_view rest = line.substr(file_end + kLine.size());
  const std::size_t line_end = rest.find(kIn);
  if (line_end == rest.npos) return std::nullopt;
  const std::int64_t number = to_count(rest.substr(0, line_end)).value_or(0);  // "???" when Python does not know
  return SourceLocation{without_python_escapes(line.substr(kFile.size(), file_end - kFile.size())),
                        number <= INT_MAX ? static_cast<int>(number) : 0,
                        without_python_escapes(rest.substr(line_end + kIn.size()))};
}

/// "<frozen runpy>" and "<eval_with_key>.3" are not, nor is "<string>".
bool is_real_python_file(std::string_view file) { return !file.starts_with('<'); }

bool is_installed_or_generated(std::string_view file) {
  std::string_view parent;
  for (const std::string_view part : split(file, '/')) {
    if (part == "site-packages" || part == "dist-packages" || part == ".triton") return true;
    if (part.starts_with("torchinductor_") || part == "torch_compile_cache") return true;
    if (part.starts_with("__autograph_generated_") || (parent == ".cache" && part == "torch")) return true;
    if ((parent == "lib" || parent == "lib64") && part.starts_with("python3")) return true;
    parent = part;
  }
  return false;
}

}  // namespace

std::optional<SourceLocation> python_call_site(std::string_view traceback) {
  std::optional<SourceLocation> innermost;
  for (const std::string_view line : split(traceback, '\n')) {
    auto frame = parse_python_frame(trim(line));
    if (!frame || !is_real_python_file(frame->file)) continue;
    if (!is_installed_or_generated(frame->file)) return frame;
    if (!innermost) innermost = frame;
  }
  return innermost;
}

}  // namespace launchcheck
