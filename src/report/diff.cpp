#include <algorithm>
#include <set>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/commands.hpp"
#include "report/page.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostChangesShown = 25;
const std::vector<std::string> kChangeHeadings{"kernel", "arch",   "registers",     "shared",
                                               "stack",  "spills", "largest block", "occupancy"};

template <typename Value>
Span change_cell(const Value& was, const Value& is, bool more_is_worse, std::string (*text)(const Value&)) {
  if (text(was) == text(is)) return text(is);
  return {text(was) + " -> " + text(is), (is > was) == more_is_worse ? Tone::kBad : Tone::kGood};
}

std::string count_text(const std::optional<std::int64_t>& count) { return number_or(count, "-"); }
std::string fraction_text(const std::optional<double>& fraction) { return fraction ? percent(*fraction) : "-"; }
std::string spill_text(const std::pair<bool, std::optional<std::int64_t>>& spills) {
  return spills.second > 0 ? count_text(spills.second) : spills.first ? "yes" : "no";
}

void introduce_kernels(KernelNames& names, const BuildDiff& diff) {
  names.introduce(diff.broken);
  for (const KernelChange& change : diff.changes) names.introduce(change.kernel);
  for (const KernelName& name : diff.added) names.introduce(name.kernel);
  for (const KernelName& name : diff.removed) names.introduce(name.kernel);
}

/// Things of one kind that came or went.
struct Turnover {
  std::string label;
  std::vector<std::string> items;  ///< those past `most` are only counted
  std::size_t most = SIZE_MAX;

  std::string in_words() const { return list_in_words(items, most); }
  bool fits_a_line() const { return display_width(label + ": " + in_words()) <= kLongestLine; }
  std::vector<std::string> in_lines() const {
    std::vector<std::string> lines = items;
    lines.resize(std::min(most, items.size()));
    if (most < items.size()) lines.push_back(formatted("and {} more", items.size() - most));
    return lines;
  }
};

std::vector<Turnover> comings_and_goings(const BuildDiff& diff, KernelNames& names, bool everything) {
  const std::size_t most = everything ? SIZE_MAX : 10;
  std::vector<Turnover> lists;
  const auto add_targets = [&](const char* label, const std::vector<CodeTarget>& targets) {
    if (!targets.empty()) lists.push_back({label, {names_of(targets)}});
  };
  const auto add_kernels = [&](const char* label, const std::vector<KernelName>& kernels) {
    std::vector<std::string> items(kernels.size());
    for (std::size_t i = 0; i < std::min(most, items.size()); ++i) items[i] = names.shown(kernels[i].kernel);
    if (!items.empty()) lists.push_back({label, std::move(items), most});
  };
  add_targets("Targets dropped", diff.targets_dropped);
  add_targets("Targets added", diff.targets_added);
  add_kernels("Kernels removed", diff.removed);
  add_kernels("Kernels added", diff.added);
  return lists;
}

/// Every sign that Markdown, its tables or GitHub could act on becomes a character reference.
std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool is_active = contains("\\`*_[]<>|&~!#@$", std::string_view(&c, 1));
    result += is_active ? formatted("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string markdown_row(const Spans& cells) {
  std::string row = "|";
  for (const Span& cell : cells)
    row += cell.tone == Tone::kBad ? formatted(" **{}** |", markdown_text(cell.text))
                                   : formatted(" {} |", markdown_text(cell.text));
  return row + "\n";
}

void write_figures(JsonWriter& json, std::string_view name, const BuildFigures& figures) {
  const Resources& resources = figures.resources;
  json.key(name)
      .open_object()
      .field("regs", resources.regs)
      .field("max_block", figures.max_block)
      .field("static_smem", resources.static_smem);
  json.field("stack", resources.stack).field("spills", resources.spills).field("spill_bytes", resources.spill_bytes);
  json.field("occupancy", figures.occupancy)
      .field("image", figures.image)
      .field("estimated", figures.estimated)
      .close_object();
}

void write_names(JsonWriter& json, std::string_view field, const std::vector<KernelName>& kernels) {
  json.key(field).open_array();
  for (const KernelName& name : kernels)
    json.new_line().open_object().field("symbol", name.symbol).field("kernel", name.kernel).close_object();
  json.close_array();
}

