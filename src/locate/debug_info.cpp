#include "locate/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "locate/symbol_file.hpp"

namespace launchcheck {

struct DieRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  Dwarf_Die die;
};

namespace {

constexpr int kDeepestDie = 512;
constexpr int kLongestTailChain = 3;  // a wrapper, the launcher, the kernel on the host

template <typename Range>
void sort_by_start(std::vector<Range>& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
}

template <typename Range>
Range* range_holding(std::vector<Range>& sorted, std::uint64_t address) {
  const auto after = std::partition_point(sorted.begin(), sorted.end(), [&](auto& r) { return r.start <= address; });
  return after != sorted.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

void add_die_ranges(Dwarf_Die die, std::vector<DieRange>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) ranges.push_back({start, end, die});  // the linker puts discarded code at 0
  }
}

std::vector<Dwarf_Die> die_children(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

/// Looks everywhere, since GCC describes a lambda's code inside a function whose addresses do not hold it.
void add_function_ranges(Dwarf_Die scope, std::vector<DieRange>& ranges, int depth = 0) {
  for (Dwarf_Die& child : die_children(scope)) {
    if (dwarf_tag(&child) == DW_TAG_subprogram) add_die_ranges(child, ranges);
    if (depth < kDeepestDie) add_function_ranges(child, ranges, depth + 1);
  }
}

/// `function` and all that is inlined into it at `address`, innermost first.
std::vector<Dwarf_Die> inline_chain(Dwarf_Die function, std::uint64_t address) {
  std::vector<Dwarf_Die> chain{function};
  std::vector<Dwarf_Die> scopes = die_children(function);
  while (!scopes.empty()) {
    Dwarf_Die scope = scopes.back();
    scopes.pop_back();
    if (dwarf_haspc(&scope, address) != 1) continue;
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) chain.insert(chain.begin(), scope);
    scopes = die_children(scope);
  }
  return chain;
}

std::string die_text(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text ? text : "";
}

Dwarf_Word die_number(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

std::vector<std::string> parameter_names(Dwarf_Die function) {
  Dwarf_Attribute origin;  // an optimised copy may leave parameters out
  dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &origin), &function);
  std::vector<std::string> names;
  for (Dwarf_Die& child : die_children(function)) {
    const bool is_pack = dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack;
    for (Dwarf_Die& each : is_pack ? die_children(child) : std::vector{child}) {
      if (dwarf_tag(&each) == DW_TAG_formal_parameter) names.push_back(die_text(each, DW_AT_name));
    }
  }
  return names;
}

struct DescribedCall {
  std::uint64_t after = 0;  ///< the address after the call or jump
  bool is_tail = false;
  Dwarf_Die callee;
};

/// The direct calls that an optimising compiler describes, in the terms of DWARF 5 or of GNU's earlier extension.
void add_described_calls(Dwarf_Die scope, std::vector<DescribedCall>& calls, int depth = 0) {
  for (Dwarf_Die& child : die_children(scope)) {
    const int tag = dwarf_tag(&child);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < kDeepestDie) {
      add_described_calls(child, calls, depth + 1);
    }
    const bool gnu = tag == DW_TAG_GNU_call_site;
    if (!gnu && tag != DW_TAG_call_site) continue;
    DescribedCall call{.is_tail = dwarf_hasattr(&child, gnu ? DW_AT_GNU_tail_call : DW_AT_call_tail_call) != 0};
    Dwarf_Attribute value;
    // For a tail call, clang gives the jump's own address.
    if (dwarf_formaddr(dwarf_attr(&child, DW_AT_call_pc, &value), &call.after) == 0) ++call.after;
    dwarf_formaddr(dwarf_attr(&child, gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &value), &call.after);
    if (call.after != 0 &&
        dwarf_formref_die(dwarf_attr(&child, gnu ? DW_AT_abstract_origin : DW_AT_call_origin, &value), &call.callee)) {
      calls.push_back(call);
    }
  }
}

void set_source_line(ActiveFunction& function, Dwarf_Die unit, const char* file, int line, int column) {
  if (!file) return;
  function.source = (std::filesystem::path(die_text(unit, DW_AT_comp_dir)) / file).lexically_normal();
  function.line = line;
  // nvcc rewrites the host code, and keeps only its lines.
  if (std::string_view(die_text(unit, DW_AT_name)).find(".cudafe") == std::string_view::npos) function.column = column;
}

void set_running_line(ActiveFunction& function, Dwarf_Die unit, std::uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  int column = 0;
  if (dwarf_lineno(row, &line) == 0 && dwarf_linecol(row, &column) == 0)
    set_source_line(function, unit, dwarf_linesrc(row, nullptr, nullptr), line, column);
}

void set_calling_line(ActiveFunction& function, Dwarf_Die unit, Dwarf_Die inlined) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  const char* file = dwarf_filesrc(files, die_number(inlined, DW_AT_call_file), nullptr, nullptr);
  set_source_line(function, unit, file, static_cast<int>(die_number(inlined, DW_AT_call_line)),
                  static_cast<int>(die_number(inlined, DW_AT_call_column)));
}

}  // namespace

