#include "report/diagnostic.hpp"

#include <algorithm>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/launch_site.hpp"

namespace launchcheck {
namespace {

void append_remark(SpanLines& lines, std::string_view kind, const std::string& text) {
  lines.push_back(remark_line(kind, text));
}

std::string describe_operation(const CallRecord& record) {
  std::string name = record.operation.empty() ? "" : formatted("`{}`", record.operation);
  if (record.python_call == CallRecord::PythonCall::kNone) return name;
  std::vector<std::string> lines;
  lines.reserve(record.forward_calls.size());
  for (const SourceLocation& call : record.forward_calls) lines.push_back(formatted("{}:{}", call.file, call.line));
  return formatted("{}the backward pass; the line above {}{}", name.empty() ? "" : name + ", in ",
                   record.python_call == CallRecord::PythonCall::kForward ? "is its forward call" : "starts that pass",
                   lines.empty() ? "" : ", and the forward call is one of " + list_in_words(lines, 3));
}

void append_call_record(SpanLines& lines, const CallRecord& record) {
  if (record.location) lines.push_back({{"   at ", Tone::kHint}, describe_location(*record.location)});
  if (!record.source_line.empty()) lines.push_back({{"    | ", Tone::kHint}, shortened(record.source_line, 160)});
  if (record.python_location && record.python_location != record.location) {
    lines.push_back({{" from ", Tone::kHint}, describe_location(*record.python_location)});
  }
  if (const std::string operation = describe_operation(record); !operation.empty())
    lines.push_back({{"   in ", Tone::kHint}, operation});
}

void append_place(SpanLines& lines, const Verdict& verdict, const std::string& shown_name) {
  const std::string launch = describe_launch(verdict.scenario.launch);
  const std::string subject =
      (verdict.scenario.origin.empty() ? "" : verdict.scenario.origin + ": ") + describe_subject(verdict, shown_name);
  if (launch.empty() || display_width("  --> " + subject + ", " + launch) <= kLongestLine) {
    lines.push_back({{"  --> ", Tone::kHint}, subject + (launch.empty() ? "" : ", " + launch)});
  } else {
    lines.push_back({{"  --> ", Tone::kHint}, subject + ","});
    lines.push_back({"      " + launch});
  }
  if (const auto& site = verdict.scenario.site) {
    lines.push_back({{"   at ", Tone::kHint}, describe_location(site->location)});
    if (!site->source_line.empty()) lines.push_back({{"    | ", Tone::kHint}, shortened(site->source_line, 160)});
  }
  if (!verdict.entry().empty()) lines.push_back({{"   in ", Tone::kHint}, verdict.entry()});
  if (verdict.call) append_call_record(lines, *verdict.call);
}

std::string describe_fit(const Verdict& verdict) {
  std::vector<std::string> facts;
  if (verdict.resources.regs) facts.push_back(counted(*verdict.resources.regs, "register"));
  if (verdict.blocks_per_sm) {
    facts.push_back(formatted("{}{} per SM, {} occupancy", verdict.resources.regs ? "" : "at most ",
                              counted(*verdict.blocks_per_sm, "block"), percent(verdict.occupancy.value_or(0))));
  }
  if (verdict.max_block && (verdict.resources.regs || !verdict.scenario.launch.block))
    facts.push_back(formatted("blocks of up to {} threads fit", *verdict.max_block));
  return join(facts, ", ");
}

void append_outcome(SpanLines& lines, const Verdict& verdict, const std::string& shown_name) {
  if (verdict.launches) {
    std::string outcome = verdict.scenario.launch == Launch{} ? ": the kernel can launch" : ": the launch fits";
    if (!verdict.conditions.empty()) outcome += " " + join(verdict.conditions, ", and ");
    lines.push_back({{"ok", Tone::kGood}, {outcome + (verdict.estimated ? " (estimated)" : ""), Tone::kStrong}});
  } else {
    lines.push_back({{"unknown", Tone::kCaution}, {": whether the launch fits cannot be told", Tone::kStrong}});
  }
  append_place(lines, verdict, shown_name);
  if (const std::string fit = describe_fit(verdict); verdict.launches && !fit.empty())
    append_remark(lines, "note", fit);
  for (const auto& threshold : verdict.thresholds) {
    const auto is_it = [&](const std::string& condition) { return threshold.ends_with(condition); };
    if (!verdict.launches || std::ranges::none_of(verdict.conditions, is_it)) append_remark(lines, "note", threshold);
  }
}

std::string quoted_error(int code, bool from_runtime) {
  const CudaError* error = find_cuda_error(code);
  if (error == nullptr) return formatted("error {}", code);
  return formatted("error {}, \"{}\" ({})", code, error->message,
                   from_runtime ? error->runtime_name : error->driver_name);
}

}  // namespace

std::string describe_launch(const Launch& launch) {
  std::vector<std::string> parts;
  if (launch.grid) parts.push_back("grid " + launch.grid->text());
  if (launch.block) parts.push_back("block " + launch.block->text());
  if (launch.cluster) parts.push_back("cluster " + launch.cluster->text());
  if (launch.dynamic_smem > 0) parts.push_back(formatted("{} bytes of dynamic shared memory", launch.dynamic_smem));
  if (launch.cooperative) parts.emplace_back("cooperative");
  return join(parts, ", ");
}

std::string describe_subject(const Verdict& verdict, const std::string& shown_name) {
  std::string gpu = verdict.scenario.gpu->label();
  if (verdict.kernel.empty()) return gpu;
  return formatted("`{}` on {}", shown_name.empty() ? short_kernel_name(verdict.kernel) : shown_name, gpu);
}

std::string describe_error(const ErrorCodes& errors) {
  if (!errors.runtime) return errors.driver ? "the driver gives " + quoted_error(*errors.driver, false) : "";
  if (*errors.runtime == kSuccess) return {};
  const bool differ = errors.driver && errors.driver != errors.runtime;
  return "CUDA gives " + quoted_error(*errors.runtime, true) +
         (differ ? formatted("; the driver API gives error {}", *errors.driver) : "");
}

std::string describe_line(const SourceLocation& location) {
  return formatted("{}:{}{}", location.file, location.line,
                   location.column > 0 ? formatted(":{}", location.column) : "");
}

std::string describe_location(const SourceLocation& location) {
  const std::string function = short_kernel_name(location.function, 80);
  if (location.line == 0) return formatted("{} in {}", function, location.file);
  return describe_line(location) + (function.empty() ? "" : ", in " + function);
}

Spans remark_line(std::string_view kind, const std::string& text) {
  return {{"   = ", Tone::kHint}, {std::string(kind), Tone::kStrong}, ": " + text};
}

std::string plain_text(const SpanLines& lines) {
  std::string text;
  for (const Spans& line : lines) {
    for (const Span& span : line) text += printable(span.text);
    text += '\n';
  }
  return text;
}

void append_finding_head(SpanLines& lines, const Finding& finding) {
  lines.push_back({{formatted("{}[{}]", name_of(finding.severity), name_of(finding.rule)),
                    finding.severity == Severity::kError ? Tone::kBad : Tone::kCaution},
                   {": " + finding.message, Tone::kStrong}});
}

void append_fixes(SpanLines& lines, const std::vector<Fix>& fixes) {
  for (const Fix& fix : fixes) {
    const std::string command = fix.installation ? command_for(*fix.installation) : "";
    append_remark(lines, "help", (&fix == fixes.data() ? "" : "or ") + advice_for(fix) + (command.empty() ? "" : ":"));
    if (!command.empty()) lines.push_back({"           ", {command, Tone::kGood}});
  }
}

SpanLines diagnostic_of(const Verdict& verdict, const std::string& shown_name) {
  SpanLines lines;
  const bool unexplained = verdict.fails() && !verdict.cause();
  const bool only_an_opt_in = verdict.call && !verdict.scenario.launch.grid && !verdict.findings.empty();
  const bool starts_with_finding =
      verdict.fails() || (verdict.scenario.site && !verdict.findings.empty()) || only_an_opt_in || verdict.rescued_from;
  if (unexplained) {
    lines.push_back({{"error", Tone::kBad}, {": " + describe_error(verdict.errors), Tone::kStrong}});
    append_place(lines, verdict, shown_name);
  } else if (!starts_with_finding) {
    append_outcome(lines, verdict, shown_name);
  }
  for (const Finding& finding : verdict.findings) {
    const bool leads = starts_with_finding && !unexplained && &finding == verdict.findings.data();
    append_finding_head(lines, finding);
    if (leads) append_place(lines, verdict, shown_name);
    for (const auto& note : finding.notes) append_remark(lines, "note", note);
    if (const std::string error = describe_error(verdict.errors); leads && !error.empty())
      append_remark(lines, "note", error);
    append_fixes(lines, finding.fixes);
    const bool cuda_was_not_asked = verdict.call && !verdict.errors.runtime && !verdict.errors.driver;
    if (finding.rule == Rule::kRegisters && finding.severity == Severity::kError && !cuda_was_not_asked &&
        verdict.is_for_author) {
      append_remark(
          lines, "help",
          "`launchcheck pressure` shows the lines that hold the registers, and `launchcheck fit` compiles a cure");
    }
  }
  if (verdict.call && !verdict.call->remark.empty()) append_remark(lines, "note", verdict.call->remark);
  return lines;
}

}  // namespace launchcheck
