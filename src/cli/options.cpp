#include "cli/options.hpp"

#include <algorithm>

namespace launchcheck {
namespace {

/// By Column::Group.
constexpr std::string_view kGroupTitles[] = {"Where", "Launch", "Kernel (with an INPUT, these replace its numbers)"};

}  // namespace

std::string option_name(const Column& column) {
  std::string name(column.name);
  std::ranges::replace(name, '_', '-');
  return name;
}

Option gpu_option() {
  return {"gpu", "NAME", "\"RTX 4090\", 4090, sm_89, 8.9, all, or a file from deviceQuery; repeatable", kGroupTitles[0],
          true};
}

Option driver_option() { return {"driver", "VERSION", "Driver version, such as 550.54", "Where"}; }

Option host_cpu_option() {
  return {"host-cpu", "CPU", "Such as x86_64 or aarch64 (default: any, unless the GPU comes with one)", "Where"};
}

Option asker_option() {
  return {"for", "WHO",
          "Word the advice for: cuda, cmake, pip, torch, torchscript, triton, numba, cupy, jax, julia, openacc, "
          "kokkos, app"};
}

Option kernel_option() {
  return {"kernel", "PATTERN", "A name, mangled or not, a part of one, or a glob; repeatable", kGroupTitles[1], true};
}

Option all_option() { return {"all", "", "Show every result, not a summary", "Output"}; }

Option registered_only_option() {
  return {"registered-only", "", "Skip code that a library keeps amid its other data"};
}

std::vector<Option> source_options() {
  return {{"flags", "FLAGS", "nvcc flags for a .cu INPUT, such as \"-Iinclude -DN=4\"", "Source", true},
          {"compile-commands", "FILE",
           "Take its flags from here (default: the nearest); with no INPUT, `check` takes every file", "Source"}};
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
  return options + source_options();
}

std::vector<Option> launch_options_without_numbers() {
  auto options = launch_options();
  std::erase_if(options, [](const Option& option) {
    return option.group == kGroupTitles[static_cast<int>(Column::Group::kKernel)];
  });
  return options;
}

std::vector<Option> operator+(std::vector<Option> options, const std::vector<Option>& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

}  // namespace launchcheck
