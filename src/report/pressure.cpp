#include <algorithm>

#include "advice/askers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/allocation.hpp"
#include "report/commands.hpp"
#include "report/json_writer.hpp"

namespace launchcheck {
namespace {

constexpr std::int64_t kPressureBarWidth = 20;
constexpr std::size_t kPressureTextWidth = 90;
constexpr std::size_t kMostHoldersShown = 5;
constexpr std::size_t kMostLoopsShown = 3;
constexpr std::int64_t kMostInlinedLinesShown = 30;

std::string short_place(const SourceLine& place) {
  return formatted("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

/// The count and its bar. Only a count above the budget passes the mark.
Spans live_bar(const PressureStudy& study, std::int64_t live) {
  const auto budget = study.live_budget.value_or(study.profile.peak_live);
  const auto full = std::max({study.profile.peak_live, budget, std::int64_t{1}});
  const auto cells = [&](std::int64_t count) { return divide_up(count * kPressureBarWidth, full); };
  const auto mark = std::min(cells(budget), kPressureBarWidth - (budget < full ? 1 : 0));
  const auto over = live > budget ? std::max<std::int64_t>(cells(live) - mark, 1) : 0;
  const auto bar = [](std::int64_t filled, std::int64_t width) {
    return formatted("{:<{}}", std::string(static_cast<std::size_t>(std::min(filled, width)), '#'), width);
  };
  return {{formatted("{:>4} ", live > 0 ? std::to_string(live) : ""), over > 0 ? Tone::kBad : Tone::kPlain},
          bar(cells(live), mark),
          {study.live_budget ? "|" : "", Tone::kHint},
          {bar(over, kPressureBarWidth - mark), Tone::kBad}};
}

void print_pressure_heading(Terminal& terminal, const PressureStudy& study) {
  const Verdict& verdict = study.verdict;
  const auto regs = verdict.resources.regs.value_or(0);
  terminal.line({{terminal.names().shown(verdict.kernel), Tone::kStrong}, " on " + verdict.scenario.gpu->label()});
  Spans summary{counted(regs, "register") + (verdict.estimated ? " (estimated from PTX)" : "")};
  if (study.budget) {
    summary.emplace_back(
        formatted("; block {} allows {}: ", verdict.scenario.launch.block.value_or(Dim3{}).text(), *study.budget));
    summary.push_back(regs > *study.budget ? Span(formatted("{} too many", regs - *study.budget), Tone::kBad)
                                           : Span(formatted("{} to spare", *study.budget - regs), Tone::kGood));
  } else if (verdict.max_block) {
    summary.emplace_back(formatted("; blocks of up to {} threads launch (--block marks a budget)", *verdict.max_block));
  }
  terminal.line(summary);
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError && finding.rule != Rule::kRegisters)
      terminal.line({{formatted("error[{}]", name_of(finding.rule)), Tone::kBad}, ": " + finding.message});
  }
}

std::string line_remarks(const PressureProfile& profile, const LinePressure& line) {
  std::vector<std::string> remarks;
  if (line.place == profile.peak || std::ranges::count(profile.peak_callers, line.place) > 0)
    remarks.emplace_back("peak");
  if (line.defines > 0 && line.defines * 16 >= profile.peak_live)
    remarks.push_back(formatted("holds {}", line.defines));
  if (std::ranges::count(profile.unrolled, line.place, &UnrolledLoop::place) > 0) remarks.emplace_back("unrolled");
  if (line.spills > 0) remarks.push_back(counted(line.spills, "spill"));
  if (line.local > 0) remarks.push_back(formatted("{} local", line.local));
  return join(remarks, ", ");
}

void print_source_pressure(Terminal& terminal, const PressureStudy& study, bool all) {
  const auto& lines = study.profile.lines;
  all |= std::ranges::count(lines, true, &LinePressure::inlined) <= kMostInlinedLinesShown;
  std::size_t remark_width = 0;
  for (const LinePressure& line : lines)
    remark_width = std::max(remark_width, line_remarks(study.profile, line).size());
  const LinePressure* previous = nullptr;
  std::int64_t left_out = 0;
  for (const LinePressure& line : lines) {
    const std::string remarks = line_remarks(study.profile, line);
    if (line.inlined && !all && remarks.empty()) {
      left_out += line.instructions > 0 ? 1 : 0;
      continue;
    }
    if (previous == nullptr || previous->place.file != line.place.file || previous->inlined != line.inlined) {
      terminal.gap();
      terminal.line({{"live ", Tone::kStrong}, line.inlined ? "inlined from " : "in ", line.place.file});
    } else if (previous->place.line + 1 != line.place.line && all && !line.text.empty()) {
      terminal.line({" ..."});
    }
    Spans row = live_bar(study, line.live);
    row.emplace_back(formatted(" {:<{}}", remarks, remark_width), Tone::kCaution);
    row.emplace_back(formatted(" {:>4}  ", line.place.line), Tone::kHint);
    row.emplace_back(shortened(line.text, kPressureTextWidth), remarks.empty() ? Tone::kPlain : Tone::kStrong);
    terminal.line(row);
    previous = &line;
  }
  if (left_out > 0) terminal.line({formatted(" ... and {}; --all shows them", counted(left_out, "more inlined line"))});
}

void print_code_pressure(Terminal& terminal, const PressureStudy& study) {
  terminal.gap();
  terminal.line({{"live ", Tone::kStrong}, "along the machine code"});
  for (const CodeStretch& stretch : study.profile.stretches) {
    Spans row = live_bar(study, stretch.live);
    row.emplace_back("  0x" + stretch.offset, Tone::kHint);
    if (stretch.spills > 0) row.emplace_back("  " + counted(stretch.spills, "spill"), Tone::kCaution);
    terminal.line(row);
  }
}

void print_peak(Terminal& terminal, const PressureProfile& profile) {
  const std::string where = profile.peak ? short_place(*profile.peak) : "offset 0x" + profile.peak_offset;
  terminal.gap();
  terminal.line({{formatted("peak: {} live at {}", profile.peak_live, where), Tone::kStrong}});
  for (const SourceLine& caller : profile.peak_callers) terminal.line({"      inlined at " + short_place(caller)});
  for (std::size_t i = 0; i < std::min(profile.holders.size(), kMostHoldersShown); ++i) {
    const PeakHolder& holder = profile.holders[i];
    terminal.line({formatted("{:>5} from ", holder.registers),
                   {short_place(holder.place), Tone::kHint},
                   "  " + shortened(holder.text, kPressureTextWidth)});
  }
}

void print_pressure_advice(Terminal& terminal, const PressureStudy& study) {
  const PressureProfile& profile = study.profile;
  const auto say = [&](const char* label, const std::string& text) { terminal.line({{label, Tone::kHint}, text}); };
  const auto regs = study.verdict.resources.regs.value_or(0);
  terminal.gap();
  if (!study.linked_function.empty())
    say("note: ", formatted("these are the lines of `{}`, which the kernel calls and which sets its count",
                            study.linked_function));
  if (study.budget && study.live_budget) {
    say("note: ", formatted("| marks {} live: the budget of {}, less {} that the compiler allocates beyond the peak",
                            *study.live_budget, *study.budget, *study.budget - *study.live_budget));
  }
  if (profile.lines.empty()) {
    say("help: ", advice_on("line-info"));
  } else if (std::ranges::all_of(profile.lines, &std::string::empty, &LinePressure::text)) {
    say("note: ", formatted("{} cannot be read, so only line numbers are shown", profile.lines.front().place.file));
  }
  for (std::size_t i = 0; i < std::min(profile.unrolled.size(), kMostLoopsShown); ++i) {
    say("note: ", formatted("the loop at {} is unrolled, and {} of the values at the peak come from it",
                            short_place(profile.unrolled[i].place), profile.unrolled[i].registers));
  }
  if (regs <= study.budget.value_or(regs) && !study.verdict.resources.spills) return;
  if (!profile.unrolled.empty()) {
    say("help: ", advice_on("unroll-less", {{"place", short_place(profile.unrolled.front().place)}}));
  } else if (!profile.holders.empty()) {
    say("help: ", advice_on("fewer-live-values", {{"place", short_place(profile.holders.front().place)}}));
  }
  if (regs > study.budget.value_or(regs)) say("help: ", advice_on("try-caps"));
}

JsonWriter& open_place(JsonWriter& json, const SourceLine& place) {
  return json.open_object().field("file", place.file).field("line", place.line);
}

void write_peak(JsonWriter& json, const PressureProfile& profile) {
  json.key("peak");
  if (profile.peak) {
    open_place(json, *profile.peak);
  } else {
    json.open_object().field("file", std::nullopt).field("line", std::nullopt);
  }
  json.field("live", profile.peak_live).field("offset", "0x" + profile.peak_offset).key("inlined_at").open_array();
  for (const SourceLine& caller : profile.peak_callers) open_place(json, caller).close_object();
  json.close_array().key("defined_by").open_array();
  for (const PeakHolder& holder : profile.holders)
    open_place(json, holder.place).field("registers", holder.registers).close_object();
  json.close_array().close_object();
}

void write_profile(JsonWriter& json, const PressureProfile& profile) {
  write_peak(json, profile);
  json.key("unrolled_loops").open_array();
  for (const UnrolledLoop& loop : profile.unrolled)
    open_place(json, loop.place).field("registers", loop.registers).close_object();
  json.close_array().key("lines").open_array();
  for (const LinePressure& line : profile.lines) {
    if (line.instructions == 0) continue;
    open_place(json.new_line(), line.place).text_or_null("text", line.text).field("live", line.live);
    json.field("defines", line.defines).field("spills", line.spills).field("local", line.local);
    json.field("instructions", line.instructions).field("inlined", line.inlined).close_object();
  }
  json.close_array().key("code").open_array();
  for (const CodeStretch& stretch : profile.stretches) {
    json.open_object().field("offset", "0x" + stretch.offset).field("live", stretch.live);
    json.field("spills", stretch.spills).close_object();
  }
  json.close_array();
}

}  // namespace

void print_pressure(Terminal& terminal, const std::vector<PressureStudy>& studies, bool all) {
  for (const PressureStudy& study : studies) terminal.names().introduce(study.verdict.kernel);
  for (const PressureStudy& study : studies) {
    terminal.gap();
    print_pressure_heading(terminal, study);
    if (study.profile.lines.empty()) {
      print_code_pressure(terminal, study);
    } else {
      print_source_pressure(terminal, study, all);
    }
    print_peak(terminal, study.profile);
    print_pressure_advice(terminal, study);
  }
}

void write_pressure_json(Output& output, const std::vector<PressureStudy>& studies, const Warnings& warnings) {
  JsonWriter json;
  json.open_document().key("kernels").open_array();
  for (const PressureStudy& study : studies) {
    const Verdict& verdict = study.verdict;
    json.new_line().open_object().field("symbol", verdict.symbol).field("kernel", verdict.kernel);
    json.field("gpu", verdict.scenario.gpu->name).field("arch", verdict.scenario.gpu->arch.capability);
    json.field("regs", verdict.resources.regs).field("estimated", verdict.estimated);
    json.field("launches", verdict.launches).field("budget", study.budget).field("live_budget", study.live_budget);
    write_profile(json, study.profile);
    json.close_object();
  }
  output.write(json.close_array().field("warnings", warnings).close_document().take());
}

}  // namespace launchcheck
