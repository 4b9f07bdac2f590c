#include "read/text/compile_commands.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {

std::vector<CompileCommand> read_compile_commands(const std::string& file, std::string_view bytes) {
  std::vector<CompileCommand> commands;
  const std::string text = decode_text(bytes).value_or("");
  in_context(file, [&] { require_shallow_json(text); });
  try {
    for (const auto& entry : nlohmann::json::parse(text)) {
      const auto directory = std::filesystem::path(file).parent_path() / entry.at("directory").get<std::string>();
      commands.push_back({directory.generic_string(),
                          (directory / entry.at("file").get<std::string>()).generic_string(),
                          entry.contains("arguments") ? entry["arguments"].get<std::vector<std::string>>()
                                                      : shell_words(entry.at("command").get<std::string>())});
    }
  } catch (const nlohmann::json::exception& error) {
    fail("{}: not a compilation database: {}", file, error.what());
  }
  return commands;
}

std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> result;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      in_word = false;
      continue;
    }
    if (!in_word) result.emplace_back();
    in_word = true;
    const bool escapes = c == '\\' && i + 1 < line.size() &&
                         (quote == 0 || (quote == '"' && (line[i + 1] == '"' || line[i + 1] == '\\')));
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else {
      result.back() += line[escapes ? ++i : i];
    }
  }
  if (quote != 0) fail("a quotation mark is never closed in `{}`", line);
  return result;
}

}  // namespace launchcheck
