#include "base/format.hpp"
#include "base/text.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {

std::string describe_flags(const SourceFlags& source) {
  const std::string flags = source.flags.empty() ? "no flags" : formatted("`{}`", join(source.flags, " "));
  if (!source.compile_commands.empty())
    return formatted("{}: compiled {}with {}, following {}", source.file,
                     source.compiler.empty() ? "" : "by " + source.compiler + " ", flags, source.compile_commands);
  if (!source.flags.empty()) return formatted("{}: compiled with {}", source.file, flags);
  return source.file + ": compiled with no flags, as no compile_commands.json names it; give its build's with --flags";
}

void write_sources(JsonWriter& json, const std::vector<Input>& inputs) {
  json.key("sources").open_array();
  for (const Input& input : inputs) {
    const auto& source = input.compiled_with;
    if (!source) continue;
    const auto database = source->compile_commands.empty() ? std::nullopt : std::optional(source->compile_commands);
    json.open_object().field("file", source->file).field("flags", source->flags);
    json.field("compile_commands", database).close_object();
  }
  json.close_array();
}

}  // namespace launchcheck