class DebugInfo::Index {
 public:
  explicit Index(const std::string& path) : file_(open_symbol_file(path)) {
    if (!file_) return;
    add_function_symbols(file_.get(), symbols_);
    index_units(file_.get());
    if (units_.empty()) debug_file_ = open_separate_debug_file(file_.get(), path);
    if (debug_file_) {
      add_function_symbols(debug_file_.get(), symbols_);
      index_units(debug_file_.get());
    }
    sort_by_start(symbols_);
  }

  std::vector<ActiveFunction> functions_at(std::uint64_t address) {
    const DieRange* unit = range_holding(units_, address);
    const DieRange* function = function_holding(address);
    const std::vector<Dwarf_Die> chain = function ? inline_chain(function->die, address) : std::vector<Dwarf_Die>();
    std::vector<ActiveFunction> active(std::max<std::size_t>(chain.size(), 1));
    if (unit) set_running_line(active.front(), unit->die, address);
    for (std::size_t i = 0; i < chain.size(); ++i) {
      active[i].symbol = die_text(chain[i], DW_AT_linkage_name);
      active[i].name = die_text(chain[i], DW_AT_name);
      active[i].parameters = parameter_names(chain[i]);
      if (i > 0) set_calling_line(active[i], unit->die, chain[i - 1]);
    }
    if (const FunctionSymbol* symbol = range_holding(symbols_, address)) {
      const std::string_view name = symbol->name;
      if (active.back().symbol.empty()) active.back().symbol = name.substr(0, name.find('.'));  // ".isra.0", ".cold"
      active.back().start = symbol->start;
    }
    return active;
  }

  /// The return addresses, innermost first, that tail calls took off the stack between two frames.
  std::vector<std::uint64_t> tail_calls_between(std::uint64_t inner, std::uint64_t outer) {
    const DieRange* goal = function_holding(inner - 1);
    if (!goal) return {};
    for (const DescribedCall& call : calls_in(function_holding(outer - 1))) {
      if (call.after != outer) continue;
      const auto routes = tail_routes(definition_of(call.callee), *goal, kLongestTailChain);
      if (routes.size() == 1) return routes.front();  // of several, we cannot tell which was taken
    }
    return {};
  }

 private:
  const DieRange* function_holding(std::uint64_t address) {
    const DieRange* unit = range_holding(units_, address);
    return unit ? range_holding(functions_of(unit->die), address) : nullptr;
  }

  static std::vector<DescribedCall> calls_in(const DieRange* function) {
    std::vector<DescribedCall> calls;
    if (function) add_described_calls(function->die, calls);
    return calls;
  }

  const DieRange* definition_of(Dwarf_Die callee) {
    std::vector<DieRange> ranges;
    add_die_ranges(callee, ranges);
    if (!ranges.empty()) return function_holding(ranges.front().start);
    std::string name = die_text(callee, DW_AT_linkage_name);
    if (name.empty()) name = die_text(callee, DW_AT_name);
    const auto symbol = std::find_if(symbols_.begin(), symbols_.end(), [&](auto& each) { return name == each.name; });
    return symbol == symbols_.end() ? nullptr : function_holding(symbol->start);
  }

  std::vector<std::vector<std::uint64_t>> tail_routes(const DieRange* from, const DieRange& goal, int most_jumps) {
    if (from && from->die.addr == goal.die.addr) return {std::vector<std::uint64_t>()};
    std::vector<std::vector<std::uint64_t>> routes;
    for (const DescribedCall& call : calls_in(most_jumps > 0 ? from : nullptr)) {
      if (!call.is_tail) continue;
      for (auto& route : tail_routes(definition_of(call.callee), goal, most_jumps - 1)) {
        routes.emplace_back(std::move(route)).push_back(call.after);
      }
    }
    return routes;
  }

  /// Reads each unit's own ranges, since clang writes no .debug_aranges.
  void index_units(Elf* elf) {
    dwarf_.reset(dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0)
      add_die_ranges(die, units_);
    sort_by_start(units_);
  }

  std::vector<DieRange>& functions_of(Dwarf_Die unit) {
    const auto [entry, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
    if (is_new) {
      add_function_ranges(unit, entry->second);
      sort_by_start(entry->second);
    }
    return entry->second;
  }

  SymbolFile file_;
  SymbolFile debug_file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::vector<FunctionSymbol> symbols_;
  std::vector<DieRange> units_;
  std::map<Dwarf_Off, std::vector<DieRange>> functions_;
};

DebugInfo::DebugInfo(const std::string& path) : index_(std::make_unique<Index>(path)) {}
DebugInfo::~DebugInfo() = default;

std::vector<ActiveFunction> DebugInfo::callers_at(std::uint64_t address, std::uint64_t inner_address) {
  std::vector<std::uint64_t> returns = index_->tail_calls_between(inner_address, address);
  returns.push_back(address);
  std::vector<ActiveFunction> callers;
  for (const std::uint64_t after_call : returns) {
    // The call's last byte, since the next may belong to another line.
    for (ActiveFunction& function : index_->functions_at(after_call - 1)) callers.push_back(std::move(function));
  }
  return callers;
}

}  // namespace launchcheck
