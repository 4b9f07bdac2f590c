#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "toolkit/nvcc.hpp"

namespace launchcheck {
namespace {

/// The options whose values nvcc quotes.
constexpr std::string_view kQuotedOptions[] = {"-D",       "--define-macro", "-U",       "--undefine-macro",
                                               "-I",       "--include-path", "-isystem", "--system-include",
                                               "-include", "--pre-include",  "-ccbin",   "--compiler-bindir"};

bool holds_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != text.npos;
}

bool passes_on_next_word(std::string_view flag) {
  return (flag.starts_with("-X") || flag.ends_with("-options")) && !contains(flag, "=");
}

bool is_quoted_by_nvcc(std::string_view flag, std::string_view previous) {
  return !passes_on_next_word(previous) && std::ranges::any_of(kQuotedOptions, [&](std::string_view option) {
    if (previous == option) return !flag.starts_with('-');
    return option.size() == 2 ? flag.starts_with(option) : flag.substr(0, flag.find('=')) == option;
  });
}

/// A quotation mark that is left open, or one that is escaped, would lay bare the words after it.
bool is_inert(std::string_view flag, std::string_view previous) {
  if (platform::kHere.is_windows && holds_any(flag, "%^")) return false;
  if (holds_any(flag, "$`\n\r") || contains(flag, "\\\\") || flag.ends_with('\\')) return false;
  const bool is_macro =
      flag.starts_with("-D") || previous == "-D" || contains(previous, "-macro") || flag.starts_with("--define-macro=");
  if (is_quoted_by_nvcc(flag, previous)) return is_macro || !contains(flag, "\\\"");
  const auto singles = std::ranges::count(flag, '\'');
  const auto doubles = std::ranges::count(flag, '"');
  const bool is_paired = singles % 2 == 0 && doubles % 2 == 0 && (singles == 0 || doubles == 0);
  return is_paired && !holds_any(flag, ";&|<>()") && (singles + doubles == 0 || !contains(flag, "\\"));
}

}  // namespace

void require_inert_path(const std::string& path, std::string_view cure) {
  std::error_code ignored;
  for (const std::string& form : {path, std::filesystem::weakly_canonical(path, ignored).generic_string()}) {
    if (holds_any(form, platform::kHere.active_in_quotes))
      fail("{}: nvcc's shell would act on the {} in this path; {}", form,
           platform::kHere.is_windows ? "%, \" or line end" : "$, `, \", \\ or line end", cure);
  }
}

void require_inert_flags(const std::vector<std::string>& flags) {
  std::string_view previous;
  for (const std::string& flag : flags) {
    if (!is_inert(flag, previous)) fail("the flag `{}` is not given to nvcc, whose shell would act on it", flag);
    previous = flag;
  }
}

}  // namespace launchcheck
