#include "read/text/ptx.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/text/ptx_tokens.hpp"

namespace launchcheck {
namespace {

/// An integer literal as in C, of at most 32 bits.
std::int64_t take_ptx_number(PtxTokens& tokens) {
  std::string_view digits = tokens.peek();
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const std::string prefix = lower(digits.substr(0, 2));
  const int base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : prefix.starts_with('0') ? 8 : 10;
  if (base == 16 || base == 2) digits.remove_prefix(2);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size()) tokens.fail_expecting("a number");
  tokens.next();
  return value;
}

Dim3 take_ptx_extent(PtxTokens& tokens) {
  Dim3 extent{take_ptx_number(tokens)};
  for (int axis = 1; axis < 3 && tokens.accept(","); ++axis) extent[axis] = take_ptx_number(tokens);
  return extent;
}

/// 4 for ".u32" and for ".f16x2"; 0 for any other word, such as the opaque ".texref".
std::int64_t ptx_type_size(std::string_view word) {
  for (const std::string_view prefix : {".bf", ".b", ".u", ".s", ".f"}) {
    if (!word.starts_with(prefix)) continue;
    const bool pair = word.ends_with("x2");
    const auto bits = to_count(word.substr(prefix.size(), word.size() - prefix.size() - (pair ? 2 : 0)));
    if (bits && *bits <= 128) return *bits / 8 * (pair ? 2 : 1);
  }
  return 0;
}

struct PtxParameter {
  std::int64_t size = 0;  ///< 0 if unknown
  std::int64_t alignment = 1;
};

PtxParameter take_ptx_parameter(PtxTokens& tokens) {
  if (!tokens.accept(".param")) tokens.fail_expecting("`.param`");
  PtxParameter parameter;
  std::int64_t lanes = 1;
  bool pointer = false;
  while (tokens.peek().starts_with('.')) {
    const std::string_view word = tokens.next();
    pointer |= word == ".ptr";
    if (word == ".v2" || word == ".v4") lanes = word.back() - '0';
    parameter.size = std::max(parameter.size, ptx_type_size(word));
    if (word != ".align") continue;
    const std::int64_t alignment = take_ptx_number(tokens);
    if (!pointer) parameter.alignment = alignment;  // after .ptr it describes the memory pointed to
  }
  parameter.size *= lanes;
  parameter.alignment = std::max({parameter.alignment, parameter.size, std::int64_t{1}});
  tokens.next();  // its name
  while (tokens.accept("[")) {
    parameter.size = Dim3{parameter.size, take_ptx_number(tokens)}.volume();
    if (parameter.size > UINT32_MAX) fail("damaged: a parameter in the PTX is larger than 4 GiB");
    if (!tokens.accept("]")) tokens.fail_expecting("`]`");
  }
  return parameter;
}

std::optional<std::int64_t> take_ptx_parameters(PtxTokens& tokens, std::vector<ParameterPlace>* places) {
  if (tokens.accept(")")) return 0;
  std::int64_t end = 0;
  bool known = true;
  do {
    const auto [size, alignment] = take_ptx_parameter(tokens);
    known &= size != 0;
    end = (end + alignment - 1) / alignment * alignment + size;
    if (places != nullptr)
      places->push_back({static_cast<std::uint32_t>(end - size), static_cast<std::uint32_t>(size)});
  } while (tokens.accept(","));
  if (!tokens.accept(")")) tokens.fail_expecting("`)`");
  return known ? std::optional(end) : std::nullopt;
}

/// Passes over directives that do not bear on a launch, and their operands.
void take_ptx_directive(PtxTokens& tokens, Resources& resources) {
  const std::string_view word = tokens.next();
  if (word == ".maxntid") resources.launch_bounds = take_ptx_extent(tokens).volume();
  if (word == ".reqntid") resources.required_block = take_ptx_extent(tokens);
  if (word == ".maxnreg") resources.reg_cap = take_ptx_number(tokens);
  if (word == ".reqnctapercluster") resources.required_cluster = take_ptx_extent(tokens);
  if (word == ".maxclusterrank") resources.max_cluster = take_ptx_number(tokens);
  if (word == ".explicitcluster") resources.explicit_cluster = true;
  if (word == ".blocksareclusters") resources.blocks_are_clusters = true;
  if (word == ".pragma") {
    while (!tokens.peek().empty() && !tokens.accept(";")) tokens.next();
  }
}

/// As does_no_work() of machine code, for the block at `tokens`.
bool ptx_body_is_empty(PtxTokens tokens) {
  constexpr int kMostWork = 8;  // enough to lay out the arguments of a printf
  bool asserts = false;
  for (int depth = 0, work = 0; work <= kMostWork;) {
    const std::string_view word = tokens.next();
    depth += word == "{" ? 1 : word == "}" ? -1 : 0;
    if (word == "ret" || word == "exit" || depth == 0) return work == 0 || asserts;
    if (word == "trap" || word == "brkpt") return true;
    if (word.empty() || word == "@" || word == "bra" || word == "brx") return false;
    if (word == ".loc") tokens.rest_of_line(word);
    if (word == ".loc" || word == "{" || word == "}" || tokens.accept(":")) continue;
    bool is_move = word.starts_with('.') || word == "mov" || word == "cvta" || tokens.peek() == ".param";
    for (; !tokens.peek().empty() && !tokens.accept(";"); tokens.next()) {
      asserts |= tokens.peek() == "__assertfail";
      is_move |= tokens.peek() == "__assertfail" || tokens.peek() == "vprintf";
    }
    if (word == "call" && !is_move) return false;
    work += is_move ? 0 : 1;
  }
  return false;
}

/// Reads what follows `.entry`. Empty for a declaration.
std::optional<KernelEntry> take_ptx_entry(PtxTokens& tokens, const Version& version, bool with_parameters) {
  limit::kKernelName.require(tokens.peek().size());
  KernelEntry kernel{std::string(tokens.next()), {}};
  if (tokens.accept("(")) {
    kernel.resources.params = take_ptx_parameters(tokens, with_parameters ? &kernel.parameters : nullptr);
  } else if (version >= Version(1, 4)) {  // earlier PTX declares parameters in the body
    kernel.resources.params = 0;
  }
  while (tokens.peek() != "{") {
    if (tokens.accept(";")) return std::nullopt;
    if (tokens.peek().empty() || tokens.peek() == ".entry") tokens.fail_expecting("a kernel's body");
    take_ptx_directive(tokens, kernel.resources);
  }
  kernel.resources.empty_body = ptx_body_is_empty(tokens);
  tokens.skip_block();
  return kernel;
}

void take_ptx_target(PtxTokens& tokens, ImageInfo& info) {
  if (!tokens.accept(".target")) tokens.fail_expecting("`.target`");
  do {
    const std::string_view word = tokens.next();
    info.debug |= word == "debug";
    if (const auto target = CodeTarget::parse(word)) info.target = CodeTarget{target->capability, target->suffix, true};
  } while (tokens.accept(","));
  if (!info.target) fail("truncated or damaged: `.target` in the PTX names no architecture");
}

}  // namespace

