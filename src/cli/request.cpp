#include "cli/request.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "hardware/gpu_search.hpp"
#include "hardware/host_cpu.hpp"
#include "model/launch_site.hpp"
#include "read/file_kind.hpp"
#include "read/text/baseline.hpp"
#include "read/text/columns.hpp"
#include "read/text/compile_commands.hpp"
#include "read/text/decode.hpp"
#include "read/text/device_query.hpp"
#include "read/text/values.hpp"
#include "report/verdicts.hpp"
#include "toolkit/local_gpus.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

std::vector<std::string> files_read(const Arguments& arguments) {
  auto files = arguments.values("launches");
  for (const char* option : {"gpu", "compile-commands"})
    std::ranges::copy(arguments.values(option), std::back_inserter(files));
  files.insert(files.end(), arguments.operands.begin(), arguments.operands.end());
  return files;
}

/// An earlier report may lie in the folder that is read, and is replaced like any other.
bool is_code_within(const std::string& path, const std::string& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) return false;
  const auto within = std::filesystem::relative(path, folder, ignored);
  if (within.empty() || *within.begin() == "..") return false;
  std::string start(4096, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return is_named_as_code(path) || start.find('\0') != start.npos || contains(start, "\n.version ");
}

/// The shell turns `--launches rank*.csv` into one option and several operands. A baseline is CSV too, and is an input.
bool is_further_table(const std::string& operand) {
  if (!lower(operand).ends_with(".csv")) return false;
  std::error_code ignored;
  return !std::filesystem::is_regular_file(operand, ignored) ||
         !read_baseline(operand, decode_text(read_file(operand)).value_or(""));
}

/// A file of deviceQuery's output stands for the GPUs in it.
std::vector<GpuHandle> named_or_described(const std::string& value) {
  std::error_code ignored;
  if (value != "-" && (!std::filesystem::exists(value, ignored) || std::filesystem::is_directory(value, ignored)))
    return resolve_gpu_list(value);
  // A command may ask for its GPUs several times, and a pipe can be read only once.
  static std::map<std::string, std::vector<GpuHandle>> described;
  if (described.contains(value)) return described[value];
  Warnings notes;
  const std::string text = decode_text(read_file(value)).value_or("");
  auto gpus = in_context(value, [&] { return read_device_query(text, notes); });
  if (gpus.empty() && (Capability::parse(value) || value == "all" || !find_gpus(value).empty()))
    return resolve_gpu_list(value);
  if (gpus.empty()) fail("{}: not the output of deviceQuery: it has no `CUDA Capability Major` line", value);
  show_warnings(notes);
  return described[value] = gpus;
}

/// The GPUs named; else this machine's; else none.
std::vector<Capability> gpus_to_compile_for(const SourceOptions& options, const std::vector<LaunchTable>& tables) {
  std::set<Capability> gpus(options.gpus.begin(), options.gpus.end());
  const auto add = [&](const std::vector<GpuHandle>& more) {
    for (const GpuHandle& gpu : more) gpus.insert(gpu->arch.capability);
  };
  for (const LaunchTable& table : tables) {
    std::set<std::string_view> names;
    for (const CsvRecord& row : table.rows) names.insert(table.cell(row, "gpu"));
    for (const auto name : names) {
      if (options.gpus.empty() && !name.empty()) add(in_context(table.file, [&] { return resolve_gpu_list(name); }));
    }
  }
  if (gpus.empty()) add(this_machine().gpus);
  return {gpus.begin(), gpus.end()};
}

/// With no GPU, for the targets in the flags, or else nvcc's default.
Input compiled(const std::string& path, const SourceOptions& options, const std::vector<LaunchTable>& tables) {
  const SourceBuild build = source_build(path, options);
  auto gpus = gpus_to_compile_for(options, tables);
  std::set<Capability> own;
  for (const CodeTarget& target : build.targets) own.insert(target.capability);
  if (gpus.empty()) gpus.assign(own.begin(), own.end());
  return compile_source(build, gpus);
}

void show_flags(const Input& input) {
  if (input.compiled_with) std::fprintf(stderr, "note: %s\n", printable(describe_flags(*input.compiled_with)).c_str());
}

/// Takes the source files out of `paths`. Their launches are read unless the command line describes its own.
std::optional<Project> project_in(std::vector<std::string>& paths, const Arguments& arguments, const Request& request) {
  ProjectOptions options{source_options_from(arguments)};
  const bool is_whole_project = paths.empty() && arguments.has("compile-commands");
  const auto sources_start = std::stable_partition(
      paths.begin(), paths.end(), [&](const std::string& path) { return !is_cuda_source(path, options.source); });
  const std::vector<std::string> sources(sources_start, paths.end());
  paths.erase(sources_start, paths.end());
  if (sources.empty() && !is_whole_project) return std::nullopt;
  options.source.gpus = gpus_to_compile_for(options.source, request.tables);
  options.needs_each_gpu = std::ranges::count(arguments.values("gpu"), "all") == 0;
  options.reads_launches = request.tables.empty() && std::ranges::none_of(columns(), [&](const Column& column) {
                             return column.group == Column::Group::kLaunch && arguments.has(option_name(column));
                           });
  return read_project(sources, options);
}

}  // namespace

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
    std::ranges::copy(in_context("--gpu", [&] { return named_or_described(names); }), std::back_inserter(gpus));
  }
  return gpus;
}

