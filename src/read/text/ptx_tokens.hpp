#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/byte_scan.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace launchcheck {

/// Splits PTX into words, numbers, strings and single marks, and drops comments. The empty token is the end.
class PtxTokens {
 public:
  explicit PtxTokens(std::string_view text) : text_(text) { next(); }

  std::string_view peek() const { return token_; }
  std::size_t offset() const { return at_ - token_.size(); }

  std::string_view next() {
    skip_blanks();
    const std::size_t start = at_;
    if (at_ < text_.size()) skip_token();
    return std::exchange(token_, text_.substr(start, at_ - start));
  }

  /// Takes an instruction with its modifiers ("ld.shared::cta.u32"), or an operator of two marks, as one token.
  std::string_view next_whole() {
    const std::size_t start = offset();
    const std::string_view pair = text_.substr(start, 2);
    if (pair.size() == 2 && contains(" << >> <= >= == != && || ", std::string{' ', pair[0], pair[1], ' '})) {
      ++at_;
    } else if (!token_.empty() && (!kEndsWord(token_[0]) || token_[0] == '.' || token_[0] == '%')) {
      while (at_ < text_.size() && (!kEndsWord(text_[at_]) || text_[at_] == '.' || text_.substr(at_, 2) == "::"))
        at_ += text_[at_] == ':' ? 2 : 1;
    }
    token_ = text_.substr(start, at_ - start);
    return next();
  }

  /// Takes what follows `directive`, the token just taken, on its line: `.loc` and `.file` have no semicolon.
  std::string_view rest_of_line(std::string_view directive) {
    const auto start = static_cast<std::size_t>(directive.data() + directive.size() - text_.data());
    at_ = std::min(text_.find('\n', start), text_.size());
    const std::string_view line = text_.substr(start, at_ - start);
    next();
    return line.substr(0, line.find("//"));
  }

  bool accept(std::string_view expected) {
    if (token_ != expected) return false;
    next();
    return true;
  }

  /// Skips from the current "{" past its "}". Nearly all of a module lies in blocks, so this makes no tokens.
  [[gnu::flatten]] void skip_block() {
    // One comparison finds both braces, and the two rare marks beside them.
    const auto matters = [](auto c) { return (c >= '{') | (c == '/') | (c == '"'); };
    for (std::size_t depth = 1; depth > 0;) {
      at_ = scan_bytes(text_, at_, matters);
      if (at_ == text_.size()) fail("truncated or damaged: a `{{` in the PTX is never closed");
      if (text_[at_] == '{' || text_[at_] == '}') {
        depth = text_[at_++] == '{' ? depth + 1 : depth - 1;
      } else if (!skip_comment()) {
        skip_token();
      }
    }
    next();
  }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    if (token_.empty()) fail("truncated: the PTX ends where {} should follow", expected);
    const std::string_view before = text_.substr(0, offset());
    fail("line {} of the PTX has `{}` where {} should be", 1 + std::count(before.begin(), before.end(), '\n'),
         shortened(printable(token_), 40), expected);
  }

 private:
  static constexpr auto kEndsWord = [](auto c) {
    return (((c >= 'a') & (c <= 'z')) | ((c >= 'A') & (c <= 'Z')) | ((c >= '0') & (c <= '9')) | (c == '_') |
            (c == '$')) == 0;
  };

  bool skip_comment() {
    if (text_[at_] != '/') return false;
    const std::string_view start = text_.substr(at_, 2);
    if (start != "//" && start != "/*") return false;
    if (start == "//") {
      at_ = scan_bytes(text_, at_ + 2, [](auto c) { return c == '\n'; });
    } else {
      const std::size_t end = text_.find("*/", at_ + 2);
      at_ = end == text_.npos ? text_.size() : end + 2;
    }
    return true;
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r')) {
        ++at_;
      } else if (!skip_comment()) {
        return;
      }
    }
  }

  void skip_token() {
    const char first = text_[at_++];
    if (first == '"') {
      while (at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n') ++at_;
      if (at_ < text_.size()) ++at_;
    } else if (is_digit(first)) {
      while (at_ < text_.size() && (!kEndsWord(text_[at_]) || text_[at_] == '.')) ++at_;
    } else if (!kEndsWord(first) || first == '.' || first == '%') {
      // Most words are short, but each parameter's name repeats the kernel's long symbol.
      constexpr std::size_t kShortWord = 16;
      const std::string_view start = text_.substr(0, at_ + kShortWord);
      at_ = scan_bytes(start, at_, kEndsWord);
      if (at_ == start.size()) at_ = scan_bytes(text_, at_, kEndsWord);
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string_view token_;
};

}  // namespace launchcheck
