#include "cli/command.hpp"

namespace launchcheck {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      check_command(),  list_command(),     occupancy_command(), gpus_command(), run_command(),
      compat_command(), pressure_command(), diff_command(),      fit_command(),  explain_command(),
  };
  return all;
}

}  // namespace launchcheck
