#include "compat/gaps.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "check/kernel_pattern.hpp"
#include "read/demangle.hpp"

namespace launchcheck {
namespace {

/// 9 for a name such as `gemm_sm90` or `cutlass::arch::Sm90`.
std::set<std::int64_t> generations_named(const std::string& symbol) {
  std::set<std::int64_t> generations;
  const std::string name = lower(demangle(symbol));
  for (const std::string_view marker : {"sm", "sm_"}) {
    for (auto at = name.find(marker); at != name.npos; at = name.find(marker, at + 1)) {
      const auto digits = at + marker.size();
      const auto number =
          to_count(std::string_view(name).substr(digits, name.find_first_not_of("0123456789", digits) - digits));
      if (number >= 10 && (at == 0 || !is_letter(name[at - 1]))) generations.insert(*number / 10);
    }
  }
  return generations;
}

/// True if the kernel is named for the generation of the module's lowest target.
bool names_its_architecture(const std::string& symbol, const Module& module) {
  int lowest = 999;
  for (const Image& image : module.images)
    lowest = std::min(lowest, image.info.target ? image.info.target->capability.sm : 999);
  return generations_named(symbol).contains(lowest / 10);
}

/// Empty for a kernel that is no template, and for CUTLASS's few entry points, which unrelated kernels share.
std::string template_of(const std::string& symbol) {
  const std::string name = demangle(symbol);
  const std::string function = function_name(name);
  return contains(name, function + "<") && !function.starts_with("cutlass::") ? function : "";
}

bool share_a_target(const Module& one, const Module& other) {
  const auto target = [](const Image& image) { return image.info.target; };
  return std::ranges::find_first_of(one.images, other.images, {}, target, target) != one.images.end();
}

}  // namespace

GapJudge::GapJudge(const std::vector<std::string>& accepted) {
  for (const auto& text : accepted) {
    const auto at = text.rfind('@');
    Acceptance acceptance{text.substr(0, at), at != text.npos ? Capability::parse(text.substr(at + 1)) : std::nullopt};
    if (acceptance.pattern.empty() || (at != text.npos && !acceptance.only_on))
      fail("--accept: `{}` is not PATTERN or PATTERN@sm_75", text);
    accepted_.push_back(std::move(acceptance));
  }
}

const std::vector<std::string>& GapJudge::symbols(const Module& module) {
  const auto [entry, is_new] = symbols_.try_emplace(&module);
  if (is_new) {
    entry->second = kernel_symbols(module);
    std::erase_if(entry->second, is_boilerplate);
    std::ranges::sort(entry->second);
  }
  return entry->second;
}

bool GapJudge::accepts(const std::string& symbol, const std::string& name, Capability gpu) const {
  return std::ranges::any_of(accepted_, [&](const Acceptance& acceptance) {
    return acceptance.only_on.value_or(gpu) == gpu && name_fit(acceptance.pattern, symbol, name) != NameFit::kNone;
  });
}

bool GapJudge::excuses(const std::string& symbol, Capability gpu) const {
  const auto generations = generations_named(symbol);
  return (!generations.empty() && !generations.contains(gpu.sm / 10)) || accepts(symbol, demangle(symbol), gpu);
}

bool GapJudge::accepts_file(const std::string& file, Capability gpu) const { return accepts(file, file, gpu); }

/// Some builds make a module for each target from the same source. Two that share a target are no such pair, but hold
/// `static` kernels of one name.
bool GapJudge::runs_elsewhere(const std::string& symbol, const Module& module,
                              const std::vector<const Module*>& running) {
  return std::ranges::any_of(running, [&](const Module* other) {
    return other->images.size() <= 2 && !share_a_target(module, *other) &&
           std::ranges::binary_search(symbols(*other), symbol);
  });
}

/// Others instantiate one template in other ways for each generation, as vLLM does with Marlin.
bool GapJudge::has_instance_among(const std::string& symbol, const std::vector<const Module*>& modules) {
  const std::string name = template_of(symbol);
  return !name.empty() && std::ranges::any_of(modules, [&](const Module* other) {
    const auto [entry, is_new] = templates_.try_emplace(other);
    if (is_new) std::ranges::transform(symbols(*other), std::inserter(entry->second, entry->second.end()), template_of);
    return entry->second.contains(name);
  });
}

GapJudge::Finding GapJudge::judge(const Module& module, bool is_general, Capability gpu, const Running& running) {
  bool needs_acceptance = false;
  for (const std::string& symbol : symbols(module)) {
    if (names_its_architecture(symbol, module) || runs_elsewhere(symbol, module, running.all)) continue;
    if (!is_general && has_instance_among(symbol, running.narrow)) continue;
    if (accepted_.empty() || !accepts(symbol, demangle(symbol), gpu)) return Finding::kLeftOut;
    needs_acceptance = true;
  }
  return needs_acceptance ? Finding::kAccepted : Finding::kOnPurpose;
}

}  // namespace launchcheck