const Asker* asker_from(const Arguments& arguments) {
  return arguments.has("for") ? in_context("--for", [&] { return &asker_named(arguments.value("for")); }) : nullptr;
}

std::string_view host_cpu_from(const Arguments& arguments) {
  if (!arguments.has("host-cpu")) return {};
  return in_context("--host-cpu", [&] { return parse_host_cpu(arguments.value("host-cpu")); });
}

std::vector<Capability> capabilities_of(const std::vector<GpuHandle>& gpus) {
  std::set<Capability> capabilities;
  for (const GpuHandle& gpu : gpus) capabilities.insert(gpu->arch.capability);
  return {capabilities.begin(), capabilities.end()};
}

SourceOptions source_options_from(const Arguments& arguments) {
  SourceOptions options{{}, arguments.value("compile-commands"), capabilities_of(gpus_from(arguments))};
  for (const auto& flags : arguments.values("flags"))
    std::ranges::copy(in_context("--flags", [&] { return shell_words(flags); }), std::back_inserter(options.flags));
  return options;
}

std::vector<Input> read_inputs(const std::vector<std::string>& paths, const Arguments& arguments, Warnings& warnings,
                               const std::vector<LaunchTable>& tables) {
  const CodeScope scope = arguments.has("registered-only") ? CodeScope::kRegistered : CodeScope::kAll;
  const SourceOptions options = source_options_from(arguments);
  std::vector<Input> inputs;
  for (const auto& path : paths) {
    inputs.push_back(is_cuda_source(path, options) ? compiled(path, options, tables) : read_input(path, scope));
    std::ranges::copy(inputs.back().warnings, std::back_inserter(warnings));
    // Now, as an error such as "no kernel matches" may follow from what is lost.
    if (inputs.back().incomplete) show_warnings(inputs.back().warnings);
    show_flags(inputs.back());
  }
  return inputs;
}

Request request_from(const Arguments& arguments, Warnings& warnings, std::optional<Project>* project) {
  if (std::ranges::count(files_read(arguments), "-") > 1) fail("standard input can be read only once");
  Request request{.settings = settings_from(arguments),
                  .kernel_patterns = arguments.values("kernel"),
                  .gpus = gpus_from(arguments)};
  for (const std::string_view option : {"grid", "block"}) {
    for (const std::string& size : arguments.values(option)) {
      if (shape_is_likely_a_number(size))
        warnings.push_back(formatted("--{} {} is read as a shape; write a number without a comma", option, size));
    }
  }
  auto tables = arguments.values("launches");
  std::vector<std::string> inputs;
  for (const auto& path : arguments.operands)
    (!tables.empty() && is_further_table(path) ? tables : inputs).push_back(path);
  for (const auto& path : tables) {
    const auto& table =
        request.tables.emplace_back(read_launch_table(path == "-" ? "standard input" : path, read_file(path)));
    warnings.insert(warnings.end(), table.warnings.begin(), table.warnings.end());
  }
  if (project != nullptr) *project = project_in(inputs, arguments, request);
  request.inputs = read_inputs(inputs, arguments, warnings, request.tables);
  if (project == nullptr || !*project) return request;
  for (const SourceFile& file : (*project)->files) {
    request.inputs.push_back(file.input);
    for (const std::string& warning : file.input.warnings) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
    if (file.input.incomplete) show_warnings(file.input.warnings);
    if (!arguments.operands.empty()) show_flags(file.input);
  }
  return request;
}

void refuse_to_overwrite_input(const Arguments& arguments, std::string_view option, const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  for (const auto& file : files_read(arguments)) {
    if (std::filesystem::equivalent(path, file, ignored) || is_code_within(path, file) ||
        std::filesystem::equivalent(path, find_on_path(file), ignored))
      fail("--{}: {} is also an input, and is not overwritten", option, path);
  }
}

void refuse_same_file_as_output(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option) || !arguments.has("output")) return;
  const auto place = [&](std::string_view name) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.value(name), ignored), ignored);
  };
  if (place(option) == place("output") && !place(option).empty())
    fail("--{} and --output name the same file, {}", option, arguments.value(option));
}

Output open_report(const Arguments& arguments) {
  refuse_to_overwrite_input(arguments, "output", arguments.value("output"));
  return Output(arguments.value("output"));
}

void show_warnings(const Warnings& warnings) {
  constexpr std::size_t kMostShown = 20;
  static std::set<std::string> seen;
  std::size_t fresh = 0;
  for (const auto& warning : warnings) {
    if (seen.insert(warning).second && ++fresh <= kMostShown)
      std::fprintf(stderr, "warning: %s\n", printable(warning).c_str());
  }
  if (fresh > kMostShown) std::fprintf(stderr, "warning: %zu more; --format json lists them all\n", fresh - kMostShown);
}

int exit_status(Standing standing) {
  if (standing == Standing::kPasses) return kExitFine;
  if (standing == Standing::kFails) return kExitLaunchFails;
  std::fputs(standing == Standing::kDamaged
                 ? "error: the report is incomplete, as damage in the input or a missing compiler hides some code; see "
                   "the warnings\n"
                 : "error: nothing was checked, as no launch has a kernel to judge on these GPUs\n",
             stderr);
  return kExitBadInput;
}

}  // namespace launchcheck
