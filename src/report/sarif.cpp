
#include <algorithm>
#include <filesystem>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/launch_site.hpp"
#include "report/excerpt.hpp"
#include "report/kernel_names.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

/// GitHub refuses a run with more.
constexpr std::size_t kMostSarifResults = 25'000;

constexpr std::string_view kRuleSummaries[] = {
    "The grid is empty or too large",
    "The block is empty or too large",
    "The block needs too many registers",
    "The block breaks the kernel's launch bounds",
    "The block needs too much shared memory",
    "The kernel needs too much local memory",
    "The kernel's arguments are too large",
    "The cluster is not one that the GPU or kernel takes",
    "The cooperative grid does not fit at once",
    "There is no code for the GPU",
    "The driver compiles PTX for the GPU",
    "The PTX is too new for the driver",
    "The driver does not suit the GPU or the runtime",
    "The program never fetched a launch's error",
    "The GPU does not have the memory that the program asks for",
    "The kernel's body is compiled out for the GPU",
    "The block needs too much tensor memory",
    "The file is built for another CPU than the machine has",
    "The package is built for the CPU alone",
    "A library that the package needs is not installed",
    "Packages are built for different major versions of CUDA",
    "A compiler that runs with the program does not know the GPU",
    "The message is not from CUDA",
    "The message reports no fault",
    "The kernel makes launches of its own, which are not seen",
    "A kernel stops at an assert",
};
static_assert(std::size(kRuleSummaries) == std::size(kRuleNames));

/// Code scanning finds a file only by a path relative to the checkout.
std::string sarif_uri(const std::string& file) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  if (path.has_root_directory()) path = std::filesystem::absolute(path, ignored);  // on Windows, this adds the drive
  if (const auto inside = path.lexically_relative(std::filesystem::current_path(ignored));
      !inside.empty() && *inside.begin() != "..")
    path = inside;
  std::string uri = !path.is_absolute() ? "" : path.has_root_name() ? "file:///" : "file://";
  for (const char c : path.generic_string()) {
    const bool is_plain = is_letter(c) || is_digit(c) || contains("/-._~", std::string_view(&c, 1));
    uri += is_plain ? std::string(1, c) : formatted("%{:02X}", static_cast<int>(static_cast<unsigned char>(c)));
  }
  return uri;
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
std::string sarif_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']') result += '\\';
    result.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return result;
}

void write_sarif_result(JsonWriter& json, const Verdict& verdict, const Finding& finding, KernelNames& names) {
  const std::string launch = describe_launch(verdict.scenario.launch);
  std::string text = formatted("{}{}: {}.", describe_subject(verdict, names.shown(verdict.kernel)),
                               launch.empty() ? "" : ", " + launch, finding.message);
  if (!finding.fixes.empty()) text += formatted(" Fix: {}.", advice_for(finding.fixes.front()));
  const SourceLocation place = place_of(verdict);  // code scanning refuses a result with none
  json.new_line()
      .open_object()
      .field("ruleId", name_of(finding.rule))
      .field("ruleIndex", static_cast<int>(finding.rule))
      .field("level", name_of(finding.severity));
  json.key("message").open_object().field("text", sarif_text(text)).close_object();
  json.key("locations").open_array().open_object().key("physicalLocation").open_object();
  json.key("artifactLocation").open_object().field("uri", sarif_uri(place.file)).close_object();
  json.key("region").open_object().field("startLine", std::max(place.line, 1));
  if (place.column > 0) json.field("startColumn", place.column);
  json.close_object().close_object();
  if (!verdict.kernel.empty())
    json.key("logicalLocations")
        .open_array()
        .open_object()
        .field("fullyQualifiedName", verdict.kernel)
        .field("kind", "function")
        .close_object()
        .close_array();
  json.close_object().close_array();
  // SARIF's own `fixes` must be edits of a file, which these are not.
  write_fixes(json.key("properties").open_object(), finding.fixes);
  json.close_object();
  json.key("partialFingerprints")
      .open_object()
      .field("launch/v1", formatted("{} {} {}{}", verdict.symbol, verdict.scenario.gpu->label(), launch,
                                    verdict.scenario.site ? " " + place.function : ""))
      .close_object()
      .close_object();
}

