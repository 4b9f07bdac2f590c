#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// How closely a `--kernel` pattern fits a kernel, worst first. Only the closest fits in an input are used, so that
/// `blur` does not also select `blur_fast`.
enum class NameFit { kNone, kPart, kFunctionName, kWhole };

NameFit name_fit(std::string_view pattern, std::string_view symbol, std::string_view demangled);

/// Says that `pattern` fits no kernel, and names the nearest of `function_names`.
std::string no_match_message(std::string_view pattern, std::vector<std::string> function_names);

/// Finds the kernels that many patterns may fit, in one pass over the names. A kernel that fits a pattern holds each of
/// its pieces: the whole pattern, or what stands between a glob's wildcards.
class PatternIndex {
 public:
  explicit PatternIndex(const std::vector<std::string>& patterns = {});

  /// The kernels are numbered from 0 as they are added.
  void add_kernel(std::string_view symbol, std::string_view demangled);
  /// In rising order. Nothing if none of its pieces was looked for.
  std::optional<std::vector<std::size_t>> candidates(std::string_view pattern) const;

 private:
  struct Piece {
    std::string text;
    std::size_t prefix;  ///< the longest other piece that this one starts with
    std::vector<std::size_t> kernels;
  };

  std::vector<Piece> pieces_;    ///< sorted
  std::bitset<1 << 16> starts_;  ///< the first two bytes of each piece, which rule out most places in a name
  std::size_t kernel_count_ = 0;
};

}  // namespace launchcheck
