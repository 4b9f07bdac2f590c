#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

inline constexpr int kExitFine = 0;
inline constexpr int kExitLaunchFails = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr std::string_view kExitStatusHelp =
    "0 nothing fails, 1 a launch fails, 2 bad usage or unreadable input";
inline constexpr std::string_view kAbout = "Will this CUDA kernel launch on that GPU? If not, why, and what fixes it?";

struct Option {
  std::string name;             ///< without the dashes
  std::string_view value_name;  ///< empty for a switch
  std::string_view help;
  std::string_view group = "Options";
  bool repeatable = false;
};

/// A parsed command line.
struct Arguments {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>, std::less<>> options;  ///< a switch has a value that means yes

  bool has(std::string_view name) const { return options.contains(name); }
  std::vector<std::string> values(std::string_view name) const {
    return has(name) ? options.find(name)->second : std::vector<std::string>();
  }
  std::string value(std::string_view name, std::string_view otherwise = "") const {
    return has(name) ? values(name).back() : std::string(otherwise);
  }
  std::string format() const { return value("format", "text"); }
};

struct Operands {
  std::string_view name;
  std::string_view help;
  int least = 0;
  int most = 1 << 20;
  bool is_command = false;  ///< the first operand, and all that follows it or `--`, belongs to another program
};

/// One subcommand, as data: parsing, help, completion and the man page are all made from it.
struct Command {
  std::string_view name;
  std::string_view summary;
  Operands operands;
  std::vector<Option> options;  ///< beside --format and --output, which every command has
  std::vector<std::string> formats;
  std::vector<std::string_view> examples;
  int (*run)(const Arguments&);
};

Command check_command();
Command list_command();
Command occupancy_command();
Command gpus_command();
Command run_command();
Command sweep_command();
Command doctor_command();
Command compat_command();
Command pressure_command();
Command diff_command();
Command fit_command();
Command explain_command();
Command completion_command();
Command manual_command();

/// What `run` and `sweep` do, which only Linux can.
int run_program(const Arguments& arguments);
int sweep_program(const Arguments& arguments);

const std::vector<Command>& commands();
/// The command's own options, then --format and --output.
std::vector<Option> options_of(const Command& command);
/// With their dashes, the short one first.
std::vector<std::string> flags_of(const Option& option);
std::string help_of(const Command& command, const Option& option);

/// Runs the command line and returns the exit status.
int run_command_line(int count, const char* const* words);

}  // namespace launchcheck
