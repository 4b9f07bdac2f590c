#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "check/triage.hpp"
#include "model/launch_site.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostInFull = 8;
constexpr std::size_t kMostTableRows = 25;
constexpr std::size_t kMostGpuColumns = 6;

void print_others(Terminal& terminal, const Verdicts& verdicts, const VerdictList& group) {
  constexpr std::size_t kNamed = 3;
  if (group.size() == 1) return;
  std::vector<std::string> names(group.size() - 1);
  for (std::size_t i = 0; i < std::min(kNamed, names.size()); ++i) {
    const Verdict other = verdicts.whole(*group[i + 1]);
    const std::string name = other.entry().empty() ? terminal.names().shown(other.kernel, 48) : other.entry();
    const std::string kernel = name.empty() ? "" : formatted("`{}` on ", name);
    const auto& site = other.scenario.site;
    if (site != nullptr && group.front()->site != nullptr && site->location == group.front()->site->location) {
      names[i] = (other.kernel == *group.front()->name ? "" : kernel) + other.scenario.gpu->name;
    } else if (site != nullptr) {
      names[i] = describe_line(site->location) + " on " + other.scenario.gpu->name;
    } else {
      names[i] = other.scenario.origin.empty() ? kernel + other.scenario.gpu->name : other.scenario.origin;
    }
  }
  std::size_t named = kNamed;
  while (named > 1 && display_width(plain_text({remark_line("also", list_in_words(names, named))})) > kLongestLine)
    --named;
  terminal.line(remark_line("also", list_in_words(names, named)));
}

/// Returns true if some were left out.
bool print_findings(Terminal& terminal, const Verdicts& verdicts, const VerdictList& sorted, bool everything) {
  const auto failures = static_cast<std::size_t>(std::ranges::count_if(sorted, &Outline::fails));
  bool cut = false;
  for (const VerdictList& group : by_cause(sorted)) {
    if (everything || (group.front()->fails() && failures <= kMostInFull)) {
      for (const Outline* verdict : group) print_diagnostic(terminal, verdicts.whole(*verdict));
      continue;
    }
    print_diagnostic(terminal, verdicts.whole(*group.front()));
    print_others(terminal, verdicts, group);
    cut |= group.size() > 1;
  }
  return cut;
}

Span largest_block_cell(const Outline& verdict) {
  if (verdict.fails())
    return {formatted("never ({})", verdict.errors > 0 && verdict.rule ? name_of(*verdict.rule) : "other"), Tone::kBad};
  if (!verdict.launches || !verdict.max_block) return {"unknown", Tone::kCaution};
  return (verdict.estimated ? "~" : "") + std::to_string(*verdict.max_block);
}

/// The largest block of each kernel on each GPU. Returns true if rows were left out.
bool print_largest_blocks(Terminal& terminal, const std::vector<Outline>& verdicts, const VerdictList& sorted,
                          bool everything) {
  std::vector<std::string> headings{"kernel"};
  std::map<const Gpu*, std::size_t> gpu_columns;
  for (const Outline& verdict : verdicts) {
    if (gpu_columns.contains(verdict.gpu)) continue;
    const auto column = static_cast<std::size_t>(std::ranges::find(headings, verdict.gpu->label()) - headings.begin());
    if (column == headings.size()) headings.push_back(verdict.gpu->label());
    gpu_columns.emplace(verdict.gpu, column);
  }
  const bool wide = headings.size() - 1 > kMostGpuColumns;
  const auto kernels = tightest_kernels_first(sorted);
  std::vector<Spans> rows(everything ? kernels.size() : std::min(kernels.size(), kMostTableRows),
                          Spans(headings.size(), "-"));
  std::map<const Kernel*, Spans*> kernel_rows;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row].front() = terminal.names().shown(kernels[row]->name, everything ? KernelNames::kUsualWidth : 80);
    kernel_rows.emplace(kernels[row], &rows[row]);
  }
  for (const Outline* verdict : sorted) {
    const auto row = kernel_rows.find(verdict->kernel);
    if (row == kernel_rows.end()) continue;
    Span& cell = (*row->second)[gpu_columns[verdict->gpu]];
    cell = largest_block_cell(*verdict);
    if (wide && verdict->fails()) cell.text = "never";
  }
  terminal.line({std::string("Largest block, in threads") +
                 (std::ranges::any_of(verdicts, &Outline::estimated) ? " (~ is an estimate from PTX):" : ":")});
  terminal.wide_table(headings, rows, "l", 1);
  if (rows.size() < kernels.size())
    terminal.line({formatted("... and {} more, none worse", kernels.size() - rows.size())});
  return rows.size() < kernels.size();
}

