#include "check/kernel_pattern.hpp"

#include <algorithm>
#include <cstdint>
#include <set>

#include "base/format.hpp"
#include "base/glob.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

/// A tag stands alone, or at the end of a name as a report shows it.
std::string_view tag_in(std::string_view pattern) {
  const auto last = pattern.substr(pattern.rfind(' ') + 1);
  return last.starts_with('#') ? last : "";
}

/// A star within brackets is a pointer.
bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?") < pattern.find('('); }

std::vector<std::string> pieces_of(std::string_view pattern) {
  if (!tag_in(pattern).empty()) return {std::string(tag_in(pattern))};
  std::string wanted = without_spaces(pattern);
  if (!is_glob(wanted)) return wanted.empty() ? std::vector<std::string>() : std::vector{wanted};
  if (const std::size_t set = wanted.find('['); set != wanted.npos)
    wanted.replace(set, wanted.rfind(']') - set + 1, "*");
  const auto pieces = words(wanted, "*?\\");
  return {pieces.begin(), pieces.end()};
}

std::size_t first_two_bytes(std::string_view text) {
  return static_cast<unsigned char>(text[0]) * 256U + (text.size() > 1 ? static_cast<unsigned char>(text[1]) : 0U);
}

constexpr std::size_t kNoPiece = SIZE_MAX;

}  // namespace

NameFit name_fit(std::string_view pattern, std::string_view symbol, std::string_view demangled) {
  if (pattern == symbol || pattern == demangled) return NameFit::kWhole;
  if (const auto tag = tag_in(pattern); !tag.empty() && tag == name_tag(demangled)) return NameFit::kWhole;
  const std::string wanted = without_spaces(pattern);
  const std::string name = without_spaces(demangled);
  if (contains(name, wanted)) {
    if (name == wanted || name == "void" + wanted) return NameFit::kWhole;
    const std::string function = without_spaces(function_name(demangled));
    return function == wanted || function.ends_with("::" + wanted) ? NameFit::kFunctionName : NameFit::kPart;
  }
  if (contains(symbol, pattern)) return NameFit::kPart;
  const bool matches = is_glob(wanted) && (glob_matches(wanted, symbol) || glob_matches(wanted, name) ||
                                           glob_matches(wanted, function_name(demangled)));
  return matches ? NameFit::kPart : NameFit::kNone;
}

PatternIndex::PatternIndex(const std::vector<std::string>& patterns) {
  std::set<std::string> texts;
  for (const std::string& pattern : patterns) std::ranges::move(pieces_of(pattern), std::inserter(texts, texts.end()));
  for (const std::string& text : texts) {
    std::size_t prefix = pieces_.size() - 1;
    while (prefix != kNoPiece && !text.starts_with(pieces_[prefix].text)) prefix = pieces_[prefix].prefix;
    pieces_.push_back({text, prefix});
    for (std::size_t next = 0; next < (text.size() > 1 ? 1U : 256U); ++next) starts_.set(first_two_bytes(text) + next);
  }
}

void PatternIndex::add_kernel(std::string_view symbol, std::string_view demangled) {
  const auto text_of = [](const Piece& piece) { return std::string_view(piece.text); };
  // No piece holds a space, so none lies across two of these.
  const std::string names = formatted("{} {} {} {}", without_spaces(symbol), without_spaces(demangled),
                                      without_spaces(function_name(demangled)), name_tag(demangled));
  for (std::string_view rest = names; !rest.empty(); rest.remove_prefix(1)) {
    if (!starts_.test(first_two_bytes(rest))) continue;
    // Any piece that starts here is the last one that sorts before this text, or a prefix of that one.
    auto at = static_cast<std::size_t>(std::ranges::upper_bound(pieces_, rest, {}, text_of) - pieces_.begin()) - 1;
    for (; at != kNoPiece; at = pieces_[at].prefix) {
      auto& kernels = pieces_[at].kernels;
      if (rest.starts_with(pieces_[at].text) && (kernels.empty() || kernels.back() != kernel_count_))
        kernels.push_back(kernel_count_);
    }
  }
  ++kernel_count_;
}

std::optional<std::vector<std::size_t>> PatternIndex::candidates(std::string_view pattern) const {
  std::vector<const std::vector<std::size_t>*> lists;
  for (const std::string& text : pieces_of(pattern)) {
    const auto piece = std::ranges::lower_bound(pieces_, text, {}, &Piece::text);
    if (piece != pieces_.end() && piece->text == text) lists.push_back(&piece->kernels);
  }
  if (lists.empty()) return std::nullopt;
  auto found = *std::ranges::min(lists, {}, [](const auto* list) { return list->size(); });
  for (const auto* list : lists)
    std::erase_if(found, [&](std::size_t kernel) { return !std::ranges::binary_search(*list, kernel); });
  return found;
}

std::string no_match_message(std::string_view pattern, std::vector<std::string> function_names) {
  constexpr std::size_t kSuggestions = 3;
  constexpr std::size_t kCompared = 100;
  constexpr std::size_t kLongestScoped = 40;
  constexpr std::size_t kRoomForNames = 140;
  std::vector<std::pair<int, std::string>> ranked;
  for (auto& name : function_names) {
    const auto unqualified = std::string_view(name).substr(name.rfind(':') + 1, kCompared);
    ranked.emplace_back(edit_distance(lower(pattern.substr(0, kCompared)), lower(unqualified)), std::move(name));
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  std::size_t length = pattern.size();
  for (const auto& [distance, name] : ranked) {
    const std::string shown = shortened(name.substr(name.size() > kLongestScoped ? name.rfind(':') + 1 : 0), kCompared);
    if (std::ranges::count(nearest, shown) > 0) continue;
    length += shown.size();
    if (nearest.size() == kSuggestions || (length > kRoomForNames && !nearest.empty())) break;
    nearest.push_back(shown);
  }
  return formatted("no kernel matches `{}`{}", pattern,
                   nearest.empty() ? "" : " (nearest: " + join(nearest, ", ") + ")");
}

}  // namespace launchcheck
