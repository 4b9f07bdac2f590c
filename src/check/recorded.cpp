#include "check/recorded.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "check/saved_launch.hpp"
#include "hardware/gpu_search.hpp"
#include "read/demangle.hpp"
#include "read/text/values.hpp"

namespace launchcheck {
namespace {

/// The GPU's own name if the catalogue will find it again, else its capability.
std::string findable_name(const Gpu& gpu) {
  const auto matches = find_gpus(gpu.name);
  const bool found =
      matches.size() == 1 && matches[0].models[0]->capability == gpu.arch.capability && !contains(gpu.name, ",");
  return found ? gpu.name : gpu.arch.capability.name();
}

/// A table that was copied to another machine may have its binary beside it.
std::string binary_near(const std::string& table, const std::filesystem::path& recorded) {
  std::error_code ignored;
  const auto beside = std::filesystem::path(table).parent_path() / recorded.filename();
  const bool moved = !recorded.empty() && !std::filesystem::exists(recorded, ignored) &&
                     std::filesystem::is_regular_file(beside, ignored);
  return (moved ? beside : recorded).generic_string();
}

/// What this machine has installed is no part of the launch, and an estimate is no record of what ran.
Cells recorded_cells(const Verdict& verdict, const std::string& gpu, const std::string& arch) {
  Cells cells = launch_cells(verdict.scenario, verdict.estimated ? Resources{} : verdict.resources);
  const CallRecord record = verdict.call.value_or(CallRecord{});
  const SourceLocation location = record.location.value_or(SourceLocation{});
  const Scenario& scenario = verdict.scenario;
  const ErrorCodes errors = verdict.rescued_from.value_or(verdict.errors);
  const auto known = [](int number) { return number > 0 ? std::to_string(number) : ""; };
  const auto column = [&](std::string_view name) { return std::ranges::find(cells, name, &Cells::value_type::first); };
  cells.erase(cells.begin(), column("grid"));
  cells.insert(cells.begin(), {{"kernel", verdict.symbol}, {"gpu", gpu}});
  cells.insert(cells.erase(column("compiled_for")),
               {{"recorded_arch", arch},
                {"recorded_driver", cell_text(scenario.driver)},
                {"recorded_runtime", scenario.kernel ? cell_text(scenario.kernel->runtime) : ""},
                {"recorded_error", errors.runtime ? std::to_string(*errors.runtime) : ""},
                {"binary", record.binary},
                {"count", std::to_string(record.count)},
                {"file", location.file},
                {"line", known(location.line)},
                {"function", location.function},
                {"column", known(location.column)}});
  return cells;
}

}  // namespace

std::shared_ptr<const Kernel> observed_kernel(const std::string& symbol, const std::string& binary,
                                              const Resources& resources, const std::optional<Version>& runtime) {
  return std::make_shared<Kernel>(Kernel{.symbol = symbol,
                                         .name = demangle(symbol),
                                         .file = binary,
                                         .builds = {Build{.resources = resources}},
                                         .compiled = true,
                                         .runtime = runtime});
}

std::string recorded_table(const std::vector<Verdict>& verdicts) {
  std::string table = heading_line(recorded_cells({}, "", ""));
  std::map<std::string, std::string> gpu_names;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.scenario.launch.grid) continue;
    const Gpu& gpu = *verdict.scenario.gpu;
    if (!gpu_names.contains(gpu.label())) gpu_names[gpu.label()] = findable_name(gpu);
    table += value_line(recorded_cells(verdict, gpu_names[gpu.label()], gpu.arch.capability.name()));
  }
  return table;
}

std::shared_ptr<CallRecord> call_record_in(const LaunchTable& table, const CsvRecord& row) {
  const auto cell = [&](std::string_view column) { return table.cell(row, column); };
  if (cell("recorded_arch").empty()) return nullptr;
  const auto arch = Capability::parse(cell("recorded_arch"));
  if (!arch) fail("recorded_arch: `{}` is not a compute capability", cell("recorded_arch"));
  const auto number = [&](std::string_view column, std::int64_t otherwise, std::int64_t most) {
    return cell(column).empty() ? otherwise : in_context(column, [&] { return parse_count(cell(column), most); });
  };
  CallRecord record{.count = number("count", 1, INT64_MAX / 1'000'000),
                    .binary = binary_near(table.file, cell("binary")),
                    .recorded_on = arch};
  if (!cell("file").empty()) {
    record.location = {std::string(cell("file")), static_cast<int>(number("line", 0, INT32_MAX)),
                       std::string(cell("function")), static_cast<int>(number("column", 0, INT32_MAX))};
  }
  return std::make_shared<CallRecord>(std::move(record));
}

std::string recorded_identity(const LaunchTable& table, const CsvRecord& row) {
  std::string identity;
  for (const auto& column : table.columns) {
    if (column != "count") identity.append(table.cell(row, column)).append("\n");
  }
  return identity;
}

}  // namespace launchcheck
