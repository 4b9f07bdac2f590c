#pragma once

#include <string_view>
#include <vector>

namespace launchcheck {

/// One statement at the top level of a PTX module. Its tokens point into the module's text, and hold no comments.
struct PtxItem {
  enum class Kind : char { kDirective, kDebugInformation, kVariable, kFunction };

  Kind kind = Kind::kDirective;
  std::string_view name;
  std::vector<std::string_view> head;
  std::vector<std::string_view> body;  ///< a function's, or a variable's initial value; without `.loc` lines

  bool has(std::string_view directive) const;
};

/// Throws Error if the last one is cut off.
std::vector<PtxItem> ptx_items(std::string_view ptx);

}  // namespace launchcheck
