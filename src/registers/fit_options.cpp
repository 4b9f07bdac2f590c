#include <algorithm>
#include <map>

#include "advice/askers.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "model/cells.hpp"
#include "registers/fit.hpp"
#include "registers/fit_compiler.hpp"

namespace launchcheck {
namespace {

std::vector<RegisterLimit> limits_to_try(const std::vector<Verdict>& launches) {
  const auto threads = launches.front().scenario.launch.block.value_or(Dim3{}).volume();
  std::int64_t cap = INT64_MAX;
  bool room_for_two = true;
  for (const Verdict& launch : launches) {
    const Architecture& arch = launch.scenario.gpu->arch;
    cap = std::min(cap, most_registers(arch, threads));
    room_for_two = room_for_two && occupancy_of(arch, {.threads = threads}).blocks_per_sm >= 2;
  }
  using Kind = RegisterLimit::Kind;
  // Without a count of blocks the compiler may aim at several, and so use fewer registers than one block allows.
  std::vector<RegisterLimit> limits{{Kind::kBounds, threads}, {Kind::kBounds, threads, 1}};
  if (room_for_two) limits.push_back({Kind::kBounds, threads, 2});
  // -maxrregcount skips a kernel with bounds, and __maxnreg__ may not stand beside them.
  if (std::ranges::none_of(launches, exceeds_own_bounds))
    limits.insert(limits.end(), {{Kind::kKernelCap, cap}, {Kind::kFileCap, cap}});
  return limits;
}

FitOutcome judge_build(const Verdict& launch, const Build& build) {
  const auto kernel = std::make_shared<Kernel>(*launch.scenario.kernel);
  kernel->builds = {build};
  Scenario scenario = launch.scenario;
  scenario.kernel = kernel;
  FitOutcome outcome{check(scenario, Fixes::kWithout)};
  const Resources& now = outcome.verdict.resources;
  if (now.launch_bounds != launch.resources.launch_bounds) outcome.change.launch_bounds = now.launch_bounds;
  if (now.regs != launch.resources.regs) outcome.change.regs = now.regs;
  if (now.stack != launch.resources.stack) outcome.change.stack = now.stack;
  return outcome;
}

FitOption compiled_option(const std::vector<Verdict>& launches, const RegisterLimit& limit, Recompiled compiled) {
  FitOption option{.kind = FitOption::Kind::kAttribute, .label = limit.text(), .patch = std::move(compiled.patch)};
  if (limit.kind == RegisterLimit::Kind::kFileCap) {
    option.kind = FitOption::Kind::kFlag;
    option.instruction = advice_on("cap-file", {{"code", option.label}});
  } else if (std::ranges::any_of(launches, exceeds_own_bounds)) {
    option.instruction = advice_on("change-bounds", {{"code", option.label}});
  } else {
    option.instruction = advice_on("add-attribute", {{"code", option.label}});
  }
  for (std::size_t i = 0; i < launches.size(); ++i)
    option.outcomes.push_back(judge_build(launches[i], compiled.builds[i]));
  return option;
}

void compile_options(Fit& fit, const FitCompiler& compiler) {
  const auto limits = limits_to_try(fit.before);
  std::vector<std::optional<FitOption>> options(limits.size());
  std::vector<std::string> failures(limits.size());
  Progress progress("compiling candidates", limits.size());
  parallel_for(limits.size(), [&](std::size_t i) {
    try {
      options[i] = compiled_option(fit.before, limits[i], compiler.compile(limits[i]));
    } catch (const Error& error) {
      failures[i] = error.what();
    }
    progress.advance();
  });
  std::map<std::string, std::vector<std::string>> left_out;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    if (auto& option = options[i]) {
      fit.options.push_back(std::move(*option));
    } else {
      left_out[failures[i]].push_back(formatted("`{}`", limits[i].text()));
    }
  }
  for (const auto& [why, labels] : left_out)
    fit.notes.push_back(formatted("{} could not be compiled: {}", list_in_words(labels), why));
}

/// The model's own fix for the launch that allows the fewest threads.
std::optional<Change> largest_block_change(const std::vector<Verdict>& launches) {
  const Verdict& tightest = *std::ranges::min_element(
      launches, {}, [](const Verdict& launch) { return launch.max_block.value_or(INT64_MAX); });
  for (const Finding& finding : tightest.findings) {
    for (const Fix& fix : finding.fixes) {
      if (fix.change.block && fix.remedy != Remedy::kSwapGridAndBlock) return fix.change;
    }
  }
  return std::nullopt;
}

/// Halving keeps the same threads in all, so the kernel needs no new bounds test.
std::optional<Change> halved_block_change(const Launch& launch, std::int64_t most_threads) {
  Dim3 block = launch.block.value_or(Dim3{});
  Dim3 grid = launch.grid.value_or(Dim3{});
  for (int axis = 2; axis >= 0; --axis) {
    for (; block.volume() > most_threads && block[axis] % 2 == 0 && grid[axis] <= INT32_MAX; block[axis] /= 2)
      grid[axis] *= 2;
  }
  if (launch.cooperative || block.volume() > most_threads || block == launch.block) return std::nullopt;
  return Change{.block = block, .grid = launch.grid ? std::optional(grid) : std::nullopt};
}

FitOption block_option(const std::vector<Verdict>& launches, const Change& change) {
  FitOption option{.kind = FitOption::Kind::kBlock};
  std::vector<std::string> parts;
  for (const auto& [column, value] : stated_cells(change)) parts.push_back(formatted("{} {}", column, value));
  option.label = join(parts, ", ");
  option.instruction =
      advice_on(parts.size() == 1 ? "launch-with-block" : "launch-with", {{"sizes", join(parts, " and ")}});
  for (const Verdict& launch : launches)
    option.outcomes.push_back({check(with_change(launch.scenario, change), Fixes::kWithout), change});
  return option;
}

}  // namespace

