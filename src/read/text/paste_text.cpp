#include "read/text/paste_text.hpp"

#include <algorithm>
#include <cstring>

#include "base/byte_scan.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "read/find_bytes.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {
namespace {

bool is_paste_filler(char c) { return c == ' ' || c == '\t' || c == '\n' || c == ',' || c == ':' || c == '='; }
bool is_paste_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// Drops a leading date and time, and the marks of a quoted reply.
std::string_view paste_unstamped(std::string_view line) {
  line.remove_prefix(std::min(line.size(), line.find_first_not_of('>')));
  auto stamp = line.substr(0, line.find_first_not_of("0123456789-/:.,+[]tzTZ "));
  if (stamp.size() < line.size()) stamp = stamp.substr(0, stamp.find_last_of("] ") + 1);
  return stamp.size() >= 8 && std::ranges::count(stamp, ':') >= 2 ? line.substr(stamp.size()) : line;
}

/// Quotes, no-break spaces and the frames that Python's tools draw become spaces.
std::string paste_plain(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = text[0] >= ' ' && text[0] <= '~' ? 1 : std::max<std::size_t>(1, utf8_length(text));
    const bool is_dash = text.starts_with("\xE2\x80\x93") || text.starts_with("\xE2\x80\x91");
    const bool is_blank = length > 1 || text[0] == '\'' || text[0] == '"' || text[0] == '`';
    plain += text.starts_with("\xC3\x97") ? 'x' : is_dash ? '-' : is_blank ? ' ' : text[0];
    text.remove_prefix(length);
  }
  return plain;
}

/// Also joins the words that a terminal broke at its right edge.
std::string paste_cleaned(std::string_view decoded) {
  in_context("the text", [&] { require_lines_within_limits(decoded); });
  const std::string plain = paste_plain(decoded);
  const auto lines = split(plain, '\n');
  std::size_t widest = 0;
  for (const auto line : lines) widest = std::max(widest, line.size());
  const auto full = std::ranges::count(lines, widest, &std::string_view::size);
  const bool is_wrapped = widest == 80 || widest == 120 || (widest >= 40 && full > 1);
  std::string text;
  bool at_edge = false;
  for (const auto line : lines) {
    const auto content = paste_unstamped(line);
    // The summary of `run` has the program's exit status, which would read as the number of a CUDA error.
    if (content.starts_with("launchcheck: ")) continue;
    const bool continues = at_edge && content.size() == line.size() && !line.empty() && is_paste_word(line[0]);
    if (!continues && !text.empty()) text += '\n';
    text += content;
    at_edge = is_wrapped && line.size() == widest && is_paste_word(line.back());
  }
  return text;
}

constexpr std::size_t kPasteRun = sizeof(std::uint32_t);
constexpr int kPasteHashBits = 18;

std::uint32_t paste_run_hash(std::string_view letters, std::size_t at) {
  constexpr std::uint32_t kGoldenRatio = 0x9E3779B1;
  std::uint32_t run = 0;
  std::memcpy(&run, letters.data() + at, kPasteRun);
  return run * kGoldenRatio >> (32 - kPasteHashBits);
}

/// Where `start` next occurs, or a digit if it is empty.
std::size_t paste_candidate(std::string_view letters, std::string_view start, std::size_t from) {
  if (start.empty()) return scan_bytes(letters, from, [](auto c) { return (c >= '0') & (c <= '9'); });
  const std::size_t found = find_bytes(letters.substr(from), start);
  return found == letters.npos ? found : from + found;
}

}  // namespace

PasteText::PasteText(std::string_view decoded)
    : cased_(paste_cleaned(decoded)), text_(lower(cased_)), runs_(1 << kPasteHashBits) {
  origins_.reserve(text_.size());
  for (std::size_t at = 0; at < text_.size(); ++at) {
    if (is_paste_filler(text_[at])) continue;
    if (is_digit(text_[at]) && !letters_.empty() && is_digit(letters_.back()) && origins_.back() + 1 != at) {
      letters_ += ' ';
      origins_.push_back(static_cast<std::uint32_t>(at - 1));
    }
    letters_ += text_[at];
    origins_.push_back(static_cast<std::uint32_t>(at));
  }
  for (std::size_t at = 0; at + kPasteRun <= letters_.size(); ++at) runs_[paste_run_hash(letters_, at)] = true;
}

bool PasteText::may_hold(std::string_view letters) const {
  for (std::size_t at = 0; at + kPasteRun <= letters.size(); ++at) {
    if (!runs_[paste_run_hash(letters, at)]) return false;
  }
  return true;
}

std::string_view PasteText::written(std::size_t first, std::size_t count) const {
  return std::string_view(cased_).substr(origins_[first], count);
}

