#include "cli/linux/watching.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.hpp"
#include "check/recorded.hpp"
#include "cli/request.hpp"
#include "report/page.hpp"
#include "report/run.hpp"
#include "report/verdicts.hpp"
#include "watch/session.hpp"
#include "watch/setup.hpp"

namespace launchcheck {
namespace {

std::optional<double> number_option(const Arguments& arguments, std::string_view option, std::string_view meaning,
                                    double least, double most, std::string_view unit = "") {
  if (!arguments.has(option)) return std::nullopt;
  const std::string text = arguments.value(option);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (end == text.c_str() || (*end != '\0' && end != unit) || !(number >= least && number <= most))
    fail("--{}: `{}` is not {}", option, text, meaning);
  return number;
}

}  // namespace

RunStandard standard_from(const Arguments& arguments) {
  return {arguments.has("launches-only"),
          number_option(arguments, "min-coverage", "a percentage from 0 to 100", 0, 100, "%"), arguments.has("gpu")};
}

Watch watch_from(const Arguments& arguments) {
  Watch watch{arguments.operands, arguments.value("method", "auto"), arguments.has("abort"),
              arguments.has("keep-going"), arguments.has("rescue")};
  if (!watch.command.empty() && watch.command.front().ends_with(".cu")) {
    fail("{0} is source; build it with nvcc and run the program, or check its launches with `launchcheck check {0}`",
         watch.command.front());
  }
  if (watch.method != "auto" && watch.method != "preload" && watch.method != "cupti")
    fail("--method: `{}` is not auto, preload or cupti", watch.method);
  if (watch.keeps_going && !arguments.has("dry"))
    fail("--keep-going needs --dry: a live run never changes what the program is told");
  if (arguments.has("dry") && !arguments.has("gpu")) fail("--dry needs a GPU to emulate, such as --gpu \"RTX 4090\"");
  if (arguments.has("devices")) {
    constexpr std::int64_t kMostDevices = 64;
    if (!arguments.has("dry")) fail("--devices needs --dry: a live run has this machine's GPUs");
    const auto count = to_count(trim(arguments.value("devices")));
    if (count < 1 || count > kMostDevices)
      fail("--devices: `{}` is not a number from 1 to {}", arguments.value("devices"), kMostDevices);
    watch.devices = static_cast<int>(*count);
  }
  watch.writable = arguments.values("allow-write");
  if (!watch.writable.empty() && !arguments.has("dry"))
    fail("--allow-write needs --dry: a live run writes where it likes");
  if (std::ranges::count(watch.writable, "") > 0) fail("--allow-write needs a path");
  if (arguments.has("compute") && !arguments.has("dry")) fail("--compute needs --dry: in a live run the GPU computes");
  watch.compute_seconds = number_option(arguments, "compute", "a number of seconds from 0 to a million", 0, 1e6)
                              .value_or(watch.compute_seconds);
  watch.asker = asker_from(arguments);
  refuse_same_file_as_output(arguments, "record");
  watch.timeout_seconds = number_option(arguments, "timeout", "a number of seconds above 0", 1e-9, HUGE_VAL);
  watch.locates_all =
      arguments.format() != "text" || arguments.has("record") || (arguments.has("gpu") && !arguments.has("dry"));
  return watch;
}

namespace {

/// The same answers as `check --launches` would give later for the recorded table.
std::vector<Verdict> on_other_gpus(Request request, RunResult& result) {
  if (request.gpus.empty() || result.verdicts.empty()) return {};
  request.tables.push_back(read_launch_table("the recording", recorded_table(result.verdicts)));
  auto scenarios = scenarios_of(request, result.warnings).all();
  for (Scenario& scenario : scenarios) scenario.origin.clear();
  return check_all(scenarios);
}

std::string file_for(const Arguments& arguments, std::string_view option) {
  std::string path = per_process_name(arguments.value(option));
  refuse_to_overwrite_input(arguments, option, path);
  return path;
}

int status_of(const RunReport& report, const Arguments& arguments) {
  if (const auto status = report.passed_on_status()) return *status;
  if (report.outcome() == Outcome::kFails || fails_strictly(arguments, report.verdicts(), !report.warnings().empty()))
    return kExitLaunchFails;
  return report.outcome() == Outcome::kUnknown ? kExitBadInput : kExitFine;
}

}  // namespace

int run_program(const Arguments& arguments) {
  const Request request{.settings = settings_from(arguments), .gpus = gpus_from(arguments)};
  Watch watch = watch_from(arguments);
  const RunStandard standard = standard_from(arguments);
  const bool as_text = arguments.format() == "text";
  // Both are opened now, so that a bad path is known before a long run and not after it.
  std::optional<Output> table;
  if (arguments.has("record")) table.emplace(file_for(arguments, "record"));
  Output output(file_for(arguments, "output"), STDERR_FILENO, as_text ? Output::Kind::kRunning : Output::Kind::kFinal);
  Terminal terminal(output);
  watch.on_trouble = [&](const Verdict& verdict) {
    if (!as_text) return;
    print_diagnostic(terminal, verdict);
    output.flush();
  };
  watch.describe = [](const Verdict& verdict) {
    return plain_text(diagnostic_of(verdict, KernelNames().shown(verdict.kernel)));
  };

  RunReport report;
  if (arguments.has("dry")) {
    report.runs = run_dry(watch, request.gpus, request.settings.driver);
  } else {
    report.runs.push_back(run_live(watch));
  }
  if (table) {
    table->write(recorded_table(report.verdicts()));
    table->finish();
  }
  if (!arguments.has("dry")) report.elsewhere = on_other_gpus(request, report.runs.front());
  address_all(report.elsewhere, watch.asker);
  for (RunResult& run : report.runs) report_last_words(run, watch.asker, as_text ? &output : nullptr);
  report.conclude(standard);

  if (as_text) {
    print_run_summary(terminal, report);
  } else if (arguments.format() == "sarif") {
    Warnings remarks = report.warnings();
    std::ranges::copy(report.gathered(&RunResult::notes), std::back_inserter(remarks));
    for (const RunResult& run : report.runs) {
      if (run.conclusion.outcome == Outcome::kUnknown)
        remarks.push_back(formatted("{}: unknown: {}", run.emulated ? "dry run as " + run.emulated->label() : "run",
                                    run.conclusion.reason));
    }
    write_sarif(output, report.verdicts(), remarks);
  } else if (arguments.format() == "html") {
    write_page(output, "run",
               [&](Output& to, PageExcerpt& excerpt) { write_run_json(to, report, excerpt.worst(report.verdicts())); });
  } else {
    write_run_json(output, report, report.verdicts());
  }
  output.finish();
  return status_of(report, arguments);
}

}  // namespace launchcheck
