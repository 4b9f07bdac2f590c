#include "source/code.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "toolkit/source_files.hpp"

namespace launchcheck {
namespace {

bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$' || (c & 0x80) != 0; }

std::size_t size_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t found = text.find(end, from);
  return found == text.npos ? text.size() : found + end.size();
}

/// Of the token or comment at the start of `text`.
std::size_t token_size(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return size_through(text, "*/", 2);
  std::size_t size = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (size < text.size() && text[size] != text[0] && text[size] != '\n') size += text[size] == '\\' ? 2 : 1;
    return std::min(size + 1, text.size());
  }
  if (!is_in_name(text[0])) {
    const bool is_pair =
        text.size() > 1 && ((text[1] == '=' && contains("=!<>+-*/|&", text.substr(0, 1))) || text.starts_with("::") ||
                            text.starts_with("->") || text.starts_with("&&") || text.starts_with("||"));
    return is_pair ? 2 : 1;
  }
  while (size < text.size() && (is_in_name(text[size]) || (is_digit(text[0]) && text[size] == '\''))) ++size;
  if (size > 3 || !text.substr(size - 1).starts_with("R\"")) return size;
  const std::string_view delimiter = text.substr(size + 1, text.substr(size + 1, 17).find('('));
  return size_through(text, ")" + std::string(delimiter.substr(0, 16)) + "\"", size);
}

/// With the lines that a backslash joins to it.
std::size_t directive_size(std::string_view text) {
  std::size_t end = text.find('\n');
  while (end != text.npos && (text[end - 1] == '\\' || text.substr(0, end).ends_with("\\\r")))
    end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

}  // namespace

Code::Code(std::string_view text, const std::string& file, const FileFilter& wanted) {
  read_tokens(text, file, wanted);
  pair_brackets();
  find_functions();
}

void Code::read_tokens(std::string_view text, const std::string& file, const FileFilter& wanted) {
  std::map<std::string_view, std::pair<std::uint32_t, bool>> known;
  files_ = {file};
  std::pair<std::uint32_t, bool> current{0, true};
  const char* part = text.data();
  int line = 1;
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    const char first = text[0];
    size = first == '#'               ? directive_size(text)
           : !current.second          ? std::min(text.find("\n#"), text.size() - 1) + 1
           : first > ' ' || first < 0 ? token_size(text)
                                      : 1;
    const std::string_view piece = text.substr(0, size);
    if (const auto marker = first == '#' ? line_marker_in(piece) : std::nullopt) {
      if (current.second) wanted_parts_.emplace_back(part, text.data());
      const auto [entry, is_new] =
          known.try_emplace(marker->quoted_file, static_cast<std::uint32_t>(files_.size()), true);
      if (is_new) files_.push_back(marker->file());
      if (is_new && wanted) entry->second.second = wanted(files_.back());
      current = entry->second;
      part = text.data();
      line = marker->line - 1;
    } else if (current.second) {
      const bool is_blank = first >= 0 && first <= ' ';
      if (!is_blank && first != '#' && !piece.starts_with("//") && !piece.starts_with("/*"))
        tokens_.push_back({piece, tokens_.size(), current.first, line});
      line += static_cast<int>(std::ranges::count(piece, '\n'));
    }
  }
  if (current.second) wanted_parts_.emplace_back(part, text.data());
}

void Code::pair_brackets() {
  // Deeper ones stay unpaired, which bounds the work of all that reads nested code.
  constexpr std::size_t kDeepest = 256;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < size(); ++at) {
    if (is(at, {"(", "[", "{"})) open.push_back(at);
    if (!is(at, {")", "]", "}"}) || open.empty()) continue;
    if (open.size() <= kDeepest) std::swap(tokens_[at].partner, tokens_[open.back()].partner);
    open.pop_back();
  }
}

/// The name and parameters in a declaration. `parameters` is 0 if it has none.
CodeFunction Code::head_before(std::size_t start, std::size_t end) const {
  CodeFunction head{.start = start, .name_at = end};
  int angles = 0;
  for (std::size_t at = start; at < end; at = std::max(at, partner(at)) + 1) {
    if (is(at, {"operator"}) || (is(at, {"["}) && is(at - 1, {"="}))) return {.start = start, .parameters = end};
    angles += is(at, {"<"}) ? 1 : is(at, {">"}) ? -1 : 0;
    if (angles != 0) continue;
    if (is_name(at)) head.name_at = at;
    if (!is(at, {"("}) || head.name_at == end) continue;
    if (is(head.name_at, {"__attribute__", "__attribute", "decltype", "alignas", "__declspec", "requires"})) continue;
    head.name = (*this)[head.name_at];
    head.parameters = at;
    break;
  }
  return head;
}

void Code::find_functions() {
  std::size_t start = 0;
  std::size_t end_of_template = 0;
  for (std::size_t at = 0; at < size(); ++at) {
    if (is(at, {"(", "["})) at = partner(at);
    if (!is(at, {";", "{", "}"})) continue;
    // In `Tile() : rows{4}, columns{4} {`, only the last brace starts the body.
    if (is(at, {"{"}) && is_name(at - 1) && is(at - 2, {":", ","}) && is(partner(at) + 1, {",", "{"})) {
      at = partner(at);
      continue;
    }
    CodeFunction function = head_before(start, at);
    for (std::size_t word = start; word < at && is(at, {"{"}); ++word) {
      if (is(word, {"template"})) end_of_template = std::max(end_of_template, partner(at));
    }
    function.is_template = at < end_of_template;
    if (function.parameters != 0 && is(at, {";"})) declared_.insert(function.name);
    if (function.parameters != 0 && is(at, {"{"})) {
      function.body = at;
      functions_.push_back(function);
      at = partner(at);
    }
    start = at + 1;
  }
}

bool Code::is(std::size_t at, std::initializer_list<std::string_view> texts) const {
  return std::find(texts.begin(), texts.end(), (*this)[at]) != texts.end();
}

bool Code::is_name(std::size_t at) const {
  const std::string_view text = (*this)[at];
  return !text.empty() && is_in_name(text[0]) && !is_digit(text[0]) && text.back() != '"';
}

std::size_t Code::end_of_expression(std::size_t at, std::string_view separator) const {
  while (at < size() && !is(at, {";", ")", "]", "}", separator})) at = partner(at) + 1;
  return std::min(at, size());
}

std::size_t Code::arguments_of(std::size_t at) const {
  constexpr int kLongestTemplateArguments = 100;
  int angles = 0;
  ++at;
  for (int step = 0; step < kLongestTemplateArguments && (angles > 0 || (step == 0 && is(at, {"<"}))); ++step) {
    if (is(at, {";", ")", "]", "}"})) return 0;
    angles += is(at, {"<"}) ? 1 : is(at, {">"}) ? -1 : 0;
    at = partner(at) + 1;
  }
  return angles == 0 && is(at, {"("}) ? at : 0;
}

SourceLocation Code::place(std::size_t at) const {
  const CodeFunction* function = function_around(at);
  return {files_[tokens_[at].file], tokens_[at].line, std::string(function != nullptr ? function->name : "")};
}

const CodeFunction* Code::function_around(std::size_t at) const {
  const auto after = std::ranges::upper_bound(functions_, at, {}, &CodeFunction::body);
  return after != functions_.begin() && at < partner((after - 1)->body) ? &*(after - 1) : nullptr;
}

std::string Code::wanted_text() const {
  std::string text;
  for (const std::string_view part : wanted_parts_) text += part;
  return text;
}

}  // namespace launchcheck
