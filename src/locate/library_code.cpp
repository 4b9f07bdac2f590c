#include "locate/library_code.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

struct LibraryCode {
  std::string_view scopes, headers, binaries;
};

const std::vector<LibraryCode>& library_code() {
  static constexpr char kTable[] =
#include "embedded/library_code.csv.inc"
      ;
  static const auto libraries = read_table(kTable, [](const TableRow& row) {
    return LibraryCode{row.text("scopes"), row.text("headers"), row.text("binaries")};
  });
  return libraries;
}

}  // namespace

bool is_framework_binary(std::string_view path) {
  return std::ranges::any_of(library_code(),
                             [&](const auto& library) { return any_glob_matches(library.binaries, path); });
}

bool is_library_code(std::string_view name, std::string_view source) {
  // A program may be kept among a library's files, as its examples are.
  const bool is_header = !any_glob_matches("*.cu|*.cpp|*.cc|*.cxx|*.c", source);
  return std::ranges::any_of(library_code(), [&](const auto& library) {
    return any_glob_matches(library.scopes, name) || (is_header && any_glob_matches(library.headers, source));
  });
}

}  // namespace launchcheck
