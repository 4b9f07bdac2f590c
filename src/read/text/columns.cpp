#include "read/text/columns.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/values.hpp"

namespace launchcheck {
namespace {

using Unit = Field::Unit;

std::optional<std::int64_t> parse_bounds(std::string_view text) {
  // The second number of `__launch_bounds__(256, 4)` counts blocks, so a comma does not make a shape here.
  const auto size = parse_dim3(text);
  const auto threads = contains(text, ",") && !contains(lower(text), "x") ? size.x : size.volume();
  if (threads == 0) return std::nullopt;
  return threads;
}

std::optional<std::int64_t> parse_carveout(std::string_view text) {
  text = trim(text);
  if (text == "-1" || lower(text) == "default") return std::nullopt;  // cudaSharedmemCarveoutDefault
  return parse_count(text.ends_with('%') ? text.substr(0, text.size() - 1) : text, 100);
}

void read_cell(std::string_view text, Unit unit, std::optional<std::int64_t>& number) {
  // clang-format off
  switch (unit) {
    case Unit::kPlain: number = parse_count(text); break;
    case Unit::kBytes: number = parse_bytes(text); break;
    case Unit::kBytesOrMax: number = lower(trim(text)) == "max" ? kOptInMax : parse_bytes(text); break;
    case Unit::kPercent: number = parse_carveout(text); break;
    case Unit::kBarriers: number = parse_count(text, 16); break;
    case Unit::kBoundThreads: number = parse_bounds(text); break;
  }
  // clang-format on
}

void read_cell(std::string_view text, Unit /*unit*/, std::int64_t& bytes) { bytes = parse_bytes(text); }
void read_cell(std::string_view text, Unit /*unit*/, bool& on) { on = parse_switch(text); }
void read_cell(std::string_view text, Unit /*unit*/, std::string& words) { words = text; }
void read_cell(std::string_view text, Unit /*unit*/, std::optional<Dim3>& size) { size = parse_dim3(text); }

void read_cell(std::string_view text, Unit /*unit*/, std::optional<Version>& version) {
  version = Version::parse(text);
  if (!version) fail("`{}` is not a version", text);
}

void read_cell(std::string_view text, Unit /*unit*/, std::optional<CodeTarget>& target) {
  target = CodeTarget::parse(text);
  if (!target && text != "any") fail("`{}` is not a target", text);
}

void read_cell(std::string_view text, Unit unit, ImageTargets& targets) {
  constexpr std::size_t kMostImages = 1024;
  const auto names = words(text);
  if (names.size() > kMostImages) fail("{} targets are more than a module can have", names.size());
  for (const auto name : names) read_cell(name, unit, targets.emplace_back());
}

void read_cell(std::string_view text, Unit /*unit*/, std::optional<Launch>& launch) {
  Scenario scenario;
  for (std::string_view value : words(text)) {
    const Column* column = find_column(take_piece(value, '='));
    if (column == nullptr) fail("`{}` is not a launch", text);
    column->set(scenario, value);
  }
  launch = scenario.launch;
}

auto reader_of(const SavedRow& row) {
  return [&row](const Field& field, auto& member) {
    const std::string text = row(field.name);
    if (!text.empty()) in_context(field.name, [&] { read_cell(text, field.unit, member); });
  };
}

template <typename Value>
std::string_view value_name_of(Unit unit, const Value& /*member*/) {
  if (std::is_same_v<Value, bool>) return "";
  if (std::is_same_v<Value, std::optional<Dim3>>) return "SIZE";
  return unit == Unit::kBytes        ? "BYTES"
         : unit == Unit::kBytesOrMax ? "BYTES|max"
         : unit == Unit::kPercent    ? "PERCENT"
                                     : "N";
}

template <typename Part>
void add_columns(std::vector<Column>& all, Column::Group group, Part Scenario::*part) {
  Part::declare([&](const Field& field, auto member) {
    if (field.help.empty()) return;
    const auto set = [=](Scenario& scenario, std::string_view text) {
      read_cell(text, field.unit, scenario.*part.*member);
      scenario.states_dynamic_smem |= field.name == "dynamic_smem";
      scenario.states_cooperative |= field.name == "cooperative";
    };
    const auto get = [=](const Scenario& scenario) { return cell_text(field, scenario.*part.*member); };
    all.push_back({field.name, group, value_name_of(field.unit, Part{}.*member), field.help, set, get});
  });
}

template <auto Parse, auto Member>
Column column_for(std::string_view name, Column::Group group, std::string_view value_name, std::string_view help) {
  return {name,
          group,
          value_name,
          help,
          [](Scenario& scenario, std::string_view text) { scenario.*Member = Parse(text); },
          [](const Scenario& scenario) { return cell_text(scenario.*Member); }};
}

std::vector<Column> all_columns() {
  using enum Column::Group;
  std::vector<Column> all{
      column_for<parse_driver, &Scenario::driver>("driver", kWhere, "VERSION", "Driver version, such as 550.54"),
      column_for<parse_toolkit, &Scenario::toolkit>("toolkit", kWhere, "VERSION",
                                                    "CUDA version of the build, such as 12.6")};
  add_columns(all, kLaunch, &Scenario::launch);
  add_columns(all, kKernel, &Scenario::stated);
  // A column's place in a table is a promise, so the fields that came later follow the others.
  std::rotate(std::ranges::find(all, "smem_mode", &Column::name), std::ranges::find(all, "regs", &Column::name),
              all.end());
  all.insert(std::ranges::find(all, "max_cluster", &Column::name),
             column_for<parse_code_targets, &Scenario::compiled_for>("compiled_for", kKernel, "TARGETS",
                                                                     "Code in the binary: \"sm_80 compute_80\""));
  return all;
}

}  // namespace

std::span<const Column> columns() {
  static const std::vector<Column> all = all_columns();
  return all;
}

const Column* find_column(std::string_view name) {
  const auto found = std::ranges::find(columns(), name, &Column::name);
  return found == columns().end() ? nullptr : &*found;
}

Resources resources_in(const SavedRow& row) {
  Resources resources;
  for_each_field(resources, reader_of(row));
  return resources;
}

Provenance provenance_in(const SavedRow& row) {
  Provenance provenance;
  for_each_provenance_field(provenance, reader_of(row));
  return provenance;
}

}  // namespace launchcheck
