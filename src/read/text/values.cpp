#include "read/text/values.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != text.npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Lower case, with the no-break spaces and typographic signs of spreadsheets made plain.
std::string plain(std::string_view text) {
  std::string result = lower(text);
  replace_all(result, "\u00a0", " ");
  replace_all(result, "\u202f", " ");
  replace_all(result, "\u2019", "'");
  replace_all(result, "\u00d7", "x");
  return std::string(trim(result));
}

bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

/// The digits of "49152", "49,152", "49.152" or "49152.0"; empty if the text is no whole number.
std::string whole_number_digits(std::string_view text) {
  for (const std::string_view zero_fraction : {".0", ".00", ",0", ",00"}) {
    if (text.ends_with(zero_fraction)) text.remove_suffix(zero_fraction.size());
  }
  if (all_digits(text)) return std::string(text);
  // "1.62E+02" is exact. "4.92E+04" has lost digits, and is refused.
  if (const auto parts = words(text, ".,e+");
      contains(text, "e+") && parts.size() == 3 && parts[0].size() == 1 && std::ranges::all_of(parts, all_digits)) {
    const auto exponent = static_cast<std::size_t>(to_count(parts[2]).value_or(INT32_MAX));
    const bool is_whole = exponent <= parts[1].size() && parts[1].find_first_not_of('0', exponent) == parts[1].npos;
    return is_whole ? std::string(parts[0]) + std::string(parts[1].substr(0, exponent)) : "";
  }
  for (const char separator : {',', '.', ' ', '\'', '_'}) {
    const auto groups = split(text, separator);
    const auto is_thousand = [](std::string_view group) { return group.size() == 3 && all_digits(group); };
    const bool leads = all_digits(groups[0]) && groups[0].size() <= 3 && groups[0][0] != '0';
    if (leads && std::all_of(groups.begin() + 1, groups.end(), is_thousand)) {
      return join({groups.begin(), groups.end()}, "");
    }
  }
  return {};
}

std::int64_t scaled_count(std::string_view number, std::int64_t unit, std::int64_t most, std::string_view typed) {
  if (number.starts_with('-')) fail("`{}` is negative", typed);
  const std::string digits = whole_number_digits(number);
  if (digits.empty()) fail("`{}` is not a whole number", typed);
  const auto value = to_count(digits);
  if (!value || *value > most / unit) fail("`{}` is too large; the most is {}", typed, most);
  return *value * unit;
}

/// "1,024" is a number and "32,16" a shape. "4,256" could be either, and the interface makes it a shape.
bool has_thousands_comma(std::string_view text) {
  const auto groups = split(text, ',');
  const auto padded = [](std::string_view group) { return group.size() == 3 && group[0] == '0'; };
  return std::any_of(groups.begin() + 1, groups.end(), padded);
}

/// "12.6" for "cu126", "cuda12.6" and "2.7.0+cu126"; "12" for "cu12". Other text comes back as it is.
std::string without_wheel_tag(std::string_view text) {
  if (const auto plus = text.find("+cu"); plus != text.npos) text.remove_prefix(plus + 1);
  if (text.substr(0, 2) != "cu") return std::string(text);
  std::string number(trim(text.substr(text.substr(0, 4) == "cuda" ? 4 : 2)));
  // cu92 is 9.2, but cu12 is any 12.
  if (all_digits(number) && (number.size() == 3 || (number.size() == 2 && number[0] >= '3')))
    number.insert(number.size() - 1, ".");
  return number;
}

}  // namespace

std::int64_t parse_count(std::string_view text, std::int64_t most) { return scaled_count(plain(text), 1, most, text); }

std::int64_t parse_bytes(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::int64_t>, 8> kUnits{{{"kib", 1 << 10},
                                                                                    {"kb", 1 << 10},
                                                                                    {"k", 1 << 10},
                                                                                    {"mib", 1 << 20},
                                                                                    {"mb", 1 << 20},
                                                                                    {"m", 1 << 20},
                                                                                    {"bytes", 1},
                                                                                    {"b", 1}}};
  const std::string value = plain(text);
  for (const auto& [suffix, unit] : kUnits) {
    if (!value.ends_with(suffix)) continue;
    const auto number = trim(std::string_view(value).substr(0, value.size() - suffix.size()));
    // In "1.125K" the point is a decimal one, and must not pass as a thousands separator.
    if (unit > 1 && contains(number, ".") && !number.ends_with(".0"))
      fail("`{}` has a fraction; give it in bytes", text);
    return scaled_count(number, unit, UINT32_MAX, text);
  }
  return scaled_count(value, 1, UINT32_MAX, text);
}

Dim3 parse_dim3(std::string_view text) {
  std::string value = plain(text);
  replace_all(value, "*", "x");
  std::string_view rest = value;
  if (rest.starts_with("dim3")) rest = trim(rest.substr(4));
  if (rest.size() > 2 && contains("([{", rest.substr(0, 1)) && contains(")]}", rest.substr(rest.size() - 1))) {
    rest = rest.substr(1, rest.size() - 2);
  }
  const auto axes = split(rest, contains(rest, "x") || has_thousands_comma(rest) ? 'x' : ',');
  const auto malformed = [](std::string_view axis) {
    return !trim(axis).starts_with('-') && whole_number_digits(trim(axis)).empty();
  };
  if (axes.size() > 3 || std::ranges::any_of(axes, malformed))
    fail("`{}` is not a size such as 256, 32x16 or 8x8x4", text);
  Dim3 size;
  for (int axis = 0; axis < std::ssize(axes); ++axis) size[axis] = scaled_count(trim(axes[axis]), 1, UINT32_MAX, text);
  return size;
}

bool shape_may_be_a_number(std::string_view text) {
  return contains(text, ",") && !has_thousands_comma(text) && whole_number_digits(text).size() > 3;
}

bool shape_is_likely_a_number(std::string_view text) { return text.starts_with("1,") && shape_may_be_a_number(text); }

bool parse_switch(std::string_view text) {
  const std::string value = plain(text);
  if (value == "1" || value == "1.0" || value == "true" || value == "yes") return true;
  if (value == "0" || value == "0.0" || value == "false" || value == "no") return false;
  fail("`{}` is neither 0 nor 1", text);
}

Version parse_driver(std::string_view text) {
  std::string value = plain(text);
  if (value.starts_with('r')) value.erase(0, 1);
  replace_all(value, ",", ".");
  const auto version = Version::parse(value);
  if (!version || version->major_part() > 9999) fail("`{}` is not a driver version such as 550.54", text);
  if (version->major_part() < 100) {
    fail("`{}` looks like a CUDA version; give the driver version that nvidia-smi prints, such as 550.54", text);
  }
  return *version;
}

Version parse_toolkit(std::string_view text) {
  std::string value = plain(text);
  replace_all(value, ",", ".");
  const auto version = Version::parse(without_wheel_tag(value));
  if (!version || version->major_part() < 1 || version->major_part() > 99) {
    fail("`{}` is not a CUDA version such as 12.6 or cu126", text);
  }
  return *version;
}

}  // namespace launchcheck
