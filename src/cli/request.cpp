#include "cli/request.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "model/columns.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kGroupTitles[] = {"Where", "Launch", "Kernel (with an INPUT, these replace its numbers)"};

std::string option_name(const Column& column) {
  std::string name(column.name);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::vector<std::string> files_read(const Arguments& arguments) {
  auto files = arguments.values("launches");
  files.insert(files.end(), arguments.operands.begin(), arguments.operands.end());
  return files;
}

}  // namespace

Option gpu_option() {
  return {"gpu", "NAME", "\"RTX 4090\", 4090, sm_89, 8.9 or all; repeatable", kGroupTitles[0], true};
}

Option kernel_option() {
  return {"kernel", "PATTERN", "A name, mangled or not, a part of one, or a glob; repeatable", kGroupTitles[1], true};
}

Option all_option() { return {"all", "", "Show every result, not a summary", "Output"}; }

Option registered_only_option() {
  return {"registered-only", "", "Skip code that a library keeps amid its other data"};
}

std::vector<Option> launch_options() {
  std::vector<Option> options{
      gpu_option(),
      kernel_option(),
      {"launches", "FILE.csv", "A table with one launch a row; repeatable", kGroupTitles[1], true}};
  for (const Column& column : columns()) {
    options.push_back(
        {option_name(column), column.value_name, column.help, kGroupTitles[static_cast<int>(column.group)]});
  }
  return options;
}

std::vector<Option> operator+(std::vector<Option> options, const std::vector<Option>& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Scenario settings_from(const Arguments& arguments) {
  Scenario settings;
  for (const Column& column : columns()) {
    const std::string name = option_name(column);
    if (arguments.has(name)) in_context("--" + name, [&] { column.set(settings, arguments.value(name)); });
  }
  return settings;
}

std::vector<GpuHandle> gpus_from(const Arguments& arguments) {
  std::vector<GpuHandle> gpus;
  for (const auto& names : arguments.values("gpu")) {
    std::ranges::copy(in_context("--gpu", [&] { return resolve_gpu_list(names); }), std::back_inserter(gpus));
  }
  return gpus;
}

std::vector<Capability> capabilities_of(const std::vector<GpuHandle>& gpus) {
  std::set<Capability> capabilities;
  for (const GpuHandle& gpu : gpus) capabilities.insert(gpu->arch.capability);
  return {capabilities.begin(), capabilities.end()};
}

CodeScope scope_from(const Arguments& arguments) {
  return arguments.has("registered-only") ? CodeScope::kRegistered : CodeScope::kAll;
}

std::vector<Input> read_inputs(const std::vector<std::string>& paths, Warnings& warnings, CodeScope scope) {
  std::vector<Input> inputs;
  for (const auto& path : paths)
    std::ranges::copy(inputs.emplace_back(read_input(path, scope)).warnings, std::back_inserter(warnings));
  return inputs;
}

Request request_from(const Arguments& arguments, Warnings& warnings) {
  if (std::ranges::count(files_read(arguments), "-") > 1) fail("standard input can be read only once");
  Request request{.settings = settings_from(arguments),
                  .kernel_patterns = arguments.values("kernel"),
                  .gpus = gpus_from(arguments)};
  // The shell turns `--launches rank*.csv` into one option and several operands.
  auto tables = arguments.values("launches");
  std::vector<std::string> inputs;
  for (const auto& path : arguments.operands)
    (!tables.empty() && lower(path).ends_with(".csv") ? tables : inputs).push_back(path);
  for (const auto& path : tables) {
    const auto& table =
        request.tables.emplace_back(read_launch_table(path == "-" ? "standard input" : path, read_file(path)));
    warnings.insert(warnings.end(), table.warnings.begin(), table.warnings.end());
  }
  request.inputs = read_inputs(inputs, warnings);
  return request;
}

void refuse_to_overwrite_input(const Arguments& arguments, std::string_view option, const std::string& path) {
  for (const auto& file : files_read(arguments)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && std::filesystem::equivalent(path, file, ignored)) {
      fail("--{}: {} is also an input, and is not overwritten", option, path);
    }
  }
}

Output open_report(const Arguments& arguments) {
  refuse_to_overwrite_input(arguments, "output", arguments.value("output"));
  return Output(arguments.value("output"));
}

void show_warnings(const Warnings& warnings) {
  constexpr std::size_t kMostShown = 20;
  std::set<std::string_view> seen;
  for (const auto& warning : warnings) {
    if (seen.insert(warning).second && seen.size() <= kMostShown)
      std::fprintf(stderr, "warning: %s\n", printable(warning).c_str());
  }
  if (seen.size() > kMostShown)
    std::fprintf(stderr, "warning: %zu more; --format json lists them all\n", seen.size() - kMostShown);
}

}  // namespace launchcheck