/// Under kChangeHeadings: "16 -> 18" where a figure changed.
Spans change_cells(const KernelChange& change, KernelNames& names) {
  const Resources& was = change.old_build.resources;
  const Resources& is = change.new_build.resources;
  return {names.shown(change.kernel, 80),
          change.arch.name() + (change.old_build.estimated || change.new_build.estimated ? " (estimated)" : ""),
          change_cell(was.regs, is.regs, true, count_text),
          change_cell(was.static_smem, is.static_smem, true, count_text),
          change_cell(was.stack, is.stack, true, count_text),
          change_cell(std::pair(was.spills, was.spill_bytes), std::pair(is.spills, is.spill_bytes), true, spill_text),
          change_cell(change.old_build.max_block, change.new_build.max_block, false, count_text),
          change_cell(change.old_build.occupancy, change.new_build.occupancy, false, fraction_text)};
}

std::string describe_line_change(const LineChange& line) {
  const std::string what = line.is_new_code ? formatted("no code before, now {} live", line.new_live)
                                            : formatted("{} -> {} live", line.old_live, line.new_live);
  return formatted("{}:{}: {}: {}", line.file.substr(line.file.rfind('/') + 1), line.line, what,
                   shortened(trim(line.text), 100));
}

std::string launches_summary(const BuildDiff& diff) {
  if (!diff.launches_given) return "no launch was given (--block, --launches)";
  if (diff.launches_checked == 0) return "no launch could be compared";
  return formatted("{} of {} broke", diff.broken.empty() ? "none" : std::to_string(diff.broken.size()),
                   counted(diff.launches_checked, "launch"));
}

std::string diff_summary(const BuildDiff& diff) {
  return formatted("{} in both builds, {}, {} added, {} removed; {}", counted(diff.kernels_in_both, "kernel"),
                   counted(std::ssize(diff.changes), "change"), diff.added.size(), diff.removed.size(),
                   launches_summary(diff));
}

}  // namespace

void print_diff(Terminal& terminal, const BuildDiff& diff, bool everything) {
  KernelNames& names = terminal.names();
  introduce_kernels(names, diff);
  if (!diff.broken.empty())
    terminal.line(
        {{formatted("{} that fitted{} no longer {}:", counted(std::ssize(diff.broken), "launch"),
                    diff.may_not_have_fitted ? ", or may have," : "", diff.broken.size() == 1 ? "does" : "do"),
          Tone::kBad}});
  if (everything && !diff.broken.empty()) {
    print_verdicts(terminal, diff.broken, true);
  } else {
    print_worst(terminal, diff.broken);
  }
  std::vector<Spans> rows;
  for (const KernelChange& change : diff.changes) {
    if (everything || rows.size() < kMostChangesShown) rows.push_back(change_cells(change, names));
  }
  terminal.gap();
  if (!rows.empty()) terminal.table(kChangeHeadings, rows, "ll");
  if (rows.size() < diff.changes.size())
    terminal.line({formatted("... and {} more, none worse; --all shows each one", diff.changes.size() - rows.size())});
  for (const KernelChange& change : diff.changes) {
    if (change.lines.empty()) continue;
    terminal.gap();
    terminal.line({{formatted("Where the registers of `{}` went:", names.shown(change.kernel)), Tone::kStrong}});
    for (const LineChange& line : change.lines) terminal.line({"  " + describe_line_change(line)});
    if (std::ranges::any_of(change.lines, &LineChange::is_new_code))
      terminal.line({"  A line that had no code before is new, or is a computation that the compiler used to remove."});
  }
  terminal.gap();
  for (const Turnover& list : comings_and_goings(diff, names, everything)) {
    terminal.line({{list.label, Tone::kStrong}, list.fits_a_line() ? ": " + list.in_words() : ":"});
    if (list.fits_a_line()) continue;
    for (const std::string& line : list.in_lines()) terminal.line({"  " + line});
  }
  terminal.line({diff_summary(diff)});
}