bool is_ptx(std::string_view text) { return PtxTokens(text).peek() == ".version"; }

ImageContent read_ptx(std::string_view text, bool with_parameters) {
  PtxTokens tokens(text);
  ImageContent content;
  content.info.toolkit = toolkit_in_banner(text.substr(0, tokens.offset()));
  if (!tokens.accept(".version")) tokens.fail_expecting("`.version`");
  const auto version = Version::parse(tokens.peek());
  if (!version) tokens.fail_expecting("a version");
  content.info.ptx_version = version;
  tokens.next();
  take_ptx_target(tokens, content.info);

  while (!tokens.peek().empty()) {
    if (tokens.peek() == "}") tokens.fail_expecting("a declaration");
    if (tokens.peek() == ".version") fail("holds several PTX modules; give each a file of its own");
    if (tokens.peek() == "{") {
      tokens.skip_block();
    } else if (tokens.next() == ".entry") {
      if (auto kernel = take_ptx_entry(tokens, *version, with_parameters))
        content.kernels.push_back(std::move(*kernel));
      limit::kKernelsInImage.require(content.kernels.size());
    }
  }
  return content;
}

std::optional<Version> toolkit_in_banner(std::string_view text) {
  constexpr std::string_view kLead = "Cuda compilation tools, release ";
  const std::size_t start = text.find(kLead);
  if (start == text.npos) return std::nullopt;
  const std::string_view rest = text.substr(start + kLead.size());
  return Version::parse(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

}  // namespace launchcheck
