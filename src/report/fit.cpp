#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/commands.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

/// A cubin does not state its spill bytes, but spills need a stack.
std::optional<std::int64_t> spill_bytes_of(const Resources& resources) {
  return !resources.spill_bytes && resources.stack == 0 ? 0 : resources.spill_bytes;
}

Spans fit_row(const std::string& label, const Verdict& verdict) {
  return {label, number_or(verdict.resources.regs, "?"), number_or(spill_bytes_of(verdict.resources), "?"),
          verdict.occupancy && !verdict.fails() ? percent(*verdict.occupancy) : "-", outcome_cell(verdict)};
}

void print_fit_table(Terminal& terminal, const Fit& fit, std::size_t index) {
  const Verdict& before = fit.before[index];
  terminal.line({{describe_subject(before), Tone::kStrong}, ", " + describe_launch(before.scenario.launch)});
  terminal.gap();
  std::vector<Spans> rows;
  if (fit.options.front().kind != FitOption::Kind::kUnchanged) rows.push_back(fit_row("as it is", before));
  for (const FitOption& option : fit.options) rows.push_back(fit_row(option.label, option.outcomes[index].verdict));
  terminal.table({"option", "registers", "spill bytes", "occupancy", "launch"}, rows, "lrrrl");
  terminal.gap();
}

void print_patch(Terminal& terminal, const SourcePatch& patch, const std::string& patch_file) {
  terminal.gap();
  for (auto line : words(patch.text, "\n")) {
    if (line.starts_with("diff ") || line.starts_with('\\')) continue;
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::string shown = "  ";
    for (const char c : line) shown += c == '\t' ? std::string(4, ' ') : std::string(1, c);
    terminal.line({{shown, line.starts_with('+') ? Tone::kGood : line.starts_with('-') ? Tone::kBad : Tone::kPlain}});
  }
  terminal.gap();
  terminal.line({patch_file.empty()
                     ? formatted("`--patch FILE` saves this for `git apply`, run in {}", patch.directory)
                     : formatted("saved as {} for `git apply`, run in {}", patch_file, patch.directory)});
}

void print_recommendation(Terminal& terminal, const Fit& fit, const std::string& patch_file) {
  const FitOption& best = fit.options.front();
  terminal.line({{"recommended: ", Tone::kGood}, {best.instruction, Tone::kStrong}});
  terminal.line({"    because: " + fit.reason});
  if (const FitOption* compiled = fit.runner_up()) {
    const bool for_block = best.kind == FitOption::Kind::kBlock;
    terminal.line({formatted("  otherwise: {}, {}", for_block ? "to keep the block" : "to change this kernel alone",
                             compiled->instruction)});
  }
  if (const FitOption* patched = fit.patched(); patched != nullptr && patched->patch)
    print_patch(terminal, *patched->patch, patch_file);
}

void write_fit_outcome(JsonWriter& json, const FitOption& option, const FitOutcome& outcome) {
  const Verdict& verdict = outcome.verdict;
  json.new_line().open_object().field("option", option.label).field("instruction", option.instruction);
  json.field("symbol", verdict.symbol).field("kernel", verdict.kernel);
  json.field("gpu", verdict.scenario.gpu->name).field("arch", verdict.scenario.gpu->arch.capability);
  json.field("regs", verdict.resources.regs).field("spill_bytes", spill_bytes_of(verdict.resources));
  json.field("blocks_per_sm", verdict.blocks_per_sm).field("occupancy", verdict.occupancy);
  json.field("launches", verdict.launches).field("estimated", verdict.estimated);
  write_change(json, outcome.change);
  json.text_or_null("patch", option.patch ? std::string_view(option.patch->text) : "").close_object();
}

}  // namespace

void print_fit(Terminal& terminal, const Fit& fit, const std::string& patch_file) {
  for (std::size_t index = 0; index < fit.before.size(); ++index) print_fit_table(terminal, fit, index);
  if (fit.launches()) {
    print_recommendation(terminal, fit, patch_file);
  } else {
    print_worst(terminal, fit.before);
    terminal.gap();
    terminal.line({{"no register limit or smaller block is known to make this launch", Tone::kBad}});
  }
  if (!fit.notes.empty()) terminal.gap();
  for (const auto& note : fit.notes) {
    std::string_view lead = "note: ";
    for (const auto line : words(note, "\n"))
      terminal.line({{std::string(std::exchange(lead, "  ")), Tone::kHint}, std::string(line)});
  }
}

void write_fit_json(Output& output, const Fit& fit, const Warnings& warnings) {
  JsonWriter json;
  json.open_document().key("options").open_array();
  for (const FitOption& option : fit.options) {
    for (const FitOutcome& outcome : option.outcomes) write_fit_outcome(json, option, outcome);
  }
  json.close_array().text_or_null("reason", fit.reason).field("notes", fit.notes);
  output.write(json.field("warnings", warnings).close_document().take());
}

}  // namespace launchcheck
