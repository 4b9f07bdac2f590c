#include "source/probe.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kProbe =
#include "embedded/probe.txt.inc"
    ;

struct KnownCall {
  std::string_view name;
  CudaCall::Kind kind;
  std::string_view probe;  ///< the function in probe.txt that takes its place
};

const KnownCall* known_call(const Code& code, std::size_t at) {
  using enum CudaCall::Kind;
  static constexpr KnownCall kLaunching{"launch", kLaunch, "own<void, ::launchcheck::LaunchConfig>"};
  static constexpr KnownCall kTrying{"try_launch", kLaunch, "own<cudaError_t, ::launchcheck::LaunchConfig>"};
  static constexpr KnownCall kCalls[] = {{"__cudaPushCallConfiguration", kChevrons},
                                         {"cudaLaunchKernel", kLaunch, "launch"},
                                         {"cudaLaunchCooperativeKernel", kLaunch, "cooperative"},
                                         {"cudaLaunchKernelEx", kLaunch, "configured"},
                                         {"cudaLaunchKernelExC", kLaunch, "configured"},
                                         {"cudaFuncSetAttribute", kSetting, "set"},
                                         {"cuLaunchKernel", kUnread},
                                         {"cuLaunchKernelEx", kUnread},
                                         {"cuLaunchCooperativeKernel", kUnread},
                                         {"cudaGraphAddKernelNode", kUnread},
                                         {"cuFuncSetAttribute", kUnreadSetting},
                                         {"cuKernelSetAttribute", kUnreadSetting},
                                         {"cudaKernelSetAttributeForDevice", kUnreadSetting}};
  std::string_view name = code[at];
  if (code[at - 2] == "launchcheck" && code[at - 1] == "::")
    return name == kLaunching.name ? &kLaunching : name == kTrying.name ? &kTrying : nullptr;
  if (!name.starts_with("cu") && !name.starts_with("__cu")) return nullptr;
  if (name.ends_with("_ptsz")) name.remove_suffix(5);  // with --default-stream per-thread
  const auto* found = std::ranges::find(kCalls, name, &KnownCall::name);
  return found == std::end(kCalls) ? nullptr : found;
}

/// Changes to a text, by the tokens that lie in it.
class TextEdits {
 public:
  explicit TextEdits(std::string_view text) : text_(text) {}

  void replace(std::string_view part, std::string with) {
    edits_.emplace(static_cast<std::size_t>(part.data() - text_.data()), std::pair(part.size(), std::move(with)));
  }
  void insert_before(std::string_view part, std::string text) { replace(part.substr(0, 0), std::move(text)); }

  std::string result() const {
    std::string text;
    std::size_t from = 0;
    for (const auto& [offset, edit] : edits_) {
      text.append(text_.substr(from, std::max(offset, from) - from)).append(edit.second);
      from = std::max(from, offset + edit.first);
    }
    return text.append(text_.substr(from));
  }

 private:
  std::string_view text_;
  std::multimap<std::size_t, std::pair<std::size_t, std::string>> edits_;
};

bool is_stub(std::string_view name) {
  return name.starts_with("__device_stub_") || name.starts_with("__wrapper__device_stub_");
}

std::size_t start_of_scopes(const Code& code, std::size_t name) {
  while (code.is(name - 1, {"::"})) name -= code.is_name(name - 2) && !code.is(name - 2, {"return", "else"}) ? 2 : 1;
  return name;
}

/// On the host, a kernel is a function that calls its stub.
void keep_kernels_as_calls(const Code& code, TextEdits& edits) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t start = is_stub(code[at]) ? start_of_scopes(code, at) : 0;
    if (start > 0 && code.is(start - 1, {"{"}) && !code.is(start, {"void"}))
      edits.insert_before(code[start], "::launchcheck_probe::launchcheck_stay_a_call(); return; ");
  }
}

/// nvcc writes `(__cudaPushCallConfiguration(SIZES)) ? (void)0 : kernel(ARGUMENTS)`.
void mark_chevrons(const Code& code, std::size_t at, std::size_t id, TextEdits& edits) {
  const std::size_t question = code.partner(at - 1) + 1;
  const std::size_t colon = question + 5;
  const std::size_t end = code.end_of_expression(colon);
  if (!code.is(at - 1, {"("}) || !code.is(question, {"?"}) || !code.is(colon, {":"}) || end == code.size())
    fail("nvcc wrote the launch at line {} in a form that is not known", code.place(at).line);
  edits.insert_before(code[at - 1], formatted("(void)::launchcheck_probe::Call<{}>{{", id));
  edits.replace(code[at], "::launchcheck_probe::Sizes");
  for (std::size_t each = question; each <= colon; ++each) edits.replace(code[each], each == colon ? ", (" : "");
  edits.insert_before(code[end], ", 0)}");
}

