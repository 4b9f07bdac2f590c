#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/output.hpp"

namespace launchcheck {

enum class Tone { kPlain, kStrong, kBad, kCaution, kGood, kHint };

struct Span {
  Span(std::string content, Tone shade = Tone::kPlain) : text(std::move(content)), tone(shade) {}
  Span(const char* content, Tone shade = Tone::kPlain) : text(content), tone(shade) {}

  std::string text;
  Tone tone;
};

using Spans = std::vector<Span>;

/// Text for people. All of it is made printable here, so no name from a file can drive the terminal.
class Terminal {
 public:
  explicit Terminal(Output& output) : output_(output), colour_(output.wants_colour()) {}

  void line(const Spans& spans = {});
  /// An empty line, unless nothing or an empty line comes before it.
  void gap();
  /// `alignment` has an `l` or `r` for each column; further columns are aligned right.
  void table(const std::vector<std::string>& headings, const std::vector<Spans>& rows, std::string_view alignment);

 private:
  Output& output_;
  bool colour_;
  bool after_text_ = false;
};

/// "67%".
std::string percent(double fraction);
/// The number, or `absent`.
std::string number_or(const std::optional<std::int64_t>& number, std::string_view absent);
/// A kernel's name in at most `width` columns: whole if it fits, else without its parameters, else cut.
std::string short_kernel_name(std::string_view demangled, std::size_t width = 100);

}  // namespace launchcheck
