#include "packages/tables.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/glob.hpp"
#include "base/text.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

PackageStatus status_in(const TableRow& row, std::string_view column) {
  return static_cast<PackageStatus>(std::ranges::find(kPackageStatusNames, row.text(column)) -
                                    std::begin(kPackageStatusNames));
}

const std::vector<CudaLibrary>& cuda_libraries() {
  static constexpr char kTable[] =
#include "embedded/cuda_libraries.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return CudaLibrary{row.text("library"),          {row.text("cuda_11"), row.text("cuda_12"), row.text("cuda_13")},
                       split(row.text("dlls"), '|'), row.text("pip_12"),
                       row.text("pip_13"),           row.text("conda"),
                       row.version("dropped_in"),    row.optional_capability("oldest_cc")};
  });
  return all;
}

}  // namespace

std::string CudaLibrary::soname(int major, bool for_windows) const {
  const auto index = static_cast<std::size_t>(major - kFirstMajor);
  if (for_windows) return index < dlls.size() && !dlls[index].empty() ? formatted("{}.dll", dlls[index]) : "";
  return index < numbers.size() && !numbers[index].empty() ? formatted("{}.so.{}", stem, numbers[index]) : "";
}

std::optional<int> CudaLibrary::major_of(std::string_view soname) const {
  const bool is_dll = soname.ends_with(".dll");
  const auto& known = is_dll ? dlls : numbers;
  const auto number = is_dll ? soname.substr(0, soname.find('.'))
                             : soname.substr(std::min(soname.size(), stem.size() + std::string_view(".so.").size()));
  if (has_own_releases() || number.empty() || std::ranges::count(known, number) != 1) return std::nullopt;
  return kFirstMajor + static_cast<int>(std::ranges::find(known, number) - known.begin());
}

std::string CudaLibrary::distribution(int major, bool for_conda) const {
  if (for_conda) return std::string(split(conda, '|').front());
  std::string name(major > 12 ? pip_13 : pip_12);
  if (const auto at = name.find("-cu1"); at != name.npos) name.replace(at + 3, 2, std::to_string(major));
  return name;
}

const PackageFacts* facts_of(std::string_view distribution) {
  static constexpr char kTable[] =
#include "embedded/packages.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return PackageFacts{row.text("package"),
                        row.text("distributions"),
                        row.text("cpu_only_without"),
                        row.text("cuda_stated_in"),
                        row.text("cuda_key"),
                        row.text("cuda_follows"),
                        row.text("comes_with"),
                        row.text("picks_among"),
                        row.text("optional"),
                        row.text("opens"),
                        row.optional_capability("oldest_cc"),
                        row.text("preload_call").empty(),
                        row.text("preload_call") == "none" ? "" : row.text("preload_call"),
                        row.version("same_cuda_until")};
  });
  const auto found =
      std::ranges::find_if(all, [&](const auto& row) { return any_glob_matches(row.distributions, distribution); });
  return found != all.end() ? &*found : nullptr;
}

const std::vector<PackageBuild>& package_builds() {
  static constexpr char kTable[] =
#include "embedded/package_builds.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return PackageBuild{row.text("package"),         row.text("installer") == "conda",
                        row.version("cuda").value(), row.version("from_release").value(),
                        row.version("to_release"),   row.text("skipped"),
                        row.text("platforms"),       row.text("targets"),
                        row.text("requirement"),     row.text("index")};
  });
  return all;
}

const std::vector<PackagePython>& package_pythons() {
  static constexpr char kTable[] =
#include "embedded/package_pythons.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return PackagePython{row.text("package"), row.version("python").value(), row.version("from_release").value(),
                         row.version("to_release")};
  });
  return all;
}

const BuildRecipe& build_recipe_of(std::string_view distribution) {
  static constexpr char kTable[] =
#include "embedded/build_recipes.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return BuildRecipe{row.text("package"), row.text("variables"), row.optional_capability("oldest_cc")};
  });
  return *std::ranges::find_if(all, [&](const auto& row) { return glob_matches(row.package, distribution); });
}

const std::vector<PackageConflict>& package_conflicts() {
  static constexpr char kTable[] =
#include "embedded/package_conflicts.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return PackageConflict{row.text("package"), row.version("from_release").value(), row.version("to_release").value(),
                           row.text("beside"),  row.version("beside_from").value(),  row.text("effect")};
  });
  return all;
}

const std::vector<RuntimeCompiler>& runtime_compilers() {
  static constexpr char kTable[] =
#include "embedded/runtime_compilers.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return RuntimeCompiler{
        row.text("package"), row.version("from_release"),  row.optional_capability("from_cc"), row.text("compiler"),
        row.text("file"),    status_in(row, "if_missing"), status_in(row, "if_too_old")};
  });
  return all;
}

const CudaLibrary* find_cuda_library(std::string_view file) {
  const std::string_view stem = file.substr(0, file.find('.'));
  const auto found = std::ranges::find_if(cuda_libraries(), [&](const CudaLibrary& library) {
    return file.ends_with(".dll") ? !stem.empty() && std::ranges::count(library.dlls, stem) > 0 : library.stem == stem;
  });
  return found != cuda_libraries().end() ? &*found : nullptr;
}

const CudaLibrary* library_in_distribution(std::string_view name) {
  const auto found = std::ranges::find_if(cuda_libraries(), [&](const CudaLibrary& library) {
    return name == library.pip_13 || name == library.pip_12 || name == library.distribution(11, false) ||
           any_glob_matches(library.conda, name);
  });
  return found != cuda_libraries().end() ? &*found : nullptr;
}

}  // namespace launchcheck