/// One launch on many GPUs: a line for each.
void print_gpu_table(Terminal& terminal, const Verdicts& verdicts) {
  std::vector<Spans> rows;
  for (const Outline& outline : verdicts.outlines()) {
    const Verdict verdict = verdicts.whole(outline);
    rows.push_back({verdict.scenario.gpu->label(), outcome_cell(verdict), number_or(verdict.max_block, "-"),
                    number_or(verdict.max_regs, "-"), verdict.occupancy > 0 ? percent(*verdict.occupancy) : "-"});
  }
  terminal.table({"GPU", "launch", "largest block", "most registers", "occupancy"}, rows, "ll");
}

void print_tally(Terminal& terminal, const std::vector<Outline>& verdicts, bool cut) {
  const auto failures = std::ranges::count_if(verdicts, &Outline::fails);
  const auto unknowns = std::ranges::count_if(verdicts, [](const Outline& verdict) { return !verdict.launches; });
  std::string text =
      formatted("{} checked: {} fail, {} fit", verdicts.size(), failures, std::ssize(verdicts) - failures - unknowns);
  const auto conditional = std::ranges::count_if(verdicts, &Outline::is_conditional);
  const bool has_sites = std::ranges::any_of(verdicts, &Outline::site);
  if (conditional > 0)
    text += formatted(" ({} only within a limit on {})", conditional, has_sites ? "the input" : "what was not given");
  const auto accepted = std::ranges::count_if(verdicts, [](const Outline& verdict) {
    return !verdict.launches && verdict.site != nullptr && verdict.site->accepted.any();
  });
  if (accepted > 0) text += formatted(", {} accepted", accepted);
  if (unknowns > accepted) text += formatted(", {} unknown", unknowns - accepted);
  terminal.line({{text, failures > 0 ? Tone::kBad : Tone::kStrong}, cut ? "; --all shows each one" : ""});
}

}  // namespace

void print_diagnostic(Terminal& terminal, const Verdict& verdict) {
  terminal.gap();
  for (const Spans& line : diagnostic_of(verdict, terminal.names().shown(verdict.kernel))) terminal.line(line);
}

Span outcome_cell(const Verdict& verdict) {
  if (verdict.fails()) return {formatted("fails ({})", verdict.cause_name()), Tone::kBad};
  return verdict.launches ? Span(verdict.estimated ? "fits (estimated)" : "fits", Tone::kGood)
                          : Span("unknown", Tone::kCaution);
}

void print_worst(Terminal& terminal, const Verdicts& verdicts) {
  terminal.names().introduce(verdicts);
  print_findings(terminal, verdicts, worst_first(verdicts), false);
}

void print_verdicts(Terminal& terminal, const Verdicts& all, bool everything, const SiteCount* sites) {
  const auto& verdicts = all.outlines();
  const auto like_first = [&](const Outline& verdict) {
    return verdict.kernel == verdicts[0].kernel && verdict.origin_hash == verdicts[0].origin_hash;
  };
  terminal.names().introduce(all);
  const VerdictList sorted = worst_first(all);
  bool cut = false;
  if (!verdicts.empty() && std::ranges::all_of(verdicts, &Outline::is_survey)) {
    cut = print_largest_blocks(terminal, verdicts, sorted, everything);
    cut |= print_findings(terminal, all, sorted, everything);
  } else if (sites != nullptr && !everything) {
    cut = print_findings(terminal, all, sorted, false);
  } else if (everything || verdicts.size() <= kMostInFull) {
    for (const Outline& verdict : verdicts) print_diagnostic(terminal, all.whole(verdict));
  } else {
    if (std::ranges::all_of(verdicts, like_first)) print_gpu_table(terminal, all);
    print_findings(terminal, all, sorted, false);
    cut = true;
  }
  if (sites != nullptr) {
    print_site_summary(terminal, all, *sites, everything);
    return print_tally(terminal, verdicts, cut);
  }
  if (verdicts.size() != 1) {
    terminal.gap();
    print_tally(terminal, verdicts, cut);
  }
  const auto fits = [&](const Outline& verdict) {
    return verdict.launches == true && all.whole(verdict).scenario.launch.block;
  };
  if (!verdicts.empty() && verdicts.size() <= kMostInFull && std::ranges::all_of(verdicts, fits)) {
    terminal.gap();
    terminal.line(
        {"If a launch fits and its results are still wrong, run compute-sanitizer: it finds faults inside the "
         "kernel."});
  }
}

}  // namespace launchcheck
