#include "report/run.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "advice/askers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostFailureRows = 30;

std::string short_place(const Verdict& verdict) {
  const auto& location = verdict.call->location;
  if (!location) return "-";
  return location->line > 0 ? describe_line(*location).substr(location->file.rfind('/') + 1)
                            : short_kernel_name(location->function, 40);
}

/// "block 1100 to 1299"; empty if all are of one size.
std::string sizes_of(const FailureGroup& group) {
  std::vector<std::string> ranges;
  for (const auto& [name, size] :
       {std::pair("grid", &Launch::grid), {"block", &Launch::block}, {"cluster", &Launch::cluster}}) {
    const Dim3 least = (group.smallest.*size).value_or(Dim3{});
    const Dim3 most = (group.largest.*size).value_or(Dim3{});
    if (least != most) ranges.push_back(formatted("{} {} to {}", name, least.text(), most.text()));
  }
  if (group.smallest.dynamic_smem != group.largest.dynamic_smem)
    ranges.push_back(formatted("{} to {} bytes shared", group.smallest.dynamic_smem, group.largest.dynamic_smem));
  return ranges.empty() ? "" : ", " + join(ranges, ", ");
}

void print_failure_table(Terminal& terminal, const RunResult& run) {
  std::vector<Spans> rows;
  for (const FailureGroup& group : run.failures) {
    if (rows.size() == kMostFailureRows) break;
    const Verdict& verdict = run.verdicts[group.first];
    rows.push_back({std::to_string(group.count),
                    {std::string(verdict.cause_name()), Tone::kBad},
                    verdict.kernel.empty() ? "-" : terminal.names().shown(verdict.kernel, 60),
                    short_place(verdict) + sizes_of(group),
                    {group.unchecked ? "unchecked" : "", Tone::kCaution}});
  }
  if (rows.empty()) return;
  terminal.gap();
  terminal.table({"count", "rule", "kernel", "launched at", run.emulated ? "on " + run.emulated->name : ""}, rows,
                 "rllll");
  if (run.failures.size() > rows.size())
    terminal.line({formatted("... and {} more", run.failures.size() - rows.size())});
  if (std::ranges::any_of(run.failures, &FailureGroup::unchecked)) {
    terminal.line({{"warning[unchecked]", Tone::kCaution},
                   {": the program never fetched the errors of the launches so marked", Tone::kStrong}});
    terminal.line(remark_line("help", advice_on("fetch-error")));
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

void print_never_launched(Terminal& terminal, const Coverage& coverage) {
  constexpr std::size_t kNamed = 3;
  auto names = coverage.never_launched();
  // Beside a large library, which is only counted, these few would mislead.
  if (std::ssize(names) < coverage.kernels() - coverage.launched()) return;
  const std::size_t named = std::min(kNamed, names.size());
  for (std::size_t i = 0; i < named; ++i) terminal.names().introduce(demangle(names[i]));
  for (std::size_t i = 0; i < named; ++i) names[i] = formatted("`{}`", terminal.names().shown(demangle(names[i]), 44));
  if (!names.empty()) terminal.line({"note: never launched, and so not checked: " + list_in_words(names, kNamed)});
}

void write_coverage(JsonWriter& json, const Coverage& coverage) {
  json.key("coverage").open_object().field("kernels", coverage.kernels()).field("launched", coverage.launched());
  json.field("never_launched", coverage.never_launched()).close_object();
}

/// A row for each distinct launch, and a column for each GPU.
void print_launches_by_gpu(Terminal& terminal, const std::vector<RunResult>& runs) {
  std::vector<std::string> headings{"kernel", "launch"};
  std::vector<Spans> rows;
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  for (const RunResult& run : runs) {
    headings.push_back(run.emulated->label());
    for (const Verdict& verdict : run.verdicts) {
      if (!verdict.scenario.launch.grid && !verdict.fails()) continue;
      const std::string launch = describe_launch(verdict.scenario.launch);
      const auto [position, is_new] = positions.try_emplace({verdict.symbol, launch}, rows.size());
      if (is_new)
        rows.emplace_back(Spans{terminal.names().shown(verdict.kernel, 60), launch})
            .resize(2 + runs.size(), "not made");
      // The same launch may fail once and fit later, as after an opt-in.
      Span& cell = rows[position->second][headings.size() - 1];
      if (cell.tone != Tone::kBad) cell = outcome_cell(verdict);
    }
  }
  const auto is_troubled = [](const Spans& row) { return std::ranges::count(row, Tone::kBad, &Span::tone) > 0; };
  std::stable_partition(rows.begin(), rows.end(), is_troubled);
  const std::size_t left_out = rows.size() - std::min(rows.size(), kMostFailureRows);
  rows.resize(rows.size() - left_out);
  terminal.gap();
  if (!rows.empty()) terminal.wide_table(headings, rows, std::string(headings.size(), 'l'), 2);
  if (left_out > 0) terminal.line({formatted("... and {} more; --format json lists them all", left_out)});
}

bool lacks_line(const Verdict& verdict) {
  const auto& location = verdict.call->location;
  return verdict.fails() && verdict.is_for_author && location && location->line == 0;
}

/// "2 new (a, b)", of the run that has the most; empty if none has any.
std::string files_in_words(const RunReport& report, KeptBack::Files KeptBack::*kind, std::string_view what) {
  const auto count = [&](const RunResult& run) { return (run.kept_back.*kind).count; };
  const KeptBack::Files& most = std::ranges::max_element(report.runs, {}, count)->kept_back.*kind;
  std::vector<std::string> names;
  for (const std::string& path : std::span(most.first).first(std::min<std::size_t>(most.first.size(), 4)))
    names.push_back(std::filesystem::path(path).filename());
  if (most.count > std::ssize(names)) names.emplace_back("...");
  return most.count == 0 ? "" : formatted("{} {} ({})", most.count, what, join(names, ", "));
}

/// One line for all of the runs; empty if the program left every file alone.
std::string kept_back_in_words(const RunReport& report) {
  std::vector<std::string> parts{files_in_words(report, &KeptBack::changed, "changed"),
                                 files_in_words(report, &KeptBack::removed, "removed"),
                                 files_in_words(report, &KeptBack::made, "new")};
  std::erase(parts, "");
  std::string folder;
  for (const RunResult& run : report.runs) {
    if (!run.kept_back.folder.empty()) folder = run.kept_back.folder;
  }
  if (report.runs.size() > 1) folder = std::filesystem::path(folder).parent_path();
  const std::string added = files_in_words(report, &KeptBack::let_through, "new");
  std::vector<std::string> clauses;
  if (!added.empty())
    clauses.push_back("your folders got the files that were finished before any read from the GPU: " + added);
  if (!parts.empty()) clauses.push_back("your files did not get the program's changes: " + join(parts, ", "));
  if (!folder.empty()) clauses.push_back("see or delete " + folder);
  return join(clauses, "; ");
}

void write_files(JsonWriter& json, std::string_view name, const KeptBack::Files& files) {
  json.key(name).open_object().field("count", files.count).field("paths", files.first).close_object();
}

void write_kept_back(JsonWriter& json, const KeptBack& kept) {
  json.key("kept_back").open_object().text_or_null("folder", kept.folder);
  write_files(json, "made", kept.made);
  write_files(json, "changed", kept.changed);
  write_files(json, "removed", kept.removed);
  write_files(json.close_object(), "new_files", kept.let_through);
}

void write_memory_use(JsonWriter& json, const MemoryUse& use) {
  json.field("peak_memory", use.peak).field("memory", use.total).key("memory_use").open_object();
  json.field("needed", use.needed + use.refused).field("refused", use.refused);
  json.field("context", use.context).field("workspaces", use.workspaces);
  json.field("program", use.program()).field("cached", use.cached()).field("preallocated", use.preallocated);
  json.key("allocated_by").open_array();
  for (const MemoryShare& share : use.shares) {
    json.open_object().field("name", share.name).field("bytes", share.bytes);
    if (share.location) write_location(json, "location", *share.location);
    json.close_object();
  }
  json.close_array().field("held_mib", use.held_history).field("needed_mib", use.needed_history).close_object();
}

}  // namespace

void print_run_summary(Terminal& terminal, const RunReport& report) {
  for (const RunResult& run : report.runs) terminal.names().introduce(run.verdicts);
  const std::string others = print_elsewhere(terminal, report.elsewhere);
  for (const RunResult& run : report.runs) {
    print_worst(terminal, run.doubts());
    print_failure_table(terminal, run);
  }
  const bool is_brief = report.runs.size() > 1 && report.outcome() == Outcome::kPasses;
  if (report.runs.size() > 1 && !is_brief) print_launches_by_gpu(terminal, report.runs);
  terminal.gap();
  for (const auto& warning : report.warnings()) terminal.line({{"warning", Tone::kCaution}, ": " + warning});
  if (!is_brief) {
    for (const auto& note : report.gathered(&RunResult::notes)) terminal.line({"note: " + note});
    if (report.runs.front().emulated) print_never_launched(terminal, report.coverage().own());
  }
  if (std::ranges::any_of(report.runs,
                          [](const RunResult& run) { return std::ranges::any_of(run.verdicts, lacks_line); }))
    terminal.line({"note: " + advice_on("debug-lines")});
  if (const std::string kept = kept_back_in_words(report); !kept.empty()) terminal.line({"note: " + kept});
  for (const RunResult& run : report.runs) {
    const auto& [outcome, reason, status, ending] = run.conclusion;
    const Tone tone = outcome == Outcome::kFails     ? Tone::kBad
                      : outcome == Outcome::kUnknown ? Tone::kCaution
                                                     : Tone::kGood;
    Spans line{{"launchcheck: ", Tone::kStrong}};
    if (run.emulated)
      line.insert(line.end(), {formatted("dry run as {}, kernels did not run: ", run.emulated->label()),
                               {std::string(name_of(outcome)), tone},
                               ": "});
    line.insert(line.end(), {{reason, !run.emulated && outcome == Outcome::kFails ? tone : Tone::kPlain}, others});
    terminal.line(line);
  }
}

void write_run_json(Output& output, const RunReport& report, const std::vector<Verdict>& verdicts) {
  RunResult total;
  JsonWriter json;
  write_verdicts(json.open_document(), output, verdicts);
  json.key("runs").open_array();
  for (const RunResult& run : report.runs) {
    json.open_object().text_or_null("gpu", run.emulated ? run.emulated->name : "").field("launches", run.launches);
    json.field("failed_launches", run.failed_launches)
        .field("rescued_launches", run.rescued_launches)
        .field("exit_status", run.exit_status)
        .field("timed_out", run.timed_out);
    json.field("outcome", name_of(run.conclusion.outcome)).field("reason", run.conclusion.reason);
    if (run.emulated) write_kept_back(json, run.kept_back);
    if (run.memory) write_memory_use(json, *run.memory);
    for (const auto& [name, place] : {std::pair("first_read", run.first_read), std::pair("last_read", run.last_read),
                                      std::pair("first_guess", run.first_guess)}) {
      if (place) write_location(json, name, *place);
      if (!place && run.emulated) json.field(name, std::nullopt);
    }
    if (run.emulated) json.field("unseen_libraries", std::vector(run.libraries.begin(), run.libraries.end()));
    write_coverage(json, run.coverage);
    json.close_object();
    total.launches += run.launches;
    total.failed_launches += run.failed_launches;
    total.rescued_launches += run.rescued_launches;
    total.timed_out |= run.timed_out;
  }
  json.close_array().field("dry", report.runs.front().emulated != nullptr).field("launches", total.launches);
  json.field("failed_launches", total.failed_launches)
      .field("rescued_launches", total.rescued_launches)
      .field("exit_status", report.exit_status())
      .field("timed_out", total.timed_out);
  write_coverage(json, report.coverage());
  auto notes = report.gathered(&RunResult::notes);
  if (std::string kept = kept_back_in_words(report); !kept.empty()) notes.push_back(std::move(kept));
  json.field("outcome", name_of(report.outcome())).field("notes", notes);
  output.write(json.field("warnings", report.warnings()).close_document().take());
}

}  // namespace launchcheck