/// Where a function's attribute can stand; 0 for a lambda, a constructor and the like.
std::size_t place_for_attribute(const Code& code, const CodeFunction& function) {
  const std::size_t start = start_of_scopes(code, function.name_at);
  const bool has_type = start > function.start && (code.is_name(start - 1) || code.is(start - 1, {"*", "&"}));
  return has_type && !function.name.empty() && function.name != "main" ? start : 0;
}

bool holds_word_with(const Code& code, std::size_t start, std::size_t end, std::string_view part) {
  while (start < end && !contains(code[start], part)) ++start;
  return start < end;
}

/// For each function's name, the function around each use; null for a use outside any.
std::map<std::string_view, std::vector<const CodeFunction*>> users_of_functions(const Code& code) {
  std::map<std::string_view, std::vector<const CodeFunction*>> users;
  for (const CodeFunction& function : code.functions()) users[function.name];
  for (std::size_t at = 0; at < code.size(); ++at) {
    const auto named = code.is_name(at) ? users.find(code[at]) : users.end();
    if (named != users.end() && (code.function_around(at) != nullptr || code.arguments_of(at) == 0))
      named->second.push_back(code.function_around(at));
  }
  return users;
}

/// The callers of a function with a launch may know its sizes, so it is inlined into them, and they into theirs, until
/// that would cost too much. One that has no caller is kept, where the compiler would leave it out.
void expose_helpers(const Code& code, const std::vector<CudaCall>& calls, TextEdits& edits) {
  constexpr std::size_t kMostTokens = 40'000;
  auto users = users_of_functions(code);
  std::map<const CodeFunction*, std::size_t> tokens_gained;
  for (const CudaCall& call : calls) tokens_gained[code.function_around(call.at)];
  std::set<const CodeFunction*> inlined;
  for (const CodeFunction& function : code.functions()) {
    const std::size_t place = tokens_gained.contains(&function) ? place_for_attribute(code, function) : 0;
    if (place == 0) continue;
    const auto& callers = users[function.name];
    if (callers.empty() && !function.is_template) edits.insert_before(code[place], "__attribute__((used)) ");
    const std::size_t end = code.partner(function.body);
    const std::size_t size = end - function.body + tokens_gained[&function];
    const auto may_recurse = [&](const CodeFunction* caller) {
      return caller == &function || inlined.contains(caller);
    };
    if (callers.empty() || callers.size() * size > kMostTokens || code.is(function.parameters + 1, {")"}) ||
        std::ranges::any_of(callers, may_recurse) || holds_word_with(code, function.start, end, "noinline"))
      continue;
    inlined.insert(&function);
    for (const CodeFunction* caller : callers) tokens_gained[caller] += size;
    // No other file calls what stands beside `main` with no prototype, so it needs no copy for unknown sizes.
    const bool needs_no_copy = users.contains("main") && !code.declared().contains(function.name) &&
                               !code.is(place - 1, {"*", "&", "const"}) &&
                               !holds_word_with(code, function.start, place, "inline");
    edits.insert_before(code[place], formatted("{}__attribute__((always_inline)) ", needs_no_copy ? "inline " : ""));
  }
}

std::size_t start_of_stubs(std::string_view text) {
  const std::size_t name = text.find(".cudafe1.stub.c\"");
  return name == text.npos ? text.size() : text.rfind('\n', name) + 1;
}

/// The device's symbol of each kernel that is registered, by the token of that call.
std::map<std::size_t, std::string_view> registrations_in(const Code& stubs) {
  std::map<std::size_t, std::string_view> symbols;
  for (std::size_t at = 0; at < stubs.size(); ++at) {
    if (stubs[at] != "__cudaRegisterFunction" || stubs.function_around(at) == nullptr) continue;
    std::size_t name = at + 2;
    while (name < stubs.partner(at + 1) && !stubs[name].starts_with('"')) name = stubs.partner(name) + 1;
    if (stubs[name].size() > 2) symbols[at] = stubs[name].substr(1, stubs[name].size() - 2);
  }
  return symbols;
}

