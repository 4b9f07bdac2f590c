#include "rescue/ptx_items.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/ptx_tokens.hpp"

namespace launchcheck {
namespace {

void read_ptx_body(PtxTokens& tokens, PtxItem& item, bool ends_at_brace) {
  for (int depth = ends_at_brace ? 1 : 0;;) {
    const std::string_view token = tokens.next_whole();
    if (token.empty()) fail("the PTX is cut off");
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    if (ends_at_brace ? depth == 0 : token == ";") return;
    if (token == ".loc") {
      tokens.rest_of_line(token);
    } else {
      item.body.push_back(token);
    }
  }
}

PtxItem read_ptx_item(PtxTokens& tokens, std::string_view token) {
  using enum PtxItem::Kind;
  PtxItem item{.kind = token == ".file" || token == ".section" ? kDebugInformation : kDirective};
  if (token == ".file" || token == ".version" || token == ".target" || token == ".address_size") {
    item.head = words(tokens.rest_of_line(token), " \t\r,");
    item.head.insert(item.head.begin(), token);
    return item;
  }
  for (int parentheses = 0;; token = tokens.next_whole()) {
    if (token.empty()) fail("the PTX is cut off");
    // A .pragma puts a semicolon in a function's head.
    const bool ends_pragma = item.kind == kFunction && item.head.back().starts_with('"');
    if (token == ";" && !ends_pragma) return item;
    if (token == "{" || token == "=") {
      read_ptx_body(tokens, item, token == "{");
      return item;
    }
    item.head.push_back(token);
    parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (item.kind == kDirective && (token == ".entry" || token == ".func")) item.kind = kFunction;
    if (item.kind == kDirective && (token == ".global" || token == ".const")) item.kind = kVariable;
    if (item.name.empty() && parentheses == 0 && (is_letter(token[0]) || contains("_$%", token.substr(0, 1))))
      item.name = token;
  }
}

}  // namespace

bool PtxItem::has(std::string_view directive) const { return std::ranges::count(head, directive) > 0; }

std::vector<PtxItem> ptx_items(std::string_view ptx) {
  PtxTokens tokens(ptx.substr(0, ptx.find('\0')));
  std::vector<PtxItem> items;
  for (auto token = tokens.next_whole(); !token.empty(); token = tokens.next_whole())
    items.push_back(read_ptx_item(tokens, token));
  return items;
}

}  // namespace launchcheck
