#pragma once

// Declared fields as the text of a table's cells. read/text/columns.hpp reads them back.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/scenario.hpp"

namespace launchcheck {

/// Column names and their text.
using Cells = std::vector<std::pair<std::string_view, std::string>>;

/// The targets of a module's images. An old log names none, which is written as `any`.
using ImageTargets = std::vector<std::optional<CodeTarget>>;

inline std::string cell_text(std::int64_t number) { return std::to_string(number); }
inline std::string cell_text(bool on) { return on ? "1" : "0"; }
inline std::string cell_text(const std::string& text) { return text; }
inline std::string cell_text(const Dim3& size) { return size.text(); }
inline std::string cell_text(const Version& version) { return version.text(); }
inline std::string cell_text(Capability capability) { return capability.name(); }
inline std::string cell_text(const CodeTarget& target) { return target.name(); }
inline std::string cell_text(const std::vector<CodeTarget>& targets) { return names_of(targets); }
std::string cell_text(const ImageTargets& targets);
/// "block=128 dynamic_smem=1024".
std::string cell_text(const Launch& launch);

template <typename Value>
std::string cell_text(const std::optional<Value>& value) {
  return value ? cell_text(*value) : "";
}

template <typename Value>
std::string cell_text(const Field& field, const Value& value) {
  std::string text = cell_text(value);
  return field.unit == Field::Unit::kBytesOrMax && text == cell_text(kOptInMax) ? "max" : text;
}

/// The fields in which `value` differs from a blank one.
template <typename Value>
Cells stated_cells(const Value& value) {
  Cells cells;
  const Value blank{};
  Value::declare([&](const Field& field, auto member) {
    if (value.*member != blank.*member) cells.emplace_back(field.name, cell_text(field, value.*member));
  });
  return cells;
}

}  // namespace launchcheck