/// The longest word after which the rest of the pattern matches.
bool PasteText::matches_word(std::string_view rest, std::size_t at, PasteMatch& match) const {
  constexpr std::size_t kLongestWord = 200;
  if (at < letters_.size() && letters_[at] == ' ') ++at;
  const auto continues = [&](std::size_t length) {
    const char c = letters_[at + length];
    return origins_[at + length] == origins_[at] + length && (is_paste_word(c) || c == '.' || c == '+' || c == '-');
  };
  std::size_t length = 0;
  while (length < kLongestWord && at + length < letters_.size() && continues(length)) ++length;
  if (rest.empty() && length > 1 && letters_[at + length - 1] == '.') --length;
  const auto counts = std::pair(match.numbers.size(), match.captures.size());
  for (; length > 0; --length) {
    match.captures.push_back(written(at, length));
    if (matches(rest, at + length, match)) return true;
    match.numbers.resize(counts.first);
    match.captures.resize(counts.second);
  }
  return false;
}

bool PasteText::matches(std::string_view pattern, std::size_t at, PasteMatch& match) const {
  constexpr std::size_t kLongestGap = 120;
  const std::string_view letters = letters_;
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    if (pattern[0] == '*') {
      const auto counts = std::pair(match.numbers.size(), match.captures.size());
      for (auto next = at; next < std::min(letters.size(), at + kLongestGap); ++next) {
        if (matches(pattern.substr(1), next, match)) return true;
        match.numbers.resize(counts.first);
        match.captures.resize(counts.second);
      }
      return false;
    }
    if (pattern[0] == '@') return matches_word(pattern.substr(1), at, match);
    if (pattern[0] != '#') {
      if (at >= letters.size() || letters[at++] != pattern[0]) return false;
      continue;
    }
    if (at > 0 && at < letters.size() && letters[at] == ' ') ++at;
    if (at > 0 && is_digit(letters[at - 1])) return false;
    constexpr std::size_t kMostDigits = 20;
    const auto digits =
        letters.substr(at, std::min(letters.substr(at, kMostDigits).find_first_not_of("0123456789"), kMostDigits));
    const auto number = to_count(digits);
    if (!number) return false;
    match.captures.push_back(written(at, digits.size()));
    match.numbers.push_back(std::min<std::int64_t>(*number, UINT32_MAX));
    at += digits.size();
  }
  match.end = origins_[at - 1] + 1;
  return true;
}

PasteMatches::PasteMatches(const PasteText& paste, std::string_view pattern) : paste_(&paste) {
  bool after_gap = false;
  for (const char c : lower(paste_plain(pattern))) {
    if (is_digit(c) && after_gap && !wanted_.empty() && is_digit(wanted_.back())) wanted_ += ' ';
    after_gap = is_paste_filler(c);
    if (!after_gap) wanted_ += c;
  }
  const auto may_hold = [&](std::string_view literal) { return paste.may_hold(literal); };
  if (!wanted_.empty() && std::ranges::all_of(words(wanted_, "#*@"), may_hold)) ++*this;
}

PasteMatches& PasteMatches::operator++() {
  const std::string_view letters = paste_->letters_;
  const auto start = std::string_view(wanted_).substr(0, wanted_.find_first_of("#*@"));
  match_.reset();
  while (!match_ && (from_ = paste_candidate(letters, start, from_)) < letters.size()) {
    PasteMatch match{.begin = paste_->origins_[from_]};
    if (paste_->matches(wanted_, from_++, match)) match_ = std::move(match);
  }
  return *this;
}

bool PasteText::has_any(std::string_view patterns) const {
  for (const auto pattern : words(patterns, "|")) {
    for (const PasteMatch& match : find(pattern)) {
      const bool starts_in_word = match.begin > 0 && is_letter(text_[match.begin - 1]);
      if (!starts_in_word || std::ranges::none_of(text().substr(match.begin, match.end - match.begin), is_paste_filler))
        return true;
    }
  }
  return false;
}

std::string_view PasteText::before(const PasteMatch& match, std::size_t most) const {
  const auto length = std::min(most, match.begin);
  return text().substr(match.begin - length, length);
}

std::string_view PasteText::lines_of(const PasteMatch& match, int further) const {
  constexpr std::size_t kReach = 600;
  const auto head = before(match, kReach);
  const auto tail = after(match, kReach);
  const auto begin = match.begin - head.size() + (head.rfind('\n') + 1);
  auto end = tail.find('\n');
  for (; further > 0 && end != tail.npos; --further) end = tail.find('\n', end + 1);
  return text().substr(begin, match.end + std::min(end, tail.size()) - begin);
}

bool mentions_any(std::string_view text, std::string_view parts) {
  return std::ranges::any_of(words(parts, "|"), [&](std::string_view part) { return contains(text, part); });
}

}  // namespace launchcheck
