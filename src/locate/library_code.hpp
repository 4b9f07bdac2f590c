#pragma once

#include <string_view>

namespace launchcheck {

/// Whether a function belongs to a library that launches on the user's behalf, by data/library_code.csv.
/// `name` has its scope where that is known, and `source` is empty without debug information.
bool is_library_code(std::string_view name, std::string_view source);

/// True for a file whose kernels the user did not write, and so need not all launch.
bool is_framework_binary(std::string_view path);

}  // namespace launchcheck
