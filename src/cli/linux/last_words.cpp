#include "base/format.hpp"
#include "cli/linux/watching.hpp"
#include "explain/explain.hpp"
#include "report/commands.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

void report_last_words(RunResult& run, const Asker* asker, Output* text) {
  if (run.exit_status == 0 || run.timed_out || run.interruption != 0 || !run.failures.empty()) return;
  // The error may then be of our own making, and the summary says so.
  if (!run.shortcoming.empty()) return;
  const auto explanation = explain_last_words(run.error_tail, run.emulated, asker);
  if (!explanation) return;
  if (text != nullptr) {
    Terminal terminal(*text);
    terminal.line({});
    terminal.line({{"No launch failed, but the program ended after an error.", Tone::kStrong}});
    print_explanation(*text, *explanation);
    terminal.line({});
    return;
  }
  const ExplainedCause& cause = explanation->causes.front();
  std::string note = formatted("the program ended after an error; {} [{}]: {}",
                               cause.certain ? "cause" : "likely cause", cause.rule_name(), cause.message);
  for (const Help& help : cause.helps)
    note += "; help: " + help.message + (help.command.empty() ? "" : ": " + help.command);
  run.notes.push_back(std::move(note));
}

}  // namespace launchcheck
