#pragma once

#include <string>
#include <vector>

#include "base/output.hpp"
#include "check/verdicts.hpp"
#include "read/input.hpp"
#include "report/diagnostic.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

struct SiteCount;

/// "fits", "fails (registers)" or "unknown".
Span outcome_cell(const Verdict& verdict);

void print_diagnostic(Terminal& terminal, const Verdict& verdict);
/// The verdicts that have findings: a few failures in full, and else the worst of each cause.
void print_worst(Terminal& terminal, const Verdicts& verdicts);
/// A few verdicts in full; of many, the worst and a summary, unless `everything` is set.
void print_verdicts(Terminal& terminal, const Verdicts& verdicts, bool everything, const SiteCount* sites = nullptr);

void write_findings(JsonWriter& json, const std::vector<Finding>& findings);
void write_fixes(JsonWriter& json, const std::vector<Fix>& fixes);
void write_location(JsonWriter& json, std::string_view name, const SourceLocation& location);
void write_change(JsonWriter& json, const Change& change);
/// Adds a field to an open document, and flushes as it goes.
void write_verdicts(JsonWriter& json, Output& output, const std::vector<Verdict>& verdicts,
                    std::string_view field = "verdicts");

/// Gives each verdict to a visitor, so that none need be held.
using VerdictSource = std::function<void(const Verdicts::Visit&)>;
VerdictSource each_of(const std::vector<Verdict>& verdicts);
void write_check_json(Output& output, const VerdictSource& verdicts, const std::vector<Input>& inputs,
                      const std::vector<std::string>& warnings, const SiteCount* sites = nullptr);
/// A launch table with the outcome of each row.
void write_verdicts_csv(Output& output, const VerdictSource& verdicts, bool with_sites = false);

/// SARIF 2.1.0, with a result for each finding, up to the most that GitHub takes.
void write_sarif(Output& output, const Verdicts& verdicts, const std::vector<std::string>& warnings);

std::string describe_flags(const SourceFlags& source);
/// The document's field `sources`: the inputs that were compiled.
void write_sources(JsonWriter& json, const std::vector<Input>& inputs);

/// The launching line, else the table's row, else the kernel's line, else the input.
SourceLocation place_of(const Verdict& verdict);
/// A line for each finding, as `file:line: error: message [rule]`.
void write_like_compiler(Output& output, const Verdicts& verdicts);

std::string describe_sites(const SiteCount& count);
/// What depends on the input, what was not judged, and how many launches the source has.
void print_site_summary(Terminal& terminal, const Verdicts& verdicts, const SiteCount& count, bool everything);
void write_site_count(JsonWriter& json, const SiteCount& count);

}  // namespace launchcheck
