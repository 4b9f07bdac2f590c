#include "hardware/virtual_gpus.hpp"

#include <algorithm>
#include <utility>

#include "base/glob.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

/// Gigabytes and a series, as in "4q" and "141c". "me" after it adds the media engines.
bool is_vgpu_profile(std::string_view word) {
  if (word.ends_with("me")) word.remove_suffix(2);
  return word.size() >= 2 && word.size() <= 4 && contains("abcq", word.substr(word.size() - 1)) &&
         to_count(word.substr(0, word.size() - 1));
}

}  // namespace

const CloudInstance* find_cloud_instance(std::string_view typed) {
  static constexpr char kTable[] =
#include "embedded/cloud_instances.csv.inc"
      ;
  static const auto instances = read_table(kTable, [](const TableRow& row) {
    return CloudInstance{row.text("pattern"), row.text("gpu"), row.number("shared") == 1, row.text("note")};
  });
  std::string name = lower(trim(typed));
  std::ranges::replace(name, ' ', '_');  // Azure's price lists have "NC24ads A100 v4"
  // SageMaker's and Azure's prefixes.
  for (const std::string_view prefix : {"ml.", "standard_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  const auto found =
      std::ranges::find_if(instances, [&](const CloudInstance& row) { return any_glob_matches(row.pattern, name); });
  return found == instances.end() ? nullptr : &*found;
}

std::optional<std::string_view> vgpu_product(std::string_view name) {
  static constexpr char kTable[] =
#include "embedded/vgpu_boards.csv.inc"
      ;
  static const auto boards =
      read_table(kTable, [](const TableRow& row) { return std::pair(row.text("boards"), row.text("gpu")); });
  const auto dash = name.rfind('-');
  if (dash == name.npos || !is_vgpu_profile(name.substr(dash + 1))) return std::nullopt;
  name = name.substr(0, dash);
  // A profile that is a MIG slice has the slice's size first: "a100-1-5c".
  if (name.size() > 2 && name[name.size() - 2] == '-' && is_digit(name.back())) name.remove_suffix(2);
  const std::string_view board = name.substr(name.find_last_of(" _") + 1);
  for (const auto& [pattern, product] : boards) {
    if (any_glob_matches(pattern, board)) return product;
  }
  return name;
}

GpuSlice slice_named(std::string_view name) {
  const std::string lowered = lower(name);
  const auto parts = words(lowered, " -_.+(),");
  const auto number_before = [](std::string_view word, std::string_view unit) {
    return word.ends_with(unit) ? to_count(word.substr(0, word.size() - unit.size())) : std::nullopt;
  };
  const bool is_mig = std::ranges::count(parts, "mig") > 0;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto slices = number_before(parts[i - 1], "g");
    const auto gigabytes = number_before(parts[i], "gb");
    if (slices && gigabytes && *gigabytes < 1000) {
      // "1c.3g.20gb" has one of the slice's three parts.
      return {*gigabytes, (i > 1 ? number_before(parts[i - 2], "c") : std::nullopt).value_or(*slices), true};
    }
    if (!is_mig && is_vgpu_profile(parts[i])) {
      return {to_count(parts[i].substr(0, parts[i].find_first_of("abcq"))).value_or(0),
              parts[i - 1].size() == 1 ? to_count(parts[i - 1]).value_or(0) : 0};
    }
  }
  return {.compute_slices = is_mig ? 1 : 0, .is_mig = is_mig};
}

}  // namespace launchcheck
