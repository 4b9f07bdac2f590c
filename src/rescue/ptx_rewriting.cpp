#include "rescue/ptx_rewriting.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "rescue/ptx_items.hpp"

namespace launchcheck {
namespace {

using ItemKind = PtxItem::Kind;
using Tokens = std::vector<std::string_view>;

constexpr std::string_view kAddressTable = "launchcheck_addresses";

std::uint64_t marker_number(std::size_t index) { return 0x6C63'7AD3'0000'0000 + index * 0x10; }

void append_tokens(std::string& text, const Tokens& tokens) {
  for (const std::string_view token : tokens) text.append(token).append(token == ";" ? "\n" : " ");
}

void append_item(std::string& text, const PtxItem& item) {
  if (item.kind == ItemKind::kDebugInformation) return;
  if (item.head.size() > 1 && item.head.front() == ".target") {
    text +=
        formatted(".target {}{}\n", item.head.at(1), item.has("texmode_independent") ? ", texmode_independent" : "");
    return;
  }
  append_tokens(text, item.head);
  const bool is_function = item.kind == ItemKind::kFunction;
  if (!item.body.empty()) text += is_function ? "{\n" : "= ";
  append_tokens(text, item.body);
  text += is_function && !item.body.empty() ? "}\n" : item.has(".version") || item.has(".address_size") ? "\n" : ";\n";
}

void remove_own_cap(PtxItem& kernel) {
  if (std::ranges::any_of(kernel.body, [](std::string_view token) { return token.starts_with("setmaxnreg"); }))
    fail("the kernel moves registers between its warps, and so depends on their number");
  const auto cap = std::ranges::find(kernel.head, ".maxnreg");
  if (kernel.head.end() - cap >= 2) kernel.head.erase(cap, cap + 2);
}

/// A literal or table that the compiler made. Nothing writes to it, so the copy may have its own.
bool is_compilers_constant(const PtxItem& variable) {
  const auto made = {"$str", "__cudart", "__unnamed", "__const_", "__const$"};
  return !variable.has(".visible") && !variable.body.empty() &&
         std::ranges::any_of(made, [&](std::string_view start) { return variable.name.starts_with(start); });
}

class CopyWriter {
 public:
  explicit CopyWriter(std::string_view ptx) : items_(ptx_items(ptx)) {
    for (PtxItem& item : items_) {
      if (item.kind != ItemKind::kVariable && item.kind != ItemKind::kFunction) continue;
      if (!item.body.empty() || !definitions_.contains(item.name)) definitions_[item.name] = &item;
    }
  }

  KernelCopyPtx write(std::string_view symbol) {
    if (!definitions_.contains(symbol)) fail("the PTX does not define the kernel");
    remove_own_cap(*definitions_[symbol]);
    need(symbol);
    while (!unvisited_.empty()) {
      PtxItem& function = *unvisited_.back();
      unvisited_.pop_back();
      visit(function);
    }
    KernelCopyPtx copy{.variables = {shared_.begin(), shared_.end()}};
    for (const PtxItem& item : items_) {
      if (item.kind == ItemKind::kDirective ? !item.has(".alias") : needed_.contains(item.name))
        append_item(copy.text, item);
      if (item.has(".address_size") && !shared_.empty()) copy.text += table();
    }
    return copy;
  }

 private:
  std::string table() const {
    std::vector<std::string> markers;
    while (markers.size() < shared_.size()) markers.push_back(std::to_string(marker_number(markers.size())));
    return formatted(".visible .const .align 8 .u64 {}[{}] = {{{}}};\n", kAddressTable, markers.size(),
                     join(markers, ", "));
  }

  std::string_view keep(std::string text) { return *texts_.insert(std::move(text)).first; }

  void need(std::string_view name) {
    if (!needed_.insert(name).second) return;
    PtxItem& item = *definitions_.at(name);
    const bool is_the_drivers = name == "vprintf" || name == "malloc" || name == "free" || name == "__assertfail";
    if (item.body.empty() && !is_the_drivers) fail("the kernel calls `{}` of another module", name);
    if (item.kind == ItemKind::kFunction) return unvisited_.push_back(&item);
    if (std::ranges::any_of(item.body, [&](std::string_view token) { return definitions_.contains(token); }))
      fail("a table of the kernel holds addresses");
    std::ranges::replace(item.head, std::string_view(".const"), std::string_view(".global"));
  }

  /// The host writes to constant memory through a global address, so the copy reads it there.
  std::string_view on_global_memory(std::string_view token) {
    if (token.starts_with("isspacep.const")) fail("the kernel asks whether an address is in constant memory");
    const auto at = token.find(".const.");
    if (at == token.npos || at == 0) return token;
    const bool is_plain_load = token.starts_with("ld.const");
    return keep(std::string(token).replace(at, std::size(".const") - 1, is_plain_load ? ".global.nc" : ".global"));
  }

  void visit(PtxItem& function) {
    for (const std::string_view token : function.head) {
      if (token != function.name && definitions_.contains(token)) fail("a parameter hides the name `{}`", token);
    }
    std::set<std::size_t> used;
    bool in_call = false;
    for (std::string_view& token : function.body) {
      in_call = token != ";" && (in_call || token == "call" || token.starts_with("call."));
      if (token == ".callprototype" || token == ".calltargets") fail("the kernel calls through a pointer");
      const auto found = definitions_.find(token);
      if (found == definitions_.end()) {
        token = on_global_memory(token);
        continue;
      }
      const PtxItem& named = *found->second;
      if (named.kind == ItemKind::kFunction && !in_call) fail("the kernel takes the address of a function");
      if (named.has(".texref") || named.has(".surfref") || named.has(".samplerref"))
        fail("the kernel uses a texture or surface reference");
      if (named.kind == ItemKind::kFunction || is_compilers_constant(named)) {
        need(token);
        continue;
      }
      const auto index = static_cast<std::size_t>(std::ranges::find(shared_, token) - shared_.begin());
      if (index == shared_.size()) shared_.push_back(token);
      used.insert(index);
      token = keep(formatted("%launchcheck_{}", index));
    }
    for (const std::size_t index : used) {
      function.body.insert(function.body.begin(),
                           keep(formatted(".reg .u64 %launchcheck_{0};\nld.const.u64 %launchcheck_{0}, [{1}+{2}];\n",
                                          index, kAddressTable, index * sizeof(std::uint64_t))));
    }
  }

  std::vector<PtxItem> items_;
  std::map<std::string_view, PtxItem*> definitions_;
  std::set<std::string_view> needed_;
  std::vector<PtxItem*> unvisited_;
  Tokens shared_;
  std::set<std::string> texts_;  ///< of the tokens that were made
};

}  // namespace

std::string address_marker(std::size_t index) {
  const std::uint64_t number = marker_number(index);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

KernelCopyPtx kernel_copy_ptx(std::string_view ptx, std::string_view symbol) { return CopyWriter(ptx).write(symbol); }

std::string capped_ptx(std::string_view ptx, const RegisterCaps& caps) {
  std::string text;
  for (PtxItem& item : ptx_items(ptx)) {
    std::string directive;
    if (const auto cap = caps.find(item.name); cap != caps.end() && item.has(".entry") && !item.body.empty()) {
      remove_own_cap(item);
      directive = formatted(".maxnreg {}", cap->second);
      item.head.emplace_back(directive);
    }
    append_item(text, item);
  }
  return text;
}

}  // namespace launchcheck
