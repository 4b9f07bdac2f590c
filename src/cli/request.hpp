#pragma once

// From parsed options to a request: reading the inputs, and opening the report.

#include <algorithm>
#include <vector>

#include "advice/wording.hpp"
#include "base/output.hpp"
#include "check/request.hpp"
#include "check/triage.hpp"
#include "check/verdicts.hpp"
#include "cli/command.hpp"
#include "cli/options.hpp"
#include "source/project.hpp"
#include "toolkit/nvcc.hpp"

namespace launchcheck {

/// The column options, as a scenario with no GPU or kernel.
Scenario settings_from(const Arguments& arguments);
std::vector<GpuHandle> gpus_from(const Arguments& arguments);
/// Null if none is named.
const Asker* asker_from(const Arguments& arguments);
/// Empty if none is named.
std::string_view host_cpu_from(const Arguments& arguments);
std::vector<Capability> capabilities_of(const std::vector<GpuHandle>& gpus);
SourceOptions source_options_from(const Arguments& arguments);
/// A .cu file is compiled for the GPUs that the options or `tables` name.
std::vector<Input> read_inputs(const std::vector<std::string>& paths, const Arguments& arguments, Warnings& warnings,
                               const std::vector<LaunchTable>& tables = {});
/// With `project`, source files are compiled as their build does it, and their launches are put there.
Request request_from(const Arguments& arguments, Warnings& warnings, std::optional<Project>* project = nullptr);

void refuse_to_overwrite_input(const Arguments& arguments, std::string_view option, const std::string& path);
void refuse_same_file_as_output(const Arguments& arguments, std::string_view option);
/// The file named by --output, else standard output. Refuses to replace a file that the command reads.
Output open_report(const Arguments& arguments);
/// On standard error, each distinct one once.
void show_warnings(const Warnings& warnings);

/// Says on standard error why a report with no failure is no pass.
int exit_status(Standing standing);

inline Option strict_option() { return {"strict", "", "Warnings and unknown verdicts fail too", "Output"}; }

/// True if --strict is given, and there is a warning or an unknown verdict.
inline bool fails_strictly(const Arguments& arguments, const Verdicts& verdicts, bool has_warnings) {
  const auto is_doubtful = [](const Outline& verdict) {
    return verdict.rule || (!verdict.launches && (verdict.site == nullptr || verdict.site->accepted.none()));
  };
  return arguments.has("strict") && (has_warnings || std::ranges::any_of(verdicts.outlines(), is_doubtful));
}

}  // namespace launchcheck
