#include "report/run.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostFailureRows = 30;

const Finding* unchecked_in(const Verdict& verdict) {
  const auto found = std::ranges::find(verdict.findings, Rule::kUnchecked, &Finding::rule);
  return found != verdict.findings.end() ? &*found : nullptr;
}

std::string short_place(const Verdict& verdict) {
  const auto& location = verdict.sighting->location;
  if (!location) return "-";
  return location->line > 0 ? formatted("{}:{}", location->file.substr(location->file.rfind('/') + 1), location->line)
                            : short_kernel_name(location->function, 40);
}

void print_failure_table(Terminal& terminal, const std::vector<Verdict>& verdicts) {
  std::vector<Spans> rows;
  const Finding* unchecked = nullptr;
  std::size_t failures = 0;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.fails() || ++failures > kMostFailureRows) continue;
    if (unchecked == nullptr) unchecked = unchecked_in(verdict);
    rows.push_back({std::to_string(verdict.sighting->count),
                    {std::string(verdict.cause()), Tone::kBad},
                    short_kernel_name(verdict.kernel, 50),
                    short_place(verdict),
                    {unchecked_in(verdict) != nullptr ? "unchecked" : "", Tone::kCaution}});
  }
  if (rows.empty()) return;
  terminal.gap();
  terminal.table({"count", "rule", "kernel", "launched at", ""}, rows, "rllll");
  if (failures > rows.size()) terminal.line({formatted("... and {} more", failures - rows.size())});
  if (unchecked != nullptr) {
    terminal.line({{"warning[unchecked]", Tone::kCaution},
                   {": the program never fetched the errors of the launches so marked", Tone::kStrong}});
    terminal.line({{"   = ", Tone::kHint}, {"help", Tone::kStrong}, ": " + unchecked->notes.front()});
  }
  terminal.gap();
}

/// Prints what fails or is unknown on each other GPU, and returns a phrase for the summary.
std::string print_elsewhere(Terminal& terminal, const std::vector<Verdict>& verdicts) {
  std::map<std::string, std::vector<Verdict>> troubles;
  for (const Verdict& verdict : verdicts) {
    auto& on_gpu = troubles[verdict.scenario.gpu->label()];
    if (verdict.launches != true) on_gpu.push_back(verdict);
  }
  std::string summary;
  for (const auto& [gpu, troubled] : troubles) {
    const auto failures = std::ranges::count_if(troubled, &Verdict::fails);
    const auto unknowns = std::ssize(troubled) - failures;
    print_worst(terminal, troubled);
    summary += formatted(
        "; on {} {} would fail{}", gpu, failures == 0 ? "none" : counted(failures, "distinct launch"),
        unknowns > 0 ? formatted(" and {} unknown", unknowns == 1 ? "1 is" : formatted("{} are", unknowns)) : "");
  }
  return summary;
}

std::string outcome_of(const RunResult& result) {
  if (result.launches == 0) return "no kernel launch was seen";
  if (result.failed_launches > 0)
    return formatted("{} of {} failed", result.failed_launches, counted(result.launches, "launch"));
  return formatted("{} ({} distinct), none failed", counted(result.launches, "launch"), result.verdicts.size());
}

}  // namespace

void print_run_summary(Terminal& terminal, const RunResult& result, const std::vector<Verdict>& elsewhere) {
  const std::string others = print_elsewhere(terminal, elsewhere);
  print_failure_table(terminal, result.verdicts);
  terminal.gap();
  for (const auto& warning : result.warnings) terminal.line({{"warning", Tone::kCaution}, ": " + warning});
  terminal.line({{"launchcheck: ", Tone::kStrong},
                 {outcome_of(result), result.failed_launches > 0 ? Tone::kBad : Tone::kPlain},
                 others,
                 result.exit_status != 0 ? formatted("; the program ended with status {}", result.exit_status) : ""});
}

void write_run_json(Output& output, const RunResult& result, const std::vector<Verdict>& elsewhere) {
  std::vector<Verdict> verdicts = result.verdicts;
  verdicts.insert(verdicts.end(), elsewhere.begin(), elsewhere.end());
  JsonWriter json;
  write_verdicts(json.open_document(), output, verdicts);
  json.field("launches", result.launches)
      .field("failed_launches", result.failed_launches)
      .field("exit_status", result.exit_status);
  output.write(json.field("warnings", result.warnings).close_document().take());
}

}  // namespace launchcheck
