#include "explain/explain.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/commands.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

std::string explained_error_title(const std::optional<PastedError>& error) {
  if (!error) return "The text holds no error message, but it describes a launch.";
  if (error->cuda == nullptr) return "";
  return formatted("CUDA error {}{}, {}: {}", error->cuda->code,
                   error->old_number ? formatted(" ({} before CUDA 10.1)", *error->old_number) : "",
                   error->cuda->runtime_name, error->cuda->message);
}

void print_explained_causes(Terminal& terminal, const std::vector<ExplainedCause>& causes) {
  if (causes.empty()) return;
  terminal.gap();
  const char* title = causes.front().rule == Rule::kHarmless ? "This is harmless, and not an error:"
                      : causes.front().rule == Rule::kNotCuda
                          ? "This is not CUDA, the only platform that launchcheck checks:"
                      : causes.front().certain ? "Cause:"
                      : causes.size() == 1     ? "Likely cause:"
                                               : "Possible causes, likeliest first:";
  terminal.line({{title, Tone::kStrong}});
  for (const ExplainedCause& cause : causes) {
    terminal.line({"  ", {cause.rule ? formatted("[{}] ", cause.rule_name()) : "", Tone::kBad}, cause.message});
    for (const Help& help : cause.helps) {
      terminal.line(remark_line("help", help.message + (help.command.empty() ? "" : ":")));
      if (!help.command.empty()) terminal.line({"           ", {help.command, Tone::kGood}});
    }
  }
}

void write_picked_up(JsonWriter& json, const Cells& picked_up) {
  std::vector<std::string> gpus;
  json.key("picked_up").open_object();
  for (const auto& [name, value] : picked_up) {
    if (name == "gpu") {
      gpus.push_back(value);
    } else {
      json.field(name, value);
    }
  }
  json.field("gpus", gpus).close_object();
}

}  // namespace

void print_explanation(Output& output, const PasteExplanation& explanation) {
  Terminal terminal(output);
  if (const std::string title = explained_error_title(explanation.error); !title.empty())
    terminal.line({{title, Tone::kStrong}});
  std::vector<std::string> facts;
  facts.reserve(explanation.picked_up.size());
  for (const auto& [name, value] : explanation.picked_up) {
    std::ranges::replace(facts.emplace_back(name), '_', ' ');
    facts.back() += " " + value;
  }
  if (!facts.empty()) terminal.line({"Picked up: " + join(facts, "; ")});
  print_explained_causes(terminal, explanation.causes);
  terminal.gap();
  for (const Verdict& verdict : explanation.verdicts) print_diagnostic(terminal, verdict);
  for (const auto& note : explanation.notes) terminal.line({{"note: ", Tone::kHint}, note});
  terminal.gap();
  if (!explanation.command.empty()) {
    terminal.line({explanation.fails() ? "To see more:" : "To settle it:"});
    terminal.line({"  ", {explanation.command, Tone::kGood}});
  }
  if (!explanation.causes.empty() && explanation.causes.front().rule &&
      topic_of(*explanation.causes.front().rule) != Topic::kNoFault)
    terminal.line(
        {formatted("The rule and its cures: launchcheck explain {}", explanation.causes.front().rule_name())});
}

void write_explanation_json(Output& output, const PasteExplanation& explanation) {
  JsonWriter json;
  json.open_document().key("error");
  if (const CudaError* error = explanation.error ? explanation.error->cuda : nullptr) {
    json.open_object().field("code", error->code).field("name", error->runtime_name);
    json.field("message", error->message).close_object();
  } else {
    json.value(std::nullopt);
  }
  json.key("causes").open_array();
  for (const ExplainedCause& cause : explanation.causes) {
    json.new_line().open_object().field("rule", cause.rule_name()).field("message", cause.message);
    json.field("certain", cause.certain).key("fixes").open_array();
    for (const Help& help : cause.helps) {
      json.open_object().field("message", help.message);
      if (!help.command.empty()) json.field("command", help.command);
      json.close_object();
    }
    json.close_array().close_object();
  }
  write_picked_up(json.close_array(), explanation.picked_up);
  write_verdicts(json, output, explanation.verdicts);
  json.field("asker", explanation.asker->name)
      .text_or_null("entry", explanation.error ? explanation.error->message->name : "");
  json.field("notes", explanation.notes).text_or_null("command", explanation.command);
  output.write(json.close_document().take());
}

void print_rule_page(Output& output, std::string_view rule) {
  Terminal terminal(output);
  terminal.line({{std::string(rule), Tone::kStrong}});
  terminal.gap();
  for (const auto line : split(rule_page(rule), '\n')) terminal.line({std::string(line)});
}

void write_rule_page_json(Output& output, std::string_view rule) {
  JsonWriter json;
  json.open_document().key("causes").open_array().open_object().field("rule", rule).field("message", rule_page(rule));
  output.write(json.close_object().close_array().close_document().take());
}

}  // namespace launchcheck
