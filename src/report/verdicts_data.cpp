// Verdicts for programs: JSON and CSV.

#include <algorithm>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "check/saved_launch.hpp"
#include "model/launch_site.hpp"
#include "read/text/columns.hpp"
#include "report/public_verdict.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

void write_launch(JsonWriter& json, const Launch& launch) {
  json.field("grid", launch.grid).field("block", launch.block).field("dynamic_smem", launch.dynamic_smem);
  if (launch.cluster) json.field("cluster", launch.cluster);
  if (launch.cooperative) json.field("cooperative", true);
  bool is_setting = false;
  for_each_field(launch, [&]<typename Value>(const Field& field, const Value& value) {
    is_setting |= field.name == "smem_mode";
    if (is_setting && value != Value{}) json.field(field.name, value);
  });
}

void write_call_record(JsonWriter& json, const CallRecord& record) {
  json.field("count", record.count).field("observed", record.observed);
  if (record.model_agrees) json.field("model_agrees", record.model_agrees);
  if (record.location) {
    write_location(json, "location", *record.location);
  } else {
    json.field("location", std::nullopt);
  }
  if (record.python_location) write_location(json, "python_location", *record.python_location);
  if (record.python_call != CallRecord::PythonCall::kNone)
    json.field("python_call", record.python_call == CallRecord::PythonCall::kForward ? "forward" : "backward");
  if (!record.operation.empty()) json.field("operation", record.operation);
  if (!record.remark.empty()) json.field("remark", record.remark);
}

std::vector<std::string> open_value_names(const Verdict& verdict) {
  std::vector<std::string> names;
  for (const OpenValue& value : open_values(verdict)) names.emplace_back(kInputNames[value.input]);
  return names;
}

void write_verdict(JsonWriter& json, const Verdict& verdict) {
  const Scenario& scenario = verdict.scenario;
  const api::Verdict result = plain_result(verdict);
  json.open_object();
  api::detail::declare_result([&]<typename Value>(int /*number*/, const char* name, Value api::Verdict::*member) {
    if constexpr (std::is_same_v<Value, std::string>) {
      json.text_or_null(name, result.*member);
    } else {
      json.field(name, result.*member);
    }
  });
  if (verdict.rescued_from) json.field("rescued", true);
  if (verdict.opt_in_error) json.field("opt_in_error", verdict.opt_in_error);
  json.field("max_regs", verdict.max_regs).field("stack", verdict.resources.stack).field("image", verdict.image);
  write_launch(json, scenario.launch);
  if (scenario.kernel) json.text_or_null("file", scenario.kernel->file);
  if (verdict.call) write_call_record(json, *verdict.call);
  if (scenario.site) {
    write_location(json, "location", scenario.site->location);
    json.field("depends_on_input", open_value_names(verdict));
    if (scenario.site->from_device) json.field("from_device", true);
    if (scenario.site->accepted.any()) json.field("accepted", true);
  }
  if (!scenario.origin.empty()) json.field("row", scenario.origin);
  write_findings(json, verdict.findings);
  json.field("thresholds", verdict.thresholds).close_object();
}

void write_each_verdict(JsonWriter& json, Output& output, const VerdictSource& verdicts, std::string_view field) {
  json.key(field).open_array();
  verdicts([&](const Verdict& verdict) {
    write_verdict(json.new_line(), verdict);
    output.write(json.take());
  });
  json.close_array();
}

std::string result_text(const auto& value) { return cell_text(value); }
std::string result_text(const std::optional<int>& code) { return number_or(code, ""); }
std::string result_text(const std::optional<double>& share) { return share ? formatted("{:.4f}", *share) : ""; }

Cells verdict_cells(const Verdict& verdict, bool with_site) {
  const Finding* first = verdict.findings.empty() ? nullptr : &verdict.findings.front();
  const api::Verdict result = plain_result(verdict);
  Cells cells;
  api::detail::declare_result([&](int /*number*/, const char* name, auto member) {
    if (find_column(name) == nullptr) cells.emplace_back(name, result_text(result.*member));  // else the launch has it
  });
  cells.insert(cells.end(),
               {{"rule", first != nullptr ? std::string(name_of(first->rule)) : ""},
                {"message", first != nullptr ? first->message : join(verdict.thresholds, "; ")},
                {"fix", first != nullptr && !first->fixes.empty() ? advice_for(first->fixes.front()) : ""}});
  std::ranges::move(launch_cells(verdict.scenario, verdict.resources), std::back_inserter(cells));
  if (!with_site) return cells;
  const auto& site = verdict.scenario.site;
  cells.emplace_back("location", site ? describe_line(site->location) : "");
  cells.emplace_back("depends_on_input", join(open_value_names(verdict), " "));
  return cells;
}

}  // namespace

void write_location(JsonWriter& json, std::string_view name, const SourceLocation& location) {
  json.key(name)
      .open_object()
      .field("file", location.file)
      .field("line", location.line > 0 ? std::optional(location.line) : std::nullopt);
  if (location.column > 0) json.field("column", location.column);
  json.text_or_null("function", location.function).close_object();
}

void write_change(JsonWriter& json, const Change& change) {
  json.key("change").open_object();
  for (const auto& [column, value] : stated_cells(change)) json.field(column, value);
  json.close_object();
}

void write_fixes(JsonWriter& json, const std::vector<Fix>& fixes) {
  json.key("fixes").open_array();
  for (const Fix& fix : fixes) {
    write_change(json.open_object().field("message", advice_for(fix)), fix.change);
    if (const std::string command = fix.installation ? command_for(*fix.installation) : ""; !command.empty())
      json.field("command", command);
    json.field("safe", fix.safe).close_object();
  }
  json.close_array();
}

void write_findings(JsonWriter& json, const std::vector<Finding>& findings) {
  json.key("findings").open_array();
  for (const Finding& finding : findings) {
    json.open_object().field("rule", name_of(finding.rule)).field("severity", name_of(finding.severity));
    json.field("message", finding.message).field("notes", finding.notes);
    if (finding.gauge)
      json.field("needed", finding.gauge->needed)
          .field("limit", finding.gauge->limit)
          .field("unit", finding.gauge->unit);
    write_fixes(json, finding.fixes);
    json.close_object();
  }
  json.close_array();
}

VerdictSource each_of(const std::vector<Verdict>& verdicts) {
  return [&verdicts](const Verdicts::Visit& visit) { std::ranges::for_each(verdicts, visit); };
}

void write_verdicts(JsonWriter& json, Output& output, const std::vector<Verdict>& verdicts, std::string_view field) {
  write_each_verdict(json, output, each_of(verdicts), field);
}

void write_check_json(Output& output, const VerdictSource& verdicts, const std::vector<Input>& inputs,
                      const std::vector<std::string>& warnings, const SiteCount* sites) {
  JsonWriter json;
  write_each_verdict(json.open_document(), output, verdicts, "verdicts");
  write_sources(json, inputs);
  if (sites != nullptr) write_site_count(json, *sites);
  output.write(json.field("warnings", warnings).close_document().take());
}

void write_verdicts_csv(Output& output, const VerdictSource& verdicts, bool with_sites) {
  output.write(heading_line(verdict_cells({}, with_sites)));
  verdicts([&](const Verdict& verdict) { output.write(value_line(verdict_cells(verdict, with_sites))); });
}

}  // namespace launchcheck
