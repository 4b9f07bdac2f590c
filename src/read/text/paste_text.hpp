#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

struct PasteMatch {
  std::size_t begin = 0;  ///< offsets in PasteText::text()
  std::size_t end = 0;
  std::vector<std::int64_t> numbers;
  std::vector<std::string_view> captures;  ///< the numbers and words, as they were written
};

class PasteText;

/// The matches of one pattern, found as they are read: a long log may have millions. It is its own iterator.
class PasteMatches {
 public:
  PasteMatches(const PasteText& paste, std::string_view pattern);

  PasteMatches begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return !match_; }
  const PasteMatch& operator*() const { return *match_; }
  PasteMatches& operator++();

 private:
  const PasteText* paste_;
  std::string wanted_;
  std::size_t from_ = 0;
  std::optional<PasteMatch> match_;
};

/// Pasted text, to be searched whatever its letter case, quotes, timestamps, spacing and line breaks.
class PasteText {
 public:
  /// `decoded` comes from decode_text().
  explicit PasteText(std::string_view decoded);

  /// In a pattern, `#` is a number, `@` a word and `*` a short gap. Spaces, quotes and `,:=` count for nothing on
  /// either side.
  PasteMatches find(std::string_view pattern) const { return {*this, pattern}; }

  /// For short signs separated by `|`. One that only spans two words, as "THCuda" does in "with CUDA", is not there.
  bool has_any(std::string_view patterns) const;

  /// Lower case, without timestamps and quotes.
  std::string_view text() const { return text_; }
  /// A part of text(), in the letter case that it was pasted in.
  std::string_view as_written(std::string_view part) const {
    return std::string_view(cased_).substr(static_cast<std::size_t>(part.data() - text_.data()), part.size());
  }
  std::string_view before(const PasteMatch& match, std::size_t most) const;
  std::string_view after(const PasteMatch& match, std::size_t most) const { return text().substr(match.end, most); }
  /// The lines of a match, and some that follow.
  std::string_view lines_of(const PasteMatch& match, int further = 0) const;

 private:
  friend class PasteMatches;

  bool matches(std::string_view pattern, std::size_t at, PasteMatch& match) const;
  bool matches_word(std::string_view rest, std::size_t at, PasteMatch& match) const;
  std::string_view written(std::size_t first, std::size_t count) const;
  bool may_hold(std::string_view letters) const;

  std::string cased_;
  std::string text_;
  std::string letters_;  ///< `text_` without what counts for nothing, but with a space between two numbers
  std::vector<std::uint32_t> origins_;
  /// By hash, the runs of four letters that occur. Most of the hundreds of patterns then need no search.
  std::vector<bool> runs_;
};

/// True if `text` holds any of `parts`, which are separated by `|`.
bool mentions_any(std::string_view text, std::string_view parts);

}  // namespace launchcheck
