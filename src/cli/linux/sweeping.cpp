#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "cli/linux/watching.hpp"
#include "cli/request.hpp"
#include "report/page.hpp"
#include "report/run.hpp"
#include "sweep/worker.hpp"

namespace launchcheck {
namespace {

std::optional<std::int64_t> whole_number(const Arguments& arguments, std::string_view option, std::int64_t least) {
  constexpr std::int64_t kMost = std::int64_t{1} << 40;
  if (!arguments.has(option)) return std::nullopt;
  const auto number = to_count(trim(arguments.value(option)));
  if (number < least || number > kMost)
    fail("--{}: `{}` is not a whole number from {} to {}", option, arguments.value(option), least, kMost);
  return number;
}

Sizes sizes_from(const Arguments& arguments) {
  const std::int64_t step = whole_number(arguments, "step", 1).value_or(1);
  const std::int64_t from = whole_number(arguments, "from", 0).value_or(1);
  const std::int64_t to = whole_number(arguments, "to", 0).value_or(INT32_MAX);
  if (from > to) fail("--from {} lies above --to {}", from, to);
  const Sizes sizes{(from + step - 1) / step * step, to / step * step, step, !arguments.has("to")};
  if (sizes.from > sizes.to) fail("--step: no multiple of {} lies between {} and {}", step, from, to);
  return sizes;
}

/// A worker is this same command, told by its environment to run trials.
std::vector<std::string> command_of_worker(const Arguments& arguments) {
  std::vector<std::string> command{platform::own_program(), "sweep"};
  for (const auto& [name, values] : arguments.options) {
    for (const std::string& value : values) command.push_back(formatted("--{}={}", name, value));
  }
  command.emplace_back("--");
  command.insert(command.end(), arguments.operands.begin(), arguments.operands.end());
  return command;
}

int status_of_sweep(const SweepReport& report) {
  if (report.interruption != 0) return kSignalStatus + report.interruption;
  Outcome worst = Outcome::kPasses;
  for (const GpuSweep& sweep : report.gpus) worst = std::max(worst, sweep.outcome(report.sizes));
  return worst == Outcome::kFails ? kExitLaunchFails : worst == Outcome::kUnknown ? kExitBadInput : kExitFine;
}

}  // namespace

int sweep_program(const Arguments& arguments) {
  if (!arguments.has("gpu")) fail("a sweep needs a GPU to emulate, such as --gpu \"RTX 4090\"");
  Arguments as_dry_run = arguments;
  as_dry_run.options["dry"];
  // That keeps the masks, indices and flags that steer a program true, and leaves out its heavy arithmetic.
  as_dry_run.options.try_emplace("compute", std::vector<std::string>{"1"});
  const DryRuns runs{watch_from(as_dry_run), standard_from(arguments), gpus_from(arguments),
                     settings_from(arguments).driver, print_failure};
  if (const std::string role = environment(kWorkerVariable); !role.empty()) {
    unsetenv(kWorkerVariable);
    role == "function" ? serve_function_trials(runs) : serve_command_trials(runs);
    return kExitFine;
  }
  if (std::ranges::none_of(arguments.operands, [](const std::string& word) { return contains(word, "{}"); }))
    fail("write {{}} where the size goes, as in `launchcheck sweep --gpu T4 -- python train.py --batch {{}}`");

  SweepPlan plan{arguments.operands, sizes_from(arguments), runs.gpus, runs.watch.timeout_seconds};
  if (const auto mebibytes = whole_number(arguments, "host-memory", 1)) plan.host_memory = *mebibytes << 20;
  plan.worker = command_of_worker(arguments);
  Output output = open_report(arguments);
  Output progress("", STDERR_FILENO);
  Terminal progress_lines(progress);
  const SweepReport report = sweep(plan, [&](const Gpu& gpu, const Trial& trial) {
    print_progress(progress_lines, gpu, trial);
    progress.flush();
  });

  if (arguments.format() == "text") {
    Terminal terminal(output);
    print_sweep(terminal, report);
  } else if (arguments.format() == "html") {
    write_page(output, "sweep", [&](Output& to, PageExcerpt& /*excerpt*/) { write_sweep_json(to, report); });
  } else {
    write_sweep_json(output, report);
  }
  output.finish();
  return status_of_sweep(report);
}

}  // namespace launchcheck
