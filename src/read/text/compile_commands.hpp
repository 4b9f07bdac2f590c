#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

struct CompileCommand {
  std::string directory;
  std::string file;
  std::vector<std::string> arguments;
};

/// The entries of a compile_commands.json.
std::vector<CompileCommand> read_compile_commands(const std::string& file, std::string_view bytes);

/// Splits at blanks, minding quotes and backslashes as a shell does. Nothing is expanded.
std::vector<std::string> shell_words(std::string_view line);

}  // namespace launchcheck
