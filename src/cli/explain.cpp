#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/request.hpp"
#include "read/text/decode.hpp"
#include "report/commands.hpp"

namespace launchcheck {
namespace {

/// The file that the operands name; empty if they are the text itself.
std::string file_to_explain(const std::vector<std::string>& operands) {
  if (operands.empty()) return "-";
  std::error_code ignored;
  const bool is_file = operands.size() == 1 && (operands[0] == "-" || std::filesystem::exists(operands[0], ignored));
  return is_file ? operands[0] : "";
}

PasteExplanation explain_operands(const Arguments& arguments) {
  const std::string file = file_to_explain(arguments.operands);
  const std::string place = file.empty() ? "the text" : file == "-" ? "standard input" : file;
  Arguments options = arguments;
  options.operands.clear();
  Warnings warnings;
  Request given = request_from(options, warnings);
  show_warnings(warnings);
  const auto text = decode_text(file.empty() ? join(arguments.operands, " ") : read_file(file));
  if (!text) fail("{} is not text; `launchcheck check` reads binaries", place);
  if (auto explanation = explain_paste(*text, std::move(given), asker_from(arguments))) return std::move(*explanation);
  if (file.empty() && words(*text).size() == 1) {
    fail("`{}` is no file, CUDA error or rule; the rules are {}", shortened(*text, 80),
         list_in_words({std::begin(kRuleNames), std::end(kRuleNames)}));
  }
  if (contains(*text, "ptxas info")) {
    fail("{} holds no CUDA error, but a build log; `launchcheck check {} --gpu GPU --block SIZE` judges its kernels",
         place, file.empty() ? "FILE" : shell_word(file));
  }
  fail(
      "{} holds no CUDA error that launchcheck knows; if a kernel fails in silence, `launchcheck run -- YOUR_PROGRAM` "
      "shows each launch that was refused",
      place);
}

int run_explain(const Arguments& arguments) {
  const bool as_json = arguments.format() == "json";
  std::string rule = lower(join(arguments.operands, "-"));
  std::ranges::replace(rule, '_', '-');
  if (std::ranges::count(kRuleNames, rule) > 0) {
    Output output = open_report(arguments);
    (as_json ? write_rule_page_json : print_rule_page)(output, rule);
    output.finish();
    return kExitFine;
  }
  const PasteExplanation explanation = explain_operands(arguments);
  Output output = open_report(arguments);
  (as_json ? write_explanation_json : print_explanation)(output, explanation);
  output.finish();
  return explanation.fails() ? kExitLaunchFails : kExitFine;
}

}  // namespace

Command explain_command() {
  auto options = launch_options();
  std::erase_if(options, [](const Option& option) { return option.group == "Source"; });
  options.push_back(asker_option());
  return {"explain",
          "What a pasted error means, or what a rule says",
          {"TEXT|FILE|-", "a message, traceback or log, or a rule's name; by default, standard input"},
          options,
          {"text", "json"},
          {R"(explain "too many resources requested for launch" --gpu T4 --block 32x32)", "explain crash.log",
           "explain registers"},
          run_explain};
}

}  // namespace launchcheck
