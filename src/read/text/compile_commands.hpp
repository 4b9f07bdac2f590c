#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

struct CompileCommand {
  std::string directory;
  std::vector<std::string> arguments;
};

/// The entry of a compile_commands.json for `source`, if it has one.
std::optional<CompileCommand> compile_command_for(const std::string& file, std::string_view bytes,
                                                  const std::string& source);

/// Splits at blanks, minding quotes and backslashes as a shell does. Nothing is expanded.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace launchcheck
