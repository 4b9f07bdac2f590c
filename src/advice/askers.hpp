#pragma once

// Who is asking, and the words that they know. data/askers.csv and data/advice.csv hold both.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hardware/gpu.hpp"

namespace launchcheck {

/// A row of data/askers.csv. The first row whose signs show decides, so an asker may have several.
struct Asker {
  std::string_view name;
  std::string_view like;     ///< whose advice it gets where it has none of its own
  std::string_view package;  ///< of data/package_builds.csv
  std::string_view in_paste, in_binary, in_symbol, in_stack;

  bool writes_cuda() const { return name == "cuda" || like == "cuda"; }
};

const std::vector<Asker>& askers();
/// Throws Error, with the names, if there is none.
const Asker& asker_named(std::string_view name);

/// `stack` is a traceback or a list of files, in any form. `in_stack` sees the symbol as its first line.
const Asker& asker_of_kernel(const std::string& binary, std::string_view symbol, std::string_view stack = "");

/// For the `{name}` in a text of the tables.
using Values = std::map<std::string, std::string, std::less<>>;

void add_values_of(const Gpu& gpu, Values& values);
/// None if it names something that `values` lacks.
std::optional<std::string> filled(std::string_view text, const Values& values);

/// The asker's first text on a subject that can be filled, else that of the one whom they are like.
std::optional<std::string> advice_on(std::string_view subject, const Asker& asker, const Values& values);
/// For someone who writes CUDA C++, on a subject that the table is known to have.
std::string advice_on(std::string_view subject, const Values& values = {});

}  // namespace launchcheck
