#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/run.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

Span outcome_span(Outcome outcome) {
  return {std::string(name_of(outcome)), outcome == Outcome::kFails     ? Tone::kBad
                                         : outcome == Outcome::kUnknown ? Tone::kCaution
                                                                        : Tone::kGood};
}

std::string reason_for(const Range& range) { return range.trials.empty() ? "not tried" : range.trials[0]->reason; }

/// "grid-size, at app.cu:41".
std::string cause_in_brief(const Trial& trial) {
  if (!trial.failure) return trial.outcome == Outcome::kPasses ? "" : trial.reason;
  const Failure& failure = *trial.failure;
  std::string what = failure.rule == Rule::kDeviceMemory ? "out of memory"
                     : failure.rule                      ? std::string(name_of(*failure.rule))
                                                         : "a launch fails";
  if (failure.line == 0) return what;
  return formatted("{}, at {}:{}", what, failure.file.substr(failure.file.rfind('/') + 1), failure.line);
}

void print_diagnostics(Terminal& terminal, const SweepReport& report) {
  constexpr std::size_t kMostShown = 10;
  std::set<std::string> shown;
  for (const GpuSweep& sweep : report.gpus) {
    for (const Range& range : ranges_of(report.sizes, sweep.trials)) {
      const Trial* first = range.trials.empty() ? nullptr : range.trials.front();
      if (first == nullptr || !first->failure || shown.size() == kMostShown) continue;
      if (!shown.insert(formatted("{} {}", first->size, first->causes.front())).second) continue;
      terminal.gap();
      terminal.line({{formatted("At size {}:", first->size), Tone::kStrong}});
      for (const std::string_view line : words(first->failure->diagnostic, "\n")) {
        const std::size_t label = line.starts_with("error") ? line.find(':') : 0;
        terminal.line({{std::string(line.substr(0, label)), Tone::kBad}, std::string(line.substr(label))});
      }
    }
  }
}

void write_range(JsonWriter& json, const Range& range) {
  json.new_line().open_object().field("from", range.from).field("to", range.to);
  json.field("outcome", name_of(range.outcome()));
  if (range.outcome() != Outcome::kPasses) json.field("reason", reason_for(range));
  json.key("tried").open_array();
  for (const Trial* trial : range.trials) json.value(trial->size);
  json.close_array();
  if (!range.trials.empty() && range.trials[0]->failure) {
    const Failure& failure = *range.trials[0]->failure;
    if (failure.rule) json.field("rule", name_of(*failure.rule));
    if (!failure.file.empty()) write_location(json, "location", {failure.file, failure.line, failure.function});
    json.literal(failure.fields);
  }
  json.close_object();
}

void write_trial(JsonWriter& json, const Trial& trial) {
  std::map<Measure, const Use*> highest;
  for (const Use& use : trial.uses) {
    const Use*& known = highest[use.measure];
    if (known == nullptr || use.share() > known->share()) known = &use;
  }
  json.new_line().open_object().field("size", trial.size).field("outcome", name_of(trial.outcome));
  json.field("seconds", static_cast<double>(trial.milliseconds) / 1000).key("uses").open_object();
  for (const auto& [measure, use] : highest) {
    if (use->needed > 0)
      json.key(name_of(measure)).open_object().field("needed", use->needed).field("limit", use->limit).close_object();
  }
  json.close_object().close_object();
}

}  // namespace

void print_failure(const Verdict& verdict, Failure& failure) {
  failure.diagnostic = plain_text(diagnostic_of(verdict, KernelNames().shown(verdict.kernel)));
  JsonWriter json;
  const Launch& launch = verdict.scenario.launch;
  json.text_or_null("kernel", verdict.kernel).field("grid", launch.grid).field("block", launch.block);
  json.field("dynamic_smem", launch.dynamic_smem).text_or_null("operation", verdict.call->operation);
  write_findings(json, verdict.findings);
  failure.fields = json.take();
}

void print_progress(Terminal& terminal, const Gpu& gpu, const Trial& trial) {
  const std::string cause = shortened(cause_in_brief(trial), 80);
  terminal.line({formatted("{}, size {}: ", gpu.name, trial.size), outcome_span(trial.outcome),
                 cause.empty() ? "" : ": " + cause});
}

void print_sweep(Terminal& terminal, const SweepReport& report) {
  print_diagnostics(terminal, report);
  std::vector<Spans> rows;
  std::int64_t runs = 0;
  bool stopped_early = false;
  std::vector<std::string> lucky;
  for (const GpuSweep& sweep : report.gpus) {
    runs += std::ssize(sweep.trials);
    const std::vector<Range> ranges = ranges_of(report.sizes, sweep.trials);
    stopped_early |= ranges.back().to < report.sizes.to;
    for (const Trial& trial : sweep.trials) {
      if (trial.size > ranges.back().to && trial.outcome == Outcome::kPasses)
        lucky.push_back(formatted("{} on {}", trial.size, sweep.gpu->name));
    }
    for (const Range& range : ranges) {
      rows.push_back({range.from == report.sizes.from ? sweep.gpu->name : "",
                      range.from == range.to ? std::to_string(range.from) : formatted("{} to {}", range.from, range.to),
                      std::to_string(range.trials.size()), outcome_span(range.outcome()),
                      range.trials.empty() ? reason_for(range) : cause_in_brief(*range.trials.front())});
    }
  }
  terminal.gap();
  terminal.table({"GPU", "sizes", "runs", "outcome", ""}, rows, "llrll");
  terminal.gap();
  for (const auto& warning : report.warnings) terminal.line({{"warning", Tone::kCaution}, ": " + warning});
  if (report.interruption != 0) terminal.line({{"warning", Tone::kCaution}, ": the sweep was interrupted"});
  if (!lucky.empty())
    terminal.line(
        {formatted("note: {} passed too, but this near the limit fragmentation decides, so do not rely on that",
                   list_in_words(lucky, 3))});
  if (stopped_early) terminal.line({"note: the search stopped there; --to makes it try larger sizes too"});
  terminal.line({formatted("note: {}{}; both ends of each range were run, and the sizes between are inferred",
                           counted(runs, "dry run"),
                           report.sizes.step > 1 ? formatted(" at multiples of {}", report.sizes.step) : "")});
}

void write_sweep_json(Output& output, const SweepReport& report) {
  JsonWriter json;
  json.open_document().key("results").open_array();
  for (const GpuSweep& sweep : report.gpus) {
    json.open_object().field("gpu", sweep.gpu->name).field("arch", sweep.gpu->arch.capability);
    json.field("largest", sweep.largest(report.sizes)).field("runs", sweep.trials.size());
    json.key("ranges").open_array();
    for (const Range& range : ranges_of(report.sizes, sweep.trials)) write_range(json, range);
    json.close_array().key("trials").open_array();
    for (const Trial& trial : sweep.trials) write_trial(json, trial);
    json.close_array().close_object();
  }
  json.close_array().field("step", report.sizes.step).field("interrupted", report.interruption != 0);
  output.write(json.field("warnings", report.warnings).close_document().take());
}

}  // namespace launchcheck
