
#include <algorithm>
#include <set>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "explain/evidence.hpp"
#include "packages/builds.hpp"

namespace launchcheck {
namespace {

bool is_one_of(const std::optional<Rule>& rule, std::initializer_list<Rule> rules) {
  return std::ranges::count(rules, rule) > 0;
}

bool is_about_installation(const std::optional<Rule>& rule) {
  using enum Rule;
  return is_one_of(rule, {kNoImage, kJit, kPtxVersion, kDriverVersion, kHostCpu, kCpuOnly, kMissingLibrary, kMixedCuda,
                          kRuntimeCompiler});
}

/// As pip, conda and PyTorch's collect_env print it. Empty if the paste has none, or several.
std::string pasted_version(const PasteText& paste, std::string_view package) {
  std::string found;
  for (const std::string& pattern : {formatted("{} @", package), formatted("{} version @", package)}) {
    for (const PasteMatch& match : paste.find(pattern)) {
      const std::string_view version = match.captures.front();
      const auto before = paste.before(match, 2);
      const bool is_whole_name = before.empty() || before == "py" ||
                                 !(is_letter(before.back()) || contains("-_", before.substr(before.size() - 1)));
      if (!is_whole_name || !release_in(version)) continue;
      if (!found.empty() && release_in(found) != release_in(version)) return {};
      found = version;
    }
  }
  return found;
}

std::optional<Help> published_build(const PasteText& paste, const Request& known, std::string_view package, Rule rule) {
  const bool is_jetson =
      (known.gpus.size() == 1 && known.gpus.front()->arch.tegra) || paste.has_any("jetson|jetpack|-tegra");
  if (is_jetson)
    return Help{
        advice_for({.remedy = Remedy::kJetPackBuild, .installation = Installation{.package = std::string(package)}})};
  // Every build has code for sm_80, so with no GPU named the driver alone decides.
  const bool needs_no_gpu =
      known.gpus.empty() && known.settings.driver && rule != Rule::kNoImage && rule != Rule::kRuntimeCompiler;
  if (known.gpus.empty() && !needs_no_gpu) return std::nullopt;
  const GpuHandle gpu = needs_no_gpu ? generic_gpu({80}) : known.gpus.front();
  if (std::ranges::any_of(known.gpus,
                          [&](const GpuHandle& other) { return other->arch.capability != gpu->arch.capability; }))
    return std::nullopt;
  BuildQuery wish{.package = package,
                  .version = pasted_version(paste, package),
                  .gpu = gpu,
                  .driver = known.settings.driver,
                  .host_cpu = gpu->host_cpu};
  // With no driver known, CUDA 12 is the safer choice.
  if (!wish.driver) wish.preferred_cuda = 12;
  const auto fix = nearest_build_or_driver(wish);
  if (!fix)
    return Help{
        advice_for({.remedy = Remedy::kNoBuild, .installation = Installation{.package = std::string(package)}})};
  const bool is_installed =
      fix->installation->release.empty() && !wish.version.empty() && fix->change.toolkit == known.settings.toolkit;
  if (is_installed && rule == Rule::kNoImage)
    return Help{
        formatted("that build of {} has code for this GPU, so another package lacks it; reinstall or rebuild that one",
                  package),
        "launchcheck doctor"};
  if (is_installed && rule != Rule::kCpuOnly) return std::nullopt;
  return Help{advice_for(*fix), command_for(*fix->installation)};
}

std::string settling_command(const PasteExplanation& explanation) {
  if (explanation.error && !explanation.error->message->then.empty()) return explanation.error->message->then;
  if (explanation.causes.empty() || (explanation.fails() && !explanation.verdicts.empty())) return "";
  const auto options = [&](std::string_view names) {
    std::string text;
    for (const auto& [name, value] : explanation.picked_up) {
      std::string option(name);
      std::ranges::replace(option, '_', '-');
      if (std::ranges::count(words(names), name) > 0) text += formatted(" --{} {}", option, shell_word(value));
    }
    return text;
  };
  const auto& rule = explanation.causes.front().rule;
  const bool uses_python = explanation.asker->name == "pip" || explanation.asker->like == "pip";
  if (is_about_installation(rule) && uses_python) return "launchcheck doctor" + options("gpu driver");
  if (is_one_of(rule, {Rule::kNoImage, Rule::kJit, Rule::kPtxVersion, Rule::kDriverVersion, Rule::kHostCpu}))
    return "launchcheck compat BINARY_OR_WHEEL" + options("gpu driver");
  if (!rule || topic_of(*rule) != Topic::kLaunch) return "";
  if (explanation.error && explanation.error->number("needed") && rule == Rule::kSharedMemory)
    return "launchcheck check" + (options("gpu").empty() ? " --gpu all" : options("gpu")) +
           options("dynamic_smem opt_in");
  return explanation.fails() ? "" : "launchcheck run -- YOUR_PROGRAM";
}

/// A library's own settings come first, since they are what its user can change. Each is given once.
void add_library_cures(const Values& values, PasteExplanation& explanation) {
  constexpr std::size_t kMostCures = 4;
  std::set<const LibraryCure*> given;
  for (ExplainedCause& cause : explanation.causes) {
    const bool is_first = &cause == explanation.causes.data();
    std::vector<Help> helps;
    for (const KnownMessage* library : explanation.libraries) {
      for (const LibraryCure& cure : library->cures) {
        const bool suits = std::ranges::any_of(words(cure.subjects), [&](std::string_view subject) {
          return subject == cause.rule_name() ||
                 (is_first && explanation.error && subject == explanation.error->message->name);
        });
        if (suits && helps.size() < kMostCures && given.insert(&cure).second)
          std::ranges::move(filled_helps(cure.helps, values), std::back_inserter(helps));
      }
    }
    cause.helps.insert(cause.helps.begin(), helps.begin(), helps.end());
  }
}

}  // namespace

void add_next_steps(const PasteText& paste, const Request& known, const Values& values, PasteExplanation& explanation) {
  const Asker& asker = *explanation.asker;
  for (ExplainedCause& cause : explanation.causes) {
    if (!cause.rule) continue;
    const bool is_first = &cause == explanation.causes.data();
    const bool is_generic = cause.helps.empty() && cause.install.empty();
    const std::string_view package =
        is_generic && is_first &&
                is_one_of(cause.rule, {Rule::kNoImage, Rule::kPtxVersion, Rule::kDriverVersion, Rule::kCpuOnly})
            ? asker.package
            : cause.install;
    const auto build = package.empty() ? std::nullopt : published_build(paste, known, package, *cause.rule);
    const bool is_about_driver = cause.rule == Rule::kDriverVersion || cause.rule == Rule::kPtxVersion;
    // A verdict's own fixes have the numbers.
    const bool has_fixes =
        is_first && cause.certain && std::ranges::any_of(explanation.verdicts, [](const Verdict& verdict) {
          return verdict.fails() && !verdict.findings.front().fixes.empty();
        });
    if (cause.helps.empty() && !has_fixes && (!build || is_about_driver)) {
      if (auto advice = advice_on(cause.rule_name(), asker, values)) cause.helps.push_back({std::move(*advice)});
    }
    // Most who paste an error did not write the kernel.
    if (is_first && is_generic && !explanation.is_asker_known && explanation.error) {
      if (const auto advice = advice_on(cause.rule_name(), asker_named("app"), values))
        cause.helps.push_back({"if the code is not yours: " + *advice});
    }
    if (build) {
      cause.helps.insert(cause.helps.begin(), *build);
    } else if (!cause.install.empty()) {
      cause.helps.push_back(
          {formatted("this gives the `pip install` of {} that suits the GPU and its driver", cause.install),
           "launchcheck doctor"});
    }
  }
  add_library_cures(values, explanation);
  explanation.command = settling_command(explanation);
  const auto names_it = [&](const Help& help) { return help.command == explanation.command; };
  if (!explanation.causes.empty() && std::ranges::any_of(explanation.causes.front().helps, names_it))
    explanation.command.clear();
}

}  // namespace launchcheck
