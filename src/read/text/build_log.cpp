#include "read/text/build_log.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/memory_image.hpp"
#include "read/text/decode.hpp"
#include "read/text/log_findings.hpp"

namespace launchcheck {
namespace {

using LoggedFatbin = std::vector<ImageContent>;

/// The compilations of one symbol, in the order of the log.
using Compilations = std::vector<LoggedKernel>;

std::vector<Compilations> by_symbol(const std::vector<LoggedKernel>& kernels) {
  std::vector<Compilations> groups;
  std::map<std::string_view, std::size_t> group_of;
  for (const auto& kernel : kernels) {
    limit::kKernelName.require(kernel.symbol.size());
    const std::size_t group = group_of.try_emplace(kernel.symbol, groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(kernel);
  }
  return groups;
}

/// With -v, a kernel that is refused still gets its usual lines; without, the error is all there is.
void add_refused(LogFindings& findings) {
  if (findings.refused.empty()) return;
  std::map<std::string, std::vector<std::size_t>> places;
  for (std::size_t i = 0; i < findings.compiled.size(); ++i) places[findings.compiled[i].symbol].push_back(i);
  std::map<std::string_view, std::uint64_t> refusals;
  for (const LoggedKernel& refused : findings.refused) {
    limit::kBuildsOfKernel.require(++refusals[refused.symbol]);
    const Resources& needs = refused.resources;
    bool known = false;
    for (const std::size_t place : places[refused.symbol]) {
      LoggedKernel& kernel = findings.compiled[place];
      if (refused.info.target && kernel.info.target != refused.info.target) continue;
      if (needs.params) kernel.resources.params = needs.params;
      known |= needs.params || (needs.stack ? kernel.resources.stack >= needs.stack
                                            : kernel.resources.static_smem >= needs.static_smem);
    }
    if (known) continue;
    places[refused.symbol].push_back(findings.compiled.size());
    findings.compiled.push_back(refused);
  }
}

/// Puts nvlink's numbers in the place of those that ptxas gave for the same target.
void apply_link(LoggedKernel linked, Compilations& earlier, std::vector<std::string>& problems) {
  std::set<std::optional<CodeTarget>> targets;
  for (const auto& kernel : earlier) targets.insert(kernel.info.target);
  if (!linked.info.target && targets.size() == 1) linked.info.target = *targets.begin();
  if (!remove_reserved_smem(linked.resources, linked.info.target, linked.constant_bank0)) {
    problems.push_back(reserved_smem_problem("nvlink"));
  }
  const auto replaced = [&](const LoggedKernel& kernel) {
    return !kernel.from_linker && kernel.info.target == linked.info.target;
  };
  for (LoggedKernel& kernel : earlier) {
    kernel.info.unlinked |= !kernel.from_linker;
    if (!replaced(kernel)) continue;
    linked.info.debug = kernel.info.debug;
    linked.resources.spill_bytes = kernel.resources.spill_bytes;
    linked.resources.spills = kernel.resources.spills;
  }
  std::erase_if(earlier, replaced);
  earlier.push_back(std::move(linked));
}

/// Splits a symbol's compilations into builds, each with one image a target. Builds that say the same count once.
std::vector<Compilations> builds_of(const Compilations& logged, std::vector<std::string>& problems) {
  Compilations final_numbers;
  // Each link looks at all that came before it.
  limit::kBuildsOfKernel.require(
      static_cast<std::uint64_t>(std::ranges::count(logged, true, &LoggedKernel::from_linker)));
  for (const LoggedKernel& kernel : logged) {
    kernel.from_linker ? apply_link(kernel, final_numbers, problems) : final_numbers.push_back(kernel);
  }
  std::vector<Compilations> builds;
  std::map<std::optional<CodeTarget>, std::size_t> times_seen;
  for (LoggedKernel& kernel : final_numbers) {
    const std::size_t build = times_seen[kernel.info.target]++;
    if (build == builds.size()) builds.emplace_back();
    builds[build].push_back(std::move(kernel));
  }
  const auto same = [](const auto& a, const auto& b) { return a.info == b.info && a.resources == b.resources; };
  std::vector<Compilations> distinct;
  for (Compilations& build : builds) {
    std::ranges::sort(build, {}, [](const LoggedKernel& kernel) { return kernel.info.target; });
    const auto repeats = [&](const Compilations& other) { return std::ranges::equal(build, other, same); };
    if (std::ranges::none_of(distinct, repeats)) distinct.push_back(std::move(build));
    limit::kBuildsOfKernel.require(distinct.size());
  }
  return distinct;
}

/// A log does not say which file a kernel came from, so kernels that were built alike share a container.
std::vector<LoggedFatbin> compiled_containers(LogFindings& findings) {
  std::vector<LoggedFatbin> containers;
  for (const Compilations& logged : by_symbol(findings.compiled)) {
    for (Compilations& build : builds_of(logged, findings.problems)) {
      auto home = std::ranges::find_if(containers, [&](const LoggedFatbin& container) {
        return std::ranges::equal(container, build, {}, &ImageContent::info, &LoggedKernel::info) &&
               container[0].kernels.back().symbol != build[0].symbol;
      });
      if (home == containers.end()) home = containers.emplace(home, build.size());
      for (std::size_t i = 0; i < build.size(); ++i) {
        (*home)[i].info = build[i].info;
        (*home)[i].kernels.push_back({build[i].symbol, build[i].resources});
      }
    }
  }
  return containers;
}

/// A listing does not say which images belong together.
LoggedFatbin listed_container(const std::vector<CodeTarget>& listed) {
  LoggedFatbin container;
  for (const CodeTarget& target : std::set(listed.begin(), listed.end())) container.push_back({{target}, {}});
  return container;
}

bool holds_ptx(const LoggedFatbin& container) {
  return std::ranges::any_of(container, [](const auto& image) { return image.info.target && image.info.target->ptx; });
}

Module logged_module(const std::string& name, LoggedFatbin container, bool lists_all_images) {
  Module module{.file = name, .lists_all_images = lists_all_images};
  for (ImageContent& image : container) {
    module.images.push_back(image_in_memory(name, std::move(image)));
  }
  return module;
}

std::vector<std::string> without_repeats(const std::vector<std::string>& messages) {
  std::set<std::string_view> seen;
  std::vector<std::string> distinct;
  for (const auto& message : messages) {
    if (seen.insert(message).second) distinct.push_back(message);
  }
  return distinct;
}

[[noreturn]] void fail_without_numbers(const LogFindings& findings) {
  if (!findings.problems.empty()) fail("{}", findings.problems.front());
  if (findings.awaits_link)
    fail("with -rdc=true the numbers come from the link step; link with `--resource-usage` too");
  fail("the compiler's output names no kernel; save the whole output of a build with `-Xptxas -v`");
}

std::optional<Input> input_from_log(const std::string& name, std::string_view text) {
  require_lines_within_limits(text);
  LogFindings findings;
  for (const std::string& stream : log_streams(text)) {
    scan_compiler_output(stream, findings);
    scan_dump_output(stream, findings);
  }
  add_refused(findings);
  if (findings.containers.empty() && !findings.listed.empty()) {
    findings.containers.push_back(listed_container(findings.listed));
  }
  const bool has_numbers = !findings.refused.empty() || std::ranges::any_of(findings.compiled, [](const auto& kernel) {
    return kernel.resources.regs.has_value();
  });
  if (!has_numbers && findings.containers.empty()) {
    if (findings.has_compiler_output) fail_without_numbers(findings);
    return std::nullopt;
  }

  Input input{.incomplete = findings.lost_numbers};
  for (LoggedFatbin& container : compiled_containers(findings)) {
    input.modules.push_back(logged_module(name, std::move(container), false));
  }
  const bool shows_ptx = std::ranges::any_of(findings.containers, holds_ptx);
  const bool shows_cubins = findings.listed.empty() || !std::ranges::all_of(findings.listed, &CodeTarget::ptx);
  for (LoggedFatbin& container : findings.containers) {
    input.modules.push_back(logged_module(name, std::move(container), shows_ptx && shows_cubins));
  }
  for (const auto& problem : without_repeats(findings.problems)) {
    input.warnings.push_back(formatted("{}: {}", name, problem));
  }
  return input;
}

}  // namespace

std::optional<Input> read_build_log(const std::string& name, std::string_view text) {
  return in_context(name, [&] { return input_from_log(name, text); });
}

}  // namespace launchcheck
