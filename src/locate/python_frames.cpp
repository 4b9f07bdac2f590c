#include "locate/python_frames.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <set>

#include "base/text.hpp"
#include "hardware/table.hpp"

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

/// Innermost first.
std::vector<SourceLocation> python_frames_in(std::string_view traceback) {
  std::vector<SourceLocation> frames;
  for (const std::string_view line : split(traceback, '\n')) {
    auto frame = parse_python_frame(trim(line));
    if (frame && is_real_python_file(frame->file)) frames.push_back(std::move(*frame));
  }
  return frames;
}

bool frame_has_role(const SourceLocation& frame, std::string_view role) {
  return has_role(frame.file + ":" + frame.function, role);
}

}  // namespace

const std::vector<std::string>& frame_patterns(std::string_view role) {
  static constexpr char kTable[] =
#include "embedded/python_frames.csv.inc"
      ;
  static const auto by_role = [] {
    std::map<std::string_view, std::vector<std::string>> patterns;
    const auto cells = [](const TableRow& row) { return std::pair(row.text("role"), row.text("pattern")); };
    for (const auto& [its_role, pattern] : read_table(kTable, cells)) patterns[its_role].emplace_back(pattern);
    return patterns;
  }();
  return by_role.at(role);
}

bool has_role(const std::string& text, std::string_view role) {
  return std::ranges::any_of(
      frame_patterns(role), [&](const std::string& pattern) { return fnmatch(pattern.c_str(), text.c_str(), 0) == 0; });
}

std::optional<SourceLocation> users_python_frame(std::string_view traceback) {
  for (SourceLocation& frame : python_frames_in(traceback)) {
    if (!is_installed_or_generated(frame.file)) return std::move(frame);
  }
  return std::nullopt;
}

std::optional<SourceLocation> python_call_site(std::string_view traceback) {
  if (auto frame = users_python_frame(traceback)) return frame;
  const auto frames = python_frames_in(traceback);
  return frames.empty() ? std::nullopt : std::optional(frames.front());
}

bool passes_through(std::string_view traceback, std::string_view role) {
  return std::ranges::any_of(python_frames_in(traceback),
                             [&](const SourceLocation& frame) { return frame_has_role(frame, role); });
}

std::optional<SourceLocation> backward_call_site(std::string_view tracebacks) {
  std::set<std::optional<SourceLocation>> lines;
  while (!tracebacks.empty()) {
    const std::string_view one = tracebacks.substr(0, tracebacks.find("\n\n"));
    tracebacks.remove_prefix(std::min(tracebacks.size(), one.size() + 2));
    const auto frames = python_frames_in(one);
    if (!frames.empty() && frame_has_role(frames.front(), "waits_for_backward")) lines.insert(python_call_site(one));
  }
  return lines.size() == 1 ? *lines.begin() : std::nullopt;
}

}  // namespace launchcheck
