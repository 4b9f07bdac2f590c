#include "check/saved_launch.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/situation.hpp"
#include "read/demangle.hpp"
#include "read/text/columns.hpp"
#include "read/text/values.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kLacksKernel = "lacks_kernel";

Provenance provenance_at(const Situation& at) {
  Provenance provenance{.image = at.build != nullptr ? at.build->info : ImageInfo{}};
  Kernel::declare(
      [&](const Field& /*field*/, auto member) { provenance.kernel.*member = (*at.scenario.kernel).*member; });
  provenance.kernel.runtime = at.runtime;
  provenance.image.toolkit = at.toolkit;
  for (const Build& build : at.scenario.kernel->builds) provenance.built_for.push_back(build.info.target);
  return provenance;
}

/// Only the driver's compiler gives PTX a register count, so one that is there is an estimate for `gpu`.
Build saved_build(const SavedRow& row, const ImageInfo& image, Capability gpu) {
  const std::string lacks = row(kLacksKernel);
  Build build{.info = image,
              .lacks_kernel = !lacks.empty() && in_context(kLacksKernel, [&] { return parse_switch(lacks); })};
  if (build.lacks_kernel || !image.unreadable.empty()) return build;
  Resources resources = resources_in(row);
  if (image.target && image.target->ptx && resources.regs) {
    build.estimates[gpu] = resources;
    resources.regs.reset();
  }
  build.resources = resources;
  return build;
}

}  // namespace

Cells launch_cells(const Scenario& scenario, const Resources& resources) {
  Scenario used = scenario;
  const bool has_kernel = used.kernel != nullptr;
  if (has_kernel) used.stated = resources;
  Cells cells;
  for (const Column& column : columns()) cells.emplace_back(column.name, column.get(used));
  const auto add = [&](const Field& field, const auto& member) {
    if (field.help.empty()) cells.emplace_back(field.name, has_kernel ? cell_text(field, member) : "");
  };
  const auto at = has_kernel ? std::optional<Situation>(scenario) : std::nullopt;
  const Provenance provenance = at ? provenance_at(*at) : Provenance{};
  for_each_provenance_field(provenance, add);
  for_each_field(used.stated, add);
  add({kLacksKernel}, at && at->build != nullptr && at->build->lacks_kernel);
  return cells;
}

std::string heading_line(const Cells& cells) {
  std::vector<std::string> names;
  for (const auto& cell : cells) names.emplace_back(cell.first);
  return csv_line(names);
}

std::string value_line(const Cells& cells) {
  std::vector<std::string> values;
  for (const auto& cell : cells) values.push_back(cell.second);
  return csv_line(values);
}

std::optional<SavedKernel> saved_kernel_in(const LaunchTable& table, const CsvRecord& row) {
  const bool recorded = !table.cell(row, "recorded_arch").empty();
  const SavedRow cell = [&](std::string_view column) { return std::string(table.cell(row, column)); };
  // A recording without numbers is looked up in its binary.
  if (recorded ? cell("regs").empty() : cell("built_for").empty() || cell(kLacksKernel).empty()) return std::nullopt;
  const auto arch = Capability::parse(cell(recorded ? "recorded_arch" : "arch"));
  if (!arch) fail("arch: `{}` is not a compute capability, and the row's numbers hold for one only", cell("arch"));
  auto [built_for, image, kernel] = provenance_in(cell);
  if (built_for.empty()) built_for = {image.target};
  if (!kernel.runtime) kernel.runtime = Version::parse(cell("recorded_runtime"));
  kernel.symbol = cell(recorded ? "kernel" : "symbol");
  kernel.name = recorded ? demangle(kernel.symbol) : cell("kernel");
  kernel.file = recorded ? cell("binary") : table.file;
  Build other{{.toolkit = image.toolkit,
               .unreadable = "the table has numbers only for " + arch->name() + "; give the binary as INPUT"}};
  // Where a log shows no code for the GPU, the verdict rests on what the kernel demands in older code.
  if (!kernel.lists_all_images) other.resources = Resources{};
  const auto own = std::ranges::find(built_for, image.target);
  for (auto target = built_for.begin(); target != built_for.end(); ++target) {
    other.info.target = *target;
    kernel.builds.push_back(target == own ? saved_build(cell, image, *arch) : other);
  }
  const bool from_driver = kernel.compiled && own != built_for.end() && !image.target;
  return SavedKernel{std::make_shared<Kernel>(std::move(kernel)), *arch, !from_driver};
}

}  // namespace launchcheck