/// All findings in their own order. Of too many, the most telling with errors first, and a notice of the rest.
void for_each_sarif_result(const Verdicts& verdicts, std::vector<std::string>& notices,
                           const std::function<void(const Verdict&, const Finding&)>& visit) {
  std::int64_t errors = 0;
  std::int64_t warnings = 0;
  for (const Outline& verdict : verdicts.outlines()) {
    errors += verdict.errors;
    warnings += verdict.warnings;
  }
  auto room = static_cast<std::int64_t>(kMostSarifResults);
  const auto visit_findings = [&](const Outline& outline, std::optional<Severity> only) {
    const Verdict verdict = verdicts.whole(outline);
    for (const Finding& finding : verdict.findings) {
      if (room == 0 || only.value_or(finding.severity) != finding.severity) continue;
      --room;
      --(finding.severity == Severity::kError ? errors : warnings);
      visit(verdict, finding);
    }
  };
  if (errors + warnings <= room) {
    for (const Outline& verdict : verdicts.outlines()) {
      if (verdict.rule) visit_findings(verdict, std::nullopt);
    }
    return;
  }
  const VerdictList order = most_telling_first(verdicts);
  for (const Severity severity : {Severity::kError, Severity::kWarning}) {
    for (const Outline* verdict : order) {
      if (room > 0 && (severity == Severity::kError ? verdict->errors : verdict->warnings) > 0)
        visit_findings(*verdict, severity);
    }
  }
  notices.push_back(formatted("GitHub takes at most {} results, so {} and {} are left out; --format json has them all",
                              kMostSarifResults, counted(errors, "error"), counted(warnings, "warning")));
}

}  // namespace

SourceLocation place_of(const Verdict& verdict) {
  if (verdict.scenario.site) return verdict.scenario.site->location;
  if (verdict.call && verdict.call->location) return *verdict.call->location;
  const std::string& origin = verdict.scenario.origin;
  if (const auto colon = origin.rfind(':'); colon != std::string::npos) {
    return {origin.substr(0, colon), static_cast<int>(to_count(origin.substr(colon + 1)).value_or(1))};
  }
  const auto& kernel = verdict.scenario.kernel;
  if (kernel && kernel->defined_at) return *kernel->defined_at;
  return {kernel && !kernel->file.empty() ? kernel->file : "command-line"};
}

void write_sarif(Output& output, const Verdicts& verdicts, const std::vector<std::string>& warnings) {
  JsonWriter json;
  json.open_object().field("$schema", "https://json.schemastore.org/sarif-2.1.0.json").field("version", "2.1.0");
  json.key("runs")
      .open_array()
      .open_object()
      .key("tool")
      .open_object()
      .key("driver")
      .open_object()
      .field("name", "launchcheck")
      .key("rules")
      .open_array();
  for (std::size_t rule = 0; rule < std::size(kRuleNames); ++rule) {
    json.new_line().open_object().field("id", kRuleNames[rule]);
    for (const char* field : {"shortDescription", "fullDescription"})
      json.key(field).open_object().field("text", kRuleSummaries[rule]).close_object();
    json.key("help")
        .open_object()
        .field("text", formatted("`launchcheck explain {}` gives the rule and its cures.", kRuleNames[rule]))
        .close_object()
        .close_object();
  }
  json.close_array().close_object().close_object().key("results").open_array();
  std::vector<std::string> notices = warnings;
  KernelNames names;
  names.introduce(verdicts);
  for_each_sarif_result(verdicts, notices, [&](const Verdict& verdict, const Finding& finding) {
    write_sarif_result(json, verdict, finding, names);
    output.write(json.take());
  });
  for (const Outline& outline : verdicts.outlines()) {
    if (!outline.fails() || outline.errors > 0) continue;
    const Verdict verdict = verdicts.whole(outline);
    notices.push_back(describe_subject(verdict, names.shown(verdict.kernel)) + ": " + describe_error(verdict.errors));
  }
  json.close_array()
      .key("invocations")
      .open_array()
      .open_object()
      .field("executionSuccessful", true)
      .key("toolExecutionNotifications")
      .open_array();
  for (const auto& notice : notices)
    json.new_line()
        .open_object()
        .key("message")
        .open_object()
        .field("text", sarif_text(notice))
        .close_object()
        .close_object();
  output.write(json.close_array().close_object().close_array().close_object().close_array().close_document().take());
}

}  // namespace launchcheck
