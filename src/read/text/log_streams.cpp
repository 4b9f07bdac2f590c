#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "read/text/build_log.hpp"

namespace launchcheck {
namespace {

/// What editors, web pages and string literals make of the characters that the tools print.
constexpr std::pair<std::string_view, std::string_view> kLookAlikes[] = {{"‘", "'"},
                                                                         {"’", "'"},
                                                                         {"“", "'"},
                                                                         {"”", "'"},
                                                                         {"\"", "'"},
                                                                         {"\t", " "},
                                                                         {"\u00A0", " "},
                                                                         {"\u202F", " "},
                                                                         {"\u2009", " "},
                                                                         {"\u3000", " "},
                                                                         {"\u200B", ""},
                                                                         {"\u00AD", ""},
                                                                         {"&#39;", "'"},
                                                                         {"&#x27;", "'"},
                                                                         {"&nbsp;", " "},
                                                                         {"&gt;", ">"},
                                                                         {"&lt;", "<"},
                                                                         {"\\_", "_"},
                                                                         {"\\'", "'"},
                                                                         {"\\n ", "\n "},
                                                                         {"\\nptxas", "\nptxas"},
                                                                         {"\\nnvlink", "\nnvlink"}};

/// Words that a tool prints first on a line, so that whatever precedes them is a prefix.
constexpr std::string_view kLineOpeners[] = {"ptxas ",          "nvlink ",   "Fatbin ",
                                             "Resource usage:", "ELF file ", "PTX file "};

std::string with_plain_characters(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    std::pair<std::string_view, std::string_view> change{text.substr(0, 1), text.substr(0, 1)};
    if (!is_letter(text[0]) && !is_digit(text[0]) && text[0] != ' ') {
      for (const auto& look_alike : kLookAlikes) {
        if (text[0] == look_alike.first[0] && text.starts_with(look_alike.first)) change = look_alike;
      }
    }
    plain += change.second;
    text.remove_prefix(change.first.size());
  }
  return plain;
}

std::optional<std::string_view> prefix_before_tool(std::string_view line) {
  std::size_t start = line.npos;
  for (const auto opener : kLineOpeners) start = std::min(start, line.find(opener));
  if (start == line.npos) return std::nullopt;
  return line.substr(0, start);
}

void drop_leading(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(characters)));
}

/// `line` without a start that equals `prefix` but for its numbers and spacing; all of it if it starts otherwise.
std::string_view without_prefix(std::string_view line, std::string_view prefix) {
  constexpr std::string_view kDigits = "0123456789";
  std::string_view rest = line;
  prefix = trim(prefix);
  while (!prefix.empty()) {
    drop_leading(rest, " ");
    drop_leading(prefix, " ");
    if (rest.empty()) return line;
    if (is_digit(prefix[0]) && is_digit(rest[0])) {
      drop_leading(prefix, kDigits);
      drop_leading(rest, kDigits);
    } else if (prefix[0] == rest[0]) {
      prefix.remove_prefix(1);
      rest.remove_prefix(1);
    } else {
      return line;
    }
  }
  return rest;
}

/// "2>" or "#9", if the line has one before its text, perhaps after a time stamp.
std::string_view job_marker(std::string_view line) {
  for (const std::string_view word : words(line.substr(0, 80), " ]")) {
    const std::size_t end = word.find_first_not_of("0123456789:");
    if (end != 0 && end != word.npos && word[end] == '>') return word.substr(0, end + 1);
    if (word.starts_with('#') && to_count(word.substr(1)) && !contains(line, ">ptxas")) return word;
    if (std::count_if(word.begin(), word.end(), is_letter) > 2) break;
  }
  return {};
}

}  // namespace

std::vector<std::string> log_streams(std::string_view text) {
  constexpr std::size_t kLongestPrefix = 512;  // each later line is compared with it
  const std::string plain = with_plain_characters(text);
  std::vector<std::string> streams(1);
  std::map<std::string_view, std::size_t> stream_of_job;
  std::size_t current = 0;  // a line without a marker continues the line before it
  std::string_view prefix;
  for (std::string_view line : split(plain, '\n')) {
    if (contains(line, "+ CategoryInfo ")) continue;  // PowerShell repeats a part of the first line of stderr there
    const std::string_view job = job_marker(line);
    if (!job.empty()) current = stream_of_job.try_emplace(job, streams.size()).first->second;
    if (current == streams.size()) streams.emplace_back();
    if (const auto found = prefix_before_tool(line)) {
      prefix = found->size() <= kLongestPrefix ? *found : "";
    } else if (const auto rest = without_prefix(line, prefix); rest.size() < line.size() || job.empty()) {
      line = rest;
    } else {
      line.remove_prefix(line.find(job) + job.size());
    }
    if (!trim(line).empty()) streams[current].append(trim(line)) += '\n';
  }
  return streams;
}

}  // namespace launchcheck