/// Without the sign of a constant, and without the ending of a function's copy, such as ".isra.0".
std::string_view bare_operand(std::string_view operand) {
  if (operand.starts_with('$') || operand.starts_with('#')) operand.remove_prefix(1);
  return operand.substr(0, operand.find_first_of(".@"));
}

/// A static function has an L before its name, after any namespaces.
bool is_private_symbol(std::string_view symbol) {
  if (contains(symbol, "_GLOBAL__N_")) return true;
  if (!symbol.starts_with("_Z")) return false;
  symbol.remove_prefix(symbol.starts_with("_ZN") ? 3 : 2);
  while (!symbol.empty() && is_digit(symbol[0])) {
    const std::string_view digits = symbol.substr(0, symbol.find_first_not_of("0123456789"));
    symbol.remove_prefix(
        std::min(symbol.size(), digits.size() + static_cast<std::size_t>(to_count(digits).value_or(0))));
  }
  return symbol.starts_with('L');
}

std::optional<std::int64_t> number_in(std::string_view operand) {
  operand = bare_operand(operand);
  const bool is_negative = operand.starts_with('-');
  const auto number = to_count(operand.substr(is_negative ? 1 : 0));
  return number && (is_negative || *number > UINT32_MAX) ? UINT32_MAX : number;
}

LaunchMark launch_in(const std::vector<std::string_view>& cells) {
  const auto value = [&](std::size_t index) { return index < cells.size() ? number_in(cells[index]) : std::nullopt; };
  const auto extent = [&](std::size_t first) {
    return LaunchMark::Extent{value(first), value(first + 1), value(first + 2)};
  };
  const auto bound = [&](std::size_t proof, std::initializer_list<std::int64_t> limits) {
    for (const std::int64_t limit : limits) {
      if (value(proof++) == 1) return limit;
    }
    return kUnbounded;
  };
  LaunchMark mark{static_cast<std::size_t>(value(1).value_or(0)),
                  std::string(cells[2]),
                  extent(3),
                  extent(6),
                  extent(10),
                  value(9),
                  value(13)};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!mark.grid[axis]) mark.bounds[axis] = bound(14 + axis, {axis == 0 ? INT32_MAX : 65535});
  }
  if (std::ranges::count(mark.block, std::optional<std::int64_t>()) > 0)
    mark.bounds[kBlockInput] = bound(17, {256, 512, 1024});
  if (!mark.dynamic_smem) mark.bounds[kSmemInput] = bound(20, {16 << 10, 32 << 10, 48 << 10});
  mark.is_private = cells[0] == "private launch";
  return mark;
}

}  // namespace

std::vector<CudaCall> cuda_calls_in(const Code& code) {
  std::vector<CudaCall> calls;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const KnownCall* call = known_call(code, at);
    if (call == nullptr || code.arguments_of(at) == 0 || code.is(at - 1, {".", "->"})) continue;
    const CodeFunction* function = code.function_around(at);
    if (function != nullptr ? !is_stub(function->name) : call->kind == CudaCall::Kind::kChevrons)
      calls.push_back({call->kind, at});
  }
  return calls;
}

HostCode::HostCode(std::string_view text, const Code::FileFilter& is_users)
    : text_(text),
      stubs_start_(start_of_stubs(text)),
      code_(text.substr(0, stubs_start_), "", is_users),
      stubs_(text.substr(stubs_start_), "", [](const std::string& file) { return !file.ends_with(".fatbin.c"); }) {}

bool HostCode::is_for_clang() const { return contains(text_.substr(0, 8192), "\"<built-in>\" 1"); }

