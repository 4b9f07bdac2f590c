#include "loaded/library_table.hpp"

#include <fnmatch.h>

#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "hardware/table.hpp"
#include "loaded/library_headers.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck {
namespace {

using protocol::LibraryArgument;

struct CallRow {
  std::string_view library;
  std::vector<std::string> patterns;  ///< of what follows the library's prefix
  std::string_view behaviour;
  std::string_view arguments;

  bool takes_every_name() const { return patterns.front() == "*"; }
};

const std::vector<VendorLibrary>& vendor_libraries() {
  static const auto libraries = read_table(
#include "embedded/libraries.csv.inc"
      , [](const TableRow& row) {
        return VendorLibrary{row.text("library"),        row.text("prefix"),          row.number("gpu_error"),
                             row.number("driver_error"), row.number("not_supported"), row.number("launch_failed")};
      });
  return libraries;
}

const std::vector<CallRow>& call_rows() {
  static const auto rows = read_table(
#include "embedded/library_calls.csv.inc"
      , [](const TableRow& row) {
        const auto patterns = words(row.text("functions"));
        return CallRow{
            row.text("library"), {patterns.begin(), patterns.end()}, row.text("behaviour"), row.text("arguments")};
      });
  return rows;
}

/// What cuBLAS checks of a function's parameters; empty for any other function.
std::string_view checked_parameters(const std::string& function) {
  static const auto rows = read_table(
#include "embedded/blas_parameters.csv.inc"
      , [](const TableRow& row) {
        const auto patterns = words(row.text("functions"));
        return std::pair(std::vector<std::string>(patterns.begin(), patterns.end()), row.text("parameters"));
      });
  for (const auto& [patterns, parameters] : rows) {
    for (const std::string& pattern : patterns) {
      if (function.starts_with("cublas") && fnmatch(pattern.c_str(), function.c_str(), 0) == 0) return parameters;
    }
  }
  return {};
}

/// `inputs` is as "m=1 n=2", and `bytes` as "4.01*enn 1024".
protocol::Formula formula_from(const TableRow& row) {
  protocol::Formula formula{.more_percent = row.number("more_percent"), .less_percent = row.number("less_percent")};
  for (const std::string_view input : words(row.text("inputs")))
    formula.inputs.push_back({input.front(), static_cast<std::size_t>(to_count(input.substr(2)).value())});
  for (std::string_view term : words(row.text("bytes"))) {
    const double factor = std::stod(std::string(take_piece(term, '*')));
    formula.terms.push_back({std::llround(factor * 1000), std::string(term)});
  }
  return formula;
}

/// Gives a function that tells the size of a workspace its formula, or at least its doubt.
std::optional<protocol::LibraryStub> estimating(protocol::LibraryStub stub, const std::string& function) {
  static const auto rows = read_table(
#include "embedded/workspaces.csv.inc"
      , [](const TableRow& row) { return std::pair(words(row.text("functions")), formula_from(row)); });
  // A convolution can do without a workspace, and the host's memory is not counted.
  const std::string name = lower(function);
  if (stub.behaviour != "answers" || contains(name, "convolution") || name.ends_with("host") ||
      !any_glob_matches("*buffersize*|*workspace*|*workestimation", name))
    return std::nullopt;
  stub.behaviour = "estimates_blindly";
  for (const auto& [patterns, formula] : rows) {
    const auto matches = [&](std::string_view pattern) {
      return fnmatch((std::string(pattern) + "_bufferSize*").c_str(), function.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(patterns, matches)) continue;
    stub.behaviour = "estimates";
    stub.workspace = formula;
    const char type = function.starts_with("cusolverDn") ? function.at(std::strlen("cusolverDn")) : 'X';
    stub.workspace.element_bytes = type == 'X' ? 0 : type == 'S' ? 4 : type == 'Z' ? 16 : 8;
  }
  return stub;
}

/// "7", "7:4", "7:4=-1" or "7:stream".
LibraryArgument argument_from(std::string_view text) {
  using enum LibraryArgument::Role;
  static const std::map<std::string_view, LibraryArgument::Role> kRoles{
      {"", kBuffer},       {"typed", kTyped}, {"sized", kSized},   {"permutation", kPermutation},
      {"vector", kVector}, {"dense", kDense}, {"sparse", kSparse}, {"sparse_vector", kSparseVector},
      {"stream", kStream}};
  if (text == "any") return {kUnknown};
  const std::size_t index = std::stoul(std::string(take_piece(text, ':')));
  if (const auto role = kRoles.find(text); role != kRoles.end()) return {role->second, index};
  const std::size_t bytes = std::stoul(std::string(take_piece(text, '=')));
  return {kValue, index, bytes, text.empty() ? 0 : std::stoll(std::string(text))};
}

/// The one with the longest prefix, as cublasLt's functions are not cuBLAS's.
const VendorLibrary* library_of(std::string_view function) {
  const VendorLibrary* best = nullptr;
  for (const VendorLibrary& library : vendor_libraries()) {
    if (function.starts_with(library.prefix) && (best == nullptr || library.prefix.size() > best->prefix.size()))
      best = &library;
  }
  return best;
}

const CallRow* row_of(const std::string& function) {
  const VendorLibrary* library = library_of(function);
  if (library == nullptr) return nullptr;
  const char* rest = function.c_str() + library->prefix.size();
  const auto matches = [&](const std::string& pattern) { return fnmatch(pattern.c_str(), rest, 0) == 0; };
  for (const CallRow& row : call_rows()) {
    if (row.library == library->name && std::ranges::any_of(row.patterns, matches)) return &row;
  }
  return nullptr;
}

/// A program's own function may be named like a library's, so only a copy that can make a handle counts.
void keep_linked_copies(std::vector<const CallRow*>& rows) {
  std::set<std::string_view> linked;
  for (const CallRow* row : rows) {
    if (row != nullptr && (row->behaviour.starts_with("creates") || row->behaviour.starts_with("joins")))
      linked.insert(row->library);
  }
  for (const CallRow*& row : rows) {
    if (row != nullptr && (!linked.contains(row->library) || row->takes_every_name())) row = nullptr;
  }
}

protocol::LibraryStub stub_from(const CallRow& row) {
  const VendorLibrary& library = vendor_library(row.library);
  protocol::LibraryStub stub{.library = std::string(row.library),
                             .behaviour = std::string(row.behaviour),
                             .not_supported = library.not_supported,
                             .not_started = library.driver_error,
                             .launch_failed = library.launch_failed};
  for (const std::string_view argument : words(row.arguments)) stub.arguments.push_back(argument_from(argument));
  return stub;
}

}  // namespace

const VendorLibrary& vendor_library(std::string_view name) {
  const auto found = std::ranges::find(vendor_libraries(), name, &VendorLibrary::name);
  if (found == vendor_libraries().end()) fail("{} is not a library that a dry run replaces", name);
  return *found;
}

std::vector<protocol::LibraryStub> stubs_for(const protocol::LibraryExports& exports) {
  std::vector<const CallRow*> rows;
  std::ranges::transform(exports.functions, std::back_inserter(rows), row_of);
  if (!is_nvidia_library(exports.file)) keep_linked_copies(rows);

  std::vector<protocol::LibraryStub> stubs;
  std::map<std::pair<const CallRow*, std::string_view>, std::size_t> positions;
  std::optional<LibraryHeaders> headers;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const CallRow* row = rows[place];
    if (row == nullptr || row->behaviour == "real") continue;
    if (row->behaviour == "as_declared") {
      if (!headers) headers.emplace(exports.file, vendor_library(row->library).prefix);
      protocol::LibraryStub& stub = stubs.emplace_back(stub_from(*row));
      stub.arguments = headers->sizes_given_by(exports.functions[place]);
      stub.behaviour = stub.arguments.empty() ? "lacks" : "answers";
      stub.functions = {place};
      stub = estimating(stub, exports.functions[place]).value_or(stub);
      continue;
    }
    if (auto stub =
            row->behaviour == "answers" ? estimating(stub_from(*row), exports.functions[place]) : std::nullopt) {
      stubs.emplace_back(std::move(*stub)).functions = {place};
      continue;
    }
    const auto [position, is_new] =
        positions.try_emplace({row, checked_parameters(exports.functions[place])}, stubs.size());
    if (is_new) stubs.emplace_back(stub_from(*row)).parameters = position->first.second;
    stubs[position->second].functions.push_back(place);
  }
  return stubs;
}

}  // namespace launchcheck
