#include "base/text.hpp"
#include "cli/command.hpp"

namespace launchcheck {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      check_command(), list_command(),    occupancy_command(),  gpus_command(),     run_command(),
      sweep_command(), doctor_command(),  compat_command(),     pressure_command(), diff_command(),
      fit_command(),   explain_command(), completion_command(), manual_command(),
  };
  return all;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"format", "FORMAT", "", "Output"});
  options.push_back({"output", "FILE", "Write the report to this file, in the format of its extension", "Output"});
  return options;
}

std::vector<std::string> flags_of(const Option& option) {
  if (option.name == "output") return {"-o", "--output"};
  return {"--" + option.name};
}

std::string help_of(const Command& command, const Option& option) {
  return option.name == "format" ? join(command.formats, ", ") : std::string(option.help);
}

}  // namespace launchcheck