std::string RegisterLimit::text(std::string_view cluster_limit) const {
  if (kind == Kind::kFileCap) return formatted("-maxrregcount={}", amount);
  if (kind == Kind::kKernelCap) return formatted("__maxnreg__({})", amount);
  if (!cluster_limit.empty())
    return formatted("__launch_bounds__({}, {}, {})", amount, std::max<std::int64_t>(min_blocks, 1), cluster_limit);
  return formatted("__launch_bounds__({}{})", amount, min_blocks > 0 ? formatted(", {}", min_blocks) : "");
}

bool needs_other_limit(const Verdict& launch) {
  return std::ranges::any_of(launch.findings, [](const Finding& finding) {
    return finding.severity == Severity::kError &&
           (finding.rule == Rule::kRegisters || finding.rule == Rule::kLaunchBounds);
  });
}

bool exceeds_own_bounds(const Verdict& launch) { return launch.resources.launch_bounds && needs_other_limit(launch); }

void add_compiled_options(Fit& fit, const std::vector<Input>& inputs, const std::optional<SourceBuild>& source) {
  if (std::ranges::none_of(fit.before, needs_other_limit)) return;
  try {
    for (const Verdict& launch : fit.before) {
      if (!Situation(launch.scenario).block_is_valid()) fail("no register limit lets this GPU run such a block");
      if (launch.resources.required_block || launch.scenario.kernel->triton_launch)
        fail("the kernel was generated for one block size, so no other is compiled");
    }
    if (inputs.front().is_log) fail("a log holds no code to compile; give `fit` the .cu file or the binary");
    compile_options(fit, *(source ? source_compiler(*source, fit.before) : ptx_compiler(inputs, fit.before)));
  } catch (const Error& error) {
    fit.notes.emplace_back(error.what());
    return;
  }
  if (std::ranges::any_of(fit.before, exceeds_own_bounds))
    fit.notes.emplace_back(
        "before raising the bounds, make sure that the kernel's code and arrays allow the larger block");
  if (!source)
    fit.notes.emplace_back(
        "the counts are ptxas's, from the embedded PTX; give `fit` the .cu file for nvcc's own and a patch");
}

void add_block_options(Fit& fit) {
  const auto largest = largest_block_change(fit.before);
  if (!largest) return;
  const Scenario& asked = fit.before.front().scenario;
  const auto halved = halved_block_change(asked.launch, largest->block.value_or(Dim3{}).volume());
  if (halved && halved != largest && !fit.before.front().resources.required_block)
    fit.options.push_back(block_option(fit.before, *halved));
  fit.options.push_back(block_option(fit.before, *largest));
}

}  // namespace launchcheck
