// Each shell's script hands the words before the cursor to `completion --after`, which says what may come next.
// Its first line is `words`, `files` (as well as the words) or `program N` (another program's command line starts at
// word N). Each further line is a word, a tab and its description.

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/request.hpp"
#include "hardware/catalogue.hpp"

namespace launchcheck {
namespace {

// It works with or without the bash-completion package.
constexpr std::string_view kBashScript = R"bash(# Bash completion for launchcheck, from `launchcheck completion bash`.
_launchcheck() {
  local current=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") kind first word paths=
  COMPREPLY=()
  # Bash splits --gpu=T4 into three words.
  [[ $current == = ]] && current=
  local start=${current//[\\\"\']/}
  {
    read -r kind first
    while IFS=$'\t' read -r word _; do
      [[ ${word,,} == "${start,,}"* ]] || continue
      # Inside an open quote, readline adds the closing one.
      [[ $current == [\"\']* ]] || printf -v word %q "$word"
      COMPREPLY+=("$word")
    done
  } < <(command "${COMP_WORDS[0]/#\~/$HOME}" completion bash --after="$(printf '%s\n' . "${before[@]}" ".$start")")
  if [[ $kind == program ]] && declare -F _command_offset >/dev/null; then
    _command_offset "$first"
  elif [[ $kind == program || $kind == files ]]; then
    [[ $first == "$COMP_CWORD" ]] && paths=-c
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "${paths:--f}" -- "$start")
  fi
  return 0
}
complete -F _launchcheck launchcheck
)bash";

constexpr std::string_view kZshScript = R"zsh(#compdef launchcheck
# Zsh completion for launchcheck, from `launchcheck completion zsh`.
_launchcheck() {
  local -a before=(. "${(@)words[2,CURRENT-1]}") lines offers
  compset -P 1 '--*=' && before+=("${IPREFIX%=}")
  before+=(".$PREFIX")
  lines=("${(@f)$(command ${~words[1]} completion zsh --after="${(F)before}")}")
  if [[ $lines[1] == program* ]]; then
    shift ${lines[1]#program } words
    ((CURRENT -= ${lines[1]#program }))
    _normal
    return
  fi
  offers=("${(@)${(@)${(@)lines[2,-1]//:/\\:}/%$'\t'/}/$'\t'/:}")
  local missed=1
  _describe word offers -M 'm:{a-z}={A-Z}' && missed=0
  [[ $lines[1] == files ]] && _files && missed=0
  return missed
}

# Loaded from fpath, this file is the function's first call; sourced, it has to register the function.
if [[ $funcstack[1] == _launchcheck ]]; then
  _launchcheck "$@"
else
  compdef _launchcheck launchcheck
fi
)zsh";

constexpr std::string_view kFishScript = R"fish(# Fish completion for launchcheck, from `launchcheck completion fish`.
function __launchcheck
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l option (string match -r -- '^--[^=]*(?==)' "$current")
    set -l prefix (string match -r -- '^--[^=]*=' "$current")
    set -l rest (string replace -r -- '^--[^=]*=' '' "$current")
    set -l after (string join \n -- . $words[2..] $option ".$rest" | string collect)
    set -l lines (command $words[1] completion fish --after=$after)
    if set -l first (string replace -f 'program ' '' -- $lines[1])
        set -e words[1..$first]
        complete -C (string join -- ' ' (string escape -- $words) "$current")
        return
    end
    test "$lines[1]" = files; and set -a lines (complete -C "__launchcheck_file $rest")
    string join \n -- "$prefix"$lines[2..]
end
complete -c launchcheck -f -a '(__launchcheck)'
)fish";

std::string offer(std::string_view word, std::string_view help = "") { return formatted("{}\t{}\n", word, help); }

template <typename Words = std::initializer_list<std::string_view>>
std::string offers(std::string_view kind, const Words& words = {}) {
  std::string text = formatted("{}\n", kind);
  for (const auto& word : words) text += offer(word);
  return text;
}

/// Capabilities, products and their short forms ("RTX 4090").
std::string gpu_offers() {
  std::set<std::string> names{"all"};
  for (const GpuHandle& gpu : generic_gpus()) names.insert(gpu->arch.capability.name());
  for (const GpuModel& model : catalogue()) {
    names.emplace(model.name);
    for (const std::string_view family : {"GeForce ", "Tesla "}) {
      if (model.name.starts_with(family)) names.emplace(model.name.substr(family.size()));
    }
  }
  return offers("words", names);
}

std::string value_offers(const Command& command, const Option& option) {
  if (option.name == "gpu") return gpu_offers();
  if (option.name == "format") return offers("words", command.formats);
  if (option.name == "method") return offers("words", {"auto", "preload", "cupti"});
  if (option.name == "opt-in") return offers("words", {"max"});
  return offers(option.value_name.starts_with("FILE") || option.value_name == "PATH" ? "files" : "words");
}

std::string operand_offers(const Command& command) {
  if (command.name == "gpus") return gpu_offers();
  if (command.name == "completion") return offers("words", {"bash", "zsh", "fish"});
  if (command.name == "explain") return offers("files", kRuleNames);
  return offers(command.operands.most > 0 ? "files" : "words");
}

/// `typed` has a stand-in for the program's name, the whole words, and the word at the cursor after a full stop.
std::string offers_after(const std::vector<std::string_view>& typed) {
  std::string text = offers("words");
  if (typed.size() <= 2 || typed[1] == "help") {
    for (const Command& command : commands()) text += offer(command.name, command.summary);
    return text + offer("--help", "List the commands") + offer("--version", "Show the version");
  }
  const auto command = std::ranges::find(commands(), typed[1], &Command::name);
  if (command == commands().end()) return text;
  const auto options = options_of(*command);
  auto awaiting = options.end();
  for (std::size_t i = 2; i + 1 < typed.size(); ++i) {
    if (typed[i] == "=") continue;
    if (std::exchange(awaiting, options.end()) != options.end()) continue;
    if (command->operands.is_command && (typed[i] == "--" || !typed[i].starts_with('-')))
      return formatted("program {}\n", typed[i] == "--" ? i + 1 : i);
    if (typed[i] == "--") return operand_offers(*command);
    awaiting = std::ranges::find_if(options, [&](const Option& option) {
      return !option.value_name.empty() && std::ranges::count(flags_of(option), typed[i]) > 0;
    });
  }
  if (awaiting != options.end()) return value_offers(*command, *awaiting);
  if (!typed.back().starts_with(".-"))
    return command->operands.is_command ? formatted("program {}\n", typed.size() - 1) : operand_offers(*command);
  for (const Option& option : options) text += offer(flags_of(option).back(), help_of(*command, option));
  return text + offer("--help", "List the options");
}

int run_completion(const Arguments& arguments) {
  const std::string& shell = arguments.operands.front();
  const auto script = shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : shell == "fish" ? kFishScript : "";
  if (script.empty()) fail("there is completion for bash, zsh and fish, not for `{}`", shell);
  Output output(arguments.value("output"));
  output.write(arguments.has("after") ? offers_after(split(arguments.value("after"), '\n')) : std::string(script));
  output.finish();
  return kExitFine;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Write a shell's completion script",
          {"SHELL", "bash, zsh or fish", 1, 1},
          {{"after", "WORDS", "For those scripts: list what may follow these words"}},
          {"text"},
          {"completion bash", "completion fish -o ~/.config/fish/completions/launchcheck.fish"},
          run_completion};
}

}  // namespace launchcheck
