#include "report/run.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/recorded.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/request.hpp"
#include "report/verdicts.hpp"
#include "watch/setup.hpp"
#include "watch/supervisor.hpp"

namespace launchcheck {
namespace {

Supervision live_supervision(const Arguments& arguments, const std::string& folder) {
  const std::string method = arguments.value("method", "auto");
  if (method != "auto" && method != "preload" && method != "cupti")
    fail("--method: `{}` is not auto, preload or cupti", method);
  Supervision supervision{arguments.operands, guest_environment("live", folder)};
  supervision.environment[protocol::kMethodVariable] = method;
  if (const std::string cupti = method == "preload" ? "" : find_cupti(); !cupti.empty())
    supervision.environment[protocol::kCuptiVariable] = cupti;
  if (arguments.has("abort")) supervision.environment[protocol::kAbortVariable] = "1";
  return supervision;
}

/// The same answers as `check --launches` would give later for the recorded table.
std::vector<Verdict> on_other_gpus(Request request, RunResult& result) {
  if (request.gpus.empty() || result.verdicts.empty()) return {};
  request.tables.push_back(read_launch_table("the recording", recorded_table(result.verdicts)));
  auto questions = expand(request, result.warnings);
  for (Question& question : questions) question.origin.clear();
  return answer_all(questions);
}

std::string file_for(const Arguments& arguments, std::string_view option) {
  std::string path = per_process_name(arguments.value(option));
  refuse_to_overwrite_input(arguments, option, path);
  return path;
}

int run_program(const Arguments& arguments) {
  const Request request{.settings = settings_from(arguments), .gpus = gpus_from(arguments)};
  if (arguments.has("record") && arguments.value("record") == arguments.value("output"))
    fail("--record and --output name the same file");
  const TemporaryFolder folder;
  const Supervision supervision = live_supervision(arguments, folder.path());
  const bool as_text = arguments.format() == "text";
  // Both are opened now, so that a bad path is known before a long run and not after it.
  std::optional<Output> table;
  if (arguments.has("record")) table.emplace(file_for(arguments, "record"));
  Output output(file_for(arguments, "output"), STDERR_FILENO, as_text ? Output::Kind::kRunning : Output::Kind::kFinal);
  Terminal terminal(output);

  RunLog log(folder.path(), !as_text || table || !request.gpus.empty(), [&](const Verdict& verdict) {
    if (!as_text) return;
    print_diagnostic(terminal, verdict);
    output.flush();
  });
  const Ending ending = supervise(supervision, [&] { log.catch_up(); });
  RunResult result = log.finish();
  result.exit_status = ending.status;
  // An aborted program had no chance to check.
  if (arguments.has("abort")) {
    for (Verdict& verdict : result.verdicts)
      std::erase_if(verdict.findings, [](const Finding& finding) { return finding.rule == Rule::kUnchecked; });
  }
  if (table) {
    table->write(recorded_table(result.verdicts));
    table->finish();
  }
  const auto elsewhere = on_other_gpus(request, result);
  as_text ? print_run_summary(terminal, result, elsewhere) : write_run_json(output, result, elsewhere);
  output.finish();
  if (ending.status != 0) return ending.status;
  return result.failed_launches > 0 || std::ranges::any_of(elsewhere, &Verdict::fails) ? kExitLaunchFails : kExitFine;
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Watch a program's launches, and explain each one that fails",
      {.name = "COMMAND", .help = "the program and its arguments, after --", .least = 1, .is_command = true},
      {{"gpu", "NAME", "Also check each launch against this GPU; repeatable", "Options", true},
       {"driver", "VERSION", "The driver of those GPUs"},
       {"record", "FILE.csv", "Write the launch table; %p is the process id, %r the rank, %h the host"},
       {"abort", "", "Abort the program at the first failure, for a debugger"},
       {"method", "METHOD", "How to watch the runtime: auto, preload or cupti"}},
      {"text", "json"},
      {"run -- ./app", "run -- python train.py", R"(run --gpu T4 --gpu "Jetson TX2" --record launches.csv -- ./app)"},
      run_program};
}

}  // namespace launchcheck
