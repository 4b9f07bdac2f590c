
#include <algorithm>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "report/commands.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

/// One line's worth: the first finding, or what a pass rests on.
std::string summary_of(const PackageReport& package) {
  if (package.status > PackageStatus::kJit) {
    const auto gap = std::ranges::find(package.findings, false, &Finding::open);
    const bool is_partial = package.status == PackageStatus::kPartial && gap != package.findings.end();
    const std::string& message = (is_partial ? *gap : package.findings.front()).message;
    return message.substr(0, std::min(message.find("; "), message.find(", which needs")));
  }
  if (package.is_library && package.grounds.empty()) return "optional, and not used on this GPU";
  return package.grounds.empty() ? "it has no kernels of its own" : join(package.grounds, ", ");
}

Span status_cell(PackageStatus status) {
  static constexpr Tone kTones[] = {Tone::kGood, Tone::kHint, Tone::kCaution, Tone::kCaution, Tone::kBad};
  return {std::string(name_of(status)), kTones[static_cast<int>(status)]};
}

/// NVIDIA's libraries share a row for each status, unless there is nothing else.
void print_packages(Terminal& terminal, const EnvironmentReport& report, bool folds_libraries) {
  std::vector<Spans> rows;
  std::map<PackageStatus, std::vector<std::string>> libraries;
  for (const PackageReport& package : report.packages) {
    if (package.is_library && folds_libraries) {
      libraries[package.status].push_back(package.name);
    } else {
      rows.push_back({package.name, package.version, package.cuda ? package.cuda->text() : "",
                      status_cell(package.status), shortened(summary_of(package), 90)});
    }
  }
  for (const auto& [status, names] : libraries)
    rows.push_back({"NVIDIA's libraries", "", "", status_cell(status), list_in_words(names, 3)});
  terminal.table({"package", "version", "CUDA", "status", ""}, rows, "lllll");
}

/// A fix that several findings share comes once, after the last of them.
void print_findings(Terminal& terminal, const PackageReport& package) {
  const auto first_fix = [](const Finding& finding) {
    return finding.fixes.empty() ? "" : advice_for(finding.fixes.front());
  };
  for (auto finding = package.findings.begin(); finding != package.findings.end(); ++finding) {
    SpanLines lines;
    append_finding_head(lines, *finding);
    lines.push_back({{"  --> ", Tone::kHint}, formatted("{} {}", package.name, package.version)});
    for (const std::string& note : finding->notes) lines.push_back(remark_line("note", note));
    const auto next = finding + 1;
    const bool is_shared =
        next != package.findings.end() && !finding->fixes.empty() && first_fix(*next) == first_fix(*finding);
    if (is_shared) {
      lines.push_back(remark_line("help", "the fix for the next fault clears this one too"));
    } else {
      // A newer driver alone does not fix a package that fails for another reason too.
      std::vector<Fix> fixes = finding->fixes;
      if (finding != package.findings.begin() && first_fix(*(finding - 1)) == first_fix(*finding) && !fixes.empty())
        fixes.resize(1);
      append_fixes(lines, fixes);
    }
    terminal.gap();
    for (const Spans& line : lines) terminal.line(line);
  }
}

void print_environment(Terminal& terminal, const EnvironmentReport& report) {
  terminal.gap();
  terminal.line({{formatted("{} on {}{}", report.environment, report.gpu->label(),
                            report.driver ? ", driver " + report.driver->text() : ""),
                  Tone::kStrong}});
  terminal.gap();
  const bool folds_libraries = !std::ranges::all_of(report.packages, &PackageReport::is_library);
  print_packages(terminal, report, folds_libraries);
  std::optional<Version> oldest_driver;
  std::vector<std::string> notes;
  std::vector<SetAside> of_libraries;
  for (const PackageReport& package : report.packages) {
    if (package.status != PackageStatus::kFails) oldest_driver = std::max(oldest_driver, package.oldest_driver);
    if (package.is_library && folds_libraries) {
      std::ranges::copy(package.set_aside, std::back_inserter(of_libraries));
      continue;
    }
    print_findings(terminal, package);
    if (package.status == PackageStatus::kFails) continue;
    if (!package.set_aside.empty())
      notes.push_back(formatted("{}: set aside {}", package.name, describe_set_aside(package.set_aside)));
    for (const std::string& note : package.notes) notes.push_back(formatted("{}: {}", package.name, note));
  }
  const bool fails = std::ranges::count(report.packages, PackageStatus::kFails, &PackageReport::status) > 0;
  if (!of_libraries.empty() && !fails)
    notes.push_back("NVIDIA's libraries: set aside " + describe_set_aside(of_libraries));
  std::ranges::copy(report.notes, std::back_inserter(notes));
  if (!report.driver && oldest_driver && !fails)
    notes.push_back(formatted("this needs driver {} or later; --driver checks one", oldest_driver->text()));
  terminal.gap();
  for (const std::string& note : notes) terminal.line({{"note", Tone::kStrong}, ": " + note});
}

}  // namespace

void print_diagnosis(Terminal& terminal, const Diagnosis& diagnosis) {
  for (const EnvironmentReport& report : diagnosis.environments) print_environment(terminal, report);
}

void write_diagnosis_json(Output& output, const Diagnosis& diagnosis, const Warnings& warnings) {
  JsonWriter json;
  json.open_document().key("packages").open_array();
  std::vector<std::string> notes;
  for (const EnvironmentReport& report : diagnosis.environments) {
    for (const PackageReport& package : report.packages) {
      json.new_line().open_object().field("name", package.name).field("version", package.version);
      json.field("gpu", report.gpu->name).field("arch", report.gpu->arch.capability).field("driver", report.driver);
      json.field("status", name_of(package.status)).field("summary", summary_of(package)).field("cuda", package.cuda);
      json.field("oldest_driver", package.oldest_driver)
          .field("library", package.is_library)
          .field("environment", report.environment);
      write_findings(json, package.findings);
      write_set_aside(json, package.set_aside);
      json.field("notes", package.notes).close_object();
    }
    std::ranges::copy_if(report.notes, std::back_inserter(notes),
                         [&](const auto& note) { return std::ranges::count(notes, note) == 0; });
  }
  output.write(json.close_array().field("notes", notes).field("warnings", warnings).close_document().take());
}

}  // namespace launchcheck