void write_diff_markdown(Output& output, const BuildDiff& diff, const Warnings& warnings, bool everything) {
  const std::size_t most = everything ? SIZE_MAX : kMostChangesShown;
  KernelNames names;
  introduce_kernels(names, diff);
  output.write(formatted("### launchcheck: {}\n\n", markdown_text(diff_summary(diff))));
  for (std::size_t i = 0; i < std::min(most, diff.broken.size()); ++i) {
    const Verdict& verdict = diff.broken[i];
    const Finding& finding = verdict.findings.front();
    output.write(formatted("- **Breaks:** {} on {}, {}: {}\n", markdown_text(names.shown(verdict.kernel)),
                           markdown_text(verdict.scenario.gpu->label()), describe_launch(verdict.scenario.launch),
                           markdown_text(finding.message)));
    if (!finding.fixes.empty()) output.write(formatted("  - Fix: {}\n", advice_for(finding.fixes.front())));
  }
  if (!diff.changes.empty())
    output.write("\n" + markdown_row({kChangeHeadings.begin(), kChangeHeadings.end()}) +
                 "|---|---|--:|--:|--:|--:|--:|--:|\n");
  for (std::size_t i = 0; i < std::min(most, diff.changes.size()); ++i)
    output.write(markdown_row(change_cells(diff.changes[i], names)));
  if (diff.changes.size() > most) output.write(formatted("\nAnd {} more, none worse.\n", diff.changes.size() - most));
  for (const KernelChange& change : diff.changes) {
    if (!change.lines.empty())
      output.write(formatted("\nWhere the registers of {} went:\n\n", markdown_text(names.shown(change.kernel))));
    for (const LineChange& line : change.lines)
      output.write(formatted("- {}\n", markdown_text(describe_line_change(line))));
  }
  for (const Turnover& list : comings_and_goings(diff, names, everything)) {
    output.write(
        formatted("\n**{}:**{}\n", list.label, list.fits_a_line() ? " " + markdown_text(list.in_words()) : ""));
    if (list.fits_a_line()) continue;
    for (const std::string& line : list.in_lines()) output.write(formatted("- {}\n", markdown_text(line)));
  }
  // A comment on a pull request is read without the job's log.
  const std::set<std::string> distinct(warnings.begin(), warnings.end());
  if (!distinct.empty())
    output.write(
        formatted("\n**Warnings:** {}\n", markdown_text(list_in_words({distinct.begin(), distinct.end()}, most))));
}

void write_diff_page(Output& output, const BuildDiff& diff, const Warnings& warnings) {
  BuildDiff shown = diff;
  write_page(output, "diff", [&](Output& to, PageExcerpt& excerpt) {
    shown.broken = excerpt.worst(diff.broken);
    shown.changes = excerpt.first(diff.changes, "changes");
    shown.added = excerpt.first(diff.added, "added kernels");
    shown.removed = excerpt.first(diff.removed, "removed kernels");
    write_diff_json(to, shown, excerpt.first(warnings, "warnings"));
  });
}

void write_diff_json(Output& output, const BuildDiff& diff, const Warnings& warnings) {
  JsonWriter json;
  write_verdicts(json.open_document(), output, diff.broken, "broken");
  json.key("changes").open_array();
  for (const KernelChange& change : diff.changes) {
    json.new_line()
        .open_object()
        .field("symbol", change.symbol)
        .field("kernel", change.kernel)
        .field("arch", change.arch);
    write_figures(json, "old", change.old_build);
    write_figures(json, "new", change.new_build);
    json.key("lines").open_array();
    for (const LineChange& line : change.lines) {
      json.open_object()
          .field("file", line.file)
          .field("line", line.line)
          .field("old_live", line.old_live)
          .field("new_live", line.new_live)
          .field("new_code", line.is_new_code)
          .close_object();
    }
    output.write(json.close_array().close_object().take());
  }
  write_names(json.close_array(), "added", diff.added);
  write_names(json, "removed", diff.removed);
  json.field("targets_added", diff.targets_added).field("targets_dropped", diff.targets_dropped);
  output.write(json.field("warnings", warnings).close_document().take());
}

}  // namespace launchcheck