std::string HostCode::with_marks(Probing probing) const {
  TextEdits edits(text_);
  const std::size_t declared = text_.find(';', text_.find("__cudaPushCallConfiguration("));
  if (declared == text_.npos) fail("nvcc's host code does not declare its launch function");
  std::string probe = "\n";
  for (const auto line : words(kProbe, "\n")) probe.append(line.substr(0, line.find("//"))).append("\n");
  edits.insert_before(text_.substr(declared + 1), probe);
  const auto calls = cuda_calls_in(code_);
  if (probing == Probing::kThroughHelpers) expose_helpers(code_, calls, edits);
  std::size_t id = 0;
  for (const auto [kind, at] : calls) {
    const std::string_view replacement = known_call(code_, at)->probe;
    if (kind == CudaCall::Kind::kChevrons) mark_chevrons(code_, at, id, edits);
    if (probing != Probing::kChevronsOnly && !replacement.empty()) {
      // Template arguments, as in `cudaFuncSetAttribute<void>(...)`, would mean something else.
      for (std::size_t each = at + 1; each < code_.arguments_of(at); ++each) edits.replace(code_[each], "");
      for (std::size_t each = start_of_scopes(code_, at); each < at; ++each) edits.replace(code_[each], "");
      edits.replace(code_[at], formatted(" ::launchcheck_probe::Call<{}>::{}", id, replacement));
    }
    ++id;
  }
  keep_kernels_as_calls(code_, edits);
  keep_kernels_as_calls(stubs_, edits);
  for (const auto& [at, symbol] : registrations_in(stubs_))
    edits.replace(stubs_[at], formatted("launchcheck_probe::Call<{}>::name", at));
  return edits.result();
}

std::string HostCode::marks_in(std::string_view assembly) const {
  const auto registered = registrations_in(stubs_);
  std::map<std::string_view, std::string_view> device_symbols;
  std::vector<std::vector<std::string_view>> marks;
  std::string_view last_call;
  while (!assembly.empty()) {
    const std::string_view line = trim(take_piece(assembly, '\n'));
    if (line.starts_with("call") || line.starts_with("bl\t") || line.starts_with("blr\t")) {
      const auto parts = words(line);
      last_call = parts.size() > 1 && parts[0] != "blr" ? parts[1] : "";
    }
    // Code that is jumped to may have come from another call.
    if (line.starts_with(".LBB") || (line.starts_with(".L") && line.size() > 2 && is_digit(line[2]))) last_call = "";
    if (!line.starts_with("# launchcheck|")) continue;
    auto cells = split(line.substr(line.find('|') + 1), '|');
    if (cells.size() < 3) continue;
    cells[2] = bare_operand(cells[0] == "launch" && number_in(cells[2]) == 0 ? std::exchange(last_call, "") : cells[2]);
    const auto symbol = registered.find(static_cast<std::size_t>(number_in(cells[1]).value_or(0)));
    if (cells[0] != "name") {
      marks.push_back(std::move(cells));
    } else if (symbol != registered.end()) {
      device_symbols[cells[2]] = symbol->second;
    }
  }
  std::string text;
  for (auto& cells : marks) {
    // A kernel of another file has the same symbol on both sides. Any other operand is a register or an address.
    const bool is_register = cells[2].size() <= 3 && cells[2].size() > 1 && to_count(cells[2].substr(1));
    const bool is_symbol = !is_register && !to_count(cells[2]) && cells[2].find_first_of("%*([ ") == cells[2].npos;
    if (cells[0] == "launch" && is_private_symbol(cells[2])) cells[0] = "private launch";
    cells[2] = device_symbols.contains(cells[2]) ? device_symbols[cells[2]] : is_symbol ? cells[2] : "";
    text += join({cells.begin(), cells.end()}, "|") + "\n";
  }
  return text;
}

Marks read_marks(std::string_view text) {
  Marks marks;
  SourceLocation place;
  Capability target;
  for (const std::string_view line : words(text, "\n")) {
    const auto cells = split(line, '|');
    const std::string_view kind = cells[0];
    marks.are_plain |= kind == "plain";
    if (cells.size() < 3) continue;
    const auto number = static_cast<int>(number_in(cells[1]).value_or(0) & INT32_MAX);
    if (kind == "target") marks.ptx_targets.insert(target = Capability{number});
    if (kind == "at") place = {std::string(line.substr(cells[1].size() + 4)), number};
    if (kind == "kernel") marks.definitions[std::string(cells[2])] = place;
    if (kind == "set" && cells.size() > 4)
      marks.settings.push_back({std::string(cells[2]), number_in(cells[3]), number_in(cells[4])});
    if (kind.ends_with("launch") || kind == "device") marks.launches.push_back(launch_in(cells));
    if (kind != "device") continue;
    marks.launches.back().place = place;
    marks.launches.back().ptx_target = target;
  }
  return marks;
}

}  // namespace launchcheck
