#pragma once

// The options that several commands share.

#include "cli/command.hpp"
#include "read/text/columns.hpp"

namespace launchcheck {

inline constexpr std::string_view kInputHelp =
    "binary, wheel, archive, directory, .cu, PTX or build log; - is standard input";

Option gpu_option();
Option driver_option();
Option host_cpu_option();
Option asker_option();
Option kernel_option();
Option all_option();
Option registered_only_option();
/// --flags and --compile-commands.
std::vector<Option> source_options();
/// Those, --gpu, --kernel, --launches and an option for each column of the launch table.
std::vector<Option> launch_options();
/// The same for a command that takes a kernel's numbers from its code alone.
std::vector<Option> launch_options_without_numbers();
std::vector<Option> operator+(std::vector<Option> options, const std::vector<Option>& more);

/// "dynamic-smem" for the column dynamic_smem.
std::string option_name(const Column& column);

}  // namespace launchcheck
