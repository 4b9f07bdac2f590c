#include "explain/explain.hpp"
#include "read/text/decode.hpp"

namespace launchcheck {
namespace {

/// Enough for a traceback and a launcher's report after it. The program has survived what came before.
std::string_view last_lines_of(std::string_view text) {
  constexpr int kMostLines = 200;
  std::size_t start = text.size();
  for (int lines = 0; lines <= kMostLines; ++lines) {
    start = start == 0 ? text.npos : text.rfind('\n', start - 1);
    if (start == text.npos) return text;
  }
  return text.substr(start + 1);
}

/// A warning is often printed by a program that then dies of something else, and a guess may rest on such a line.
bool may_be_fatal(const PastedError& error) {
  using enum KnownMessage::Level;
  const KnownMessage& message = *error.message;
  return message.level == kWarning ? error.cuda != nullptr || message.causes.front().certain : message.level < kGuess;
}

}  // namespace

std::optional<PasteExplanation> explain_last_words(std::string_view output, const GpuHandle& emulated,
                                                   const Asker* asker) {
  Request given;
  if (emulated) given.gpus = {emulated};
  const std::string text = decode_text(output).value_or("");
  auto explanation = explain_paste(last_lines_of(text), std::move(given), asker);
  if (!explanation || !explanation->error || !may_be_fatal(*explanation->error)) return std::nullopt;
  // In a dry run, a driver that lacks a function or a tool is our own.
  if (emulated && explanation->error->cuda == nullptr && explanation->error->rule() == Rule::kDriverVersion)
    return std::nullopt;
  // The run itself has just been made.
  if (explanation->command.starts_with("launchcheck run")) explanation->command.clear();
  return explanation;
}

}  // namespace launchcheck
