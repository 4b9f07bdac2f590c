#include "explain/explain.hpp"

#include <algorithm>

#include "advice/wording.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "explain/evidence.hpp"
#include "hardware/gpu_search.hpp"
#include "hardware/releases.hpp"
#include "model/observed.hpp"
#include "read/text/columns.hpp"

namespace launchcheck {
namespace {

bool is_about_code(const PasteExplanation& explanation) {
  return !explanation.causes.empty() && explanation.causes.front().rule &&
         topic_of(*explanation.causes.front().rule) == Topic::kCode;
}

bool is_guess(const std::optional<PastedError>& error) {
  return error && error->message->level == KnownMessage::Level::kGuess;
}

Cells stated_columns(const Scenario& settings) {
  Cells stated;
  for (const Column& column : columns()) {
    if (auto value = column.get(settings); value != column.get(Scenario())) stated.emplace_back(column.name, value);
  }
  return stated;
}

/// Adds the sizes that the error itself states.
void add_stated_sizes(const PastedError& error, Scenario& settings) {
  const auto needed = error.number("needed");
  if (!needed || *needed > UINT32_MAX) return;
  if (error.rule() == Rule::kSharedMemory) {
    settings.launch.dynamic_smem = *needed;
    settings.launch.opt_in = kOptInMax;
  } else if (error.rule() == Rule::kRegisters && !settings.launch.block) {
    settings.launch.block = Dim3{*needed};
  }
}

void take_stated_gpu(const PastedError& error, std::vector<GpuHandle>& gpus) {
  const auto major = error.number("major");
  auto sm = major ? std::optional(*major * 10 + error.number("minor").value_or(0)) : error.number("sm");
  if (sm >= 200) *sm /= 10;  // __CUDA_ARCH__
  const GpuHandle stated = sm && *sm < 200 ? generic_gpu({static_cast<int>(*sm)}) : nullptr;
  if (!stated) return;
  std::erase_if(gpus, [&](const GpuHandle& gpu) { return gpu->arch.capability != stated->arch.capability; });
  if (gpus.empty()) gpus = {stated};
}

/// The newest driver that stops at this CUDA version, so that no older one is blamed without proof.
std::optional<Version> newest_driver_up_to(const Version& cuda) {
  std::optional<Version> newest;
  for (const DriverBranch& branch : driver_branches()) {
    if (branch.max_cuda == cuda && newest < branch.branch) newest = branch.branch;
  }
  return newest;
}

/// Of several kernels, those that the error names. None if it names none, since any of them may have failed.
void keep_named_kernel(std::vector<Scenario>& scenarios, PasteExplanation& explanation) {
  const auto symbol = [](const Scenario& scenario) { return scenario.kernel ? scenario.kernel->symbol : ""; };
  const auto is_one_kernel = [&] {
    return std::ranges::all_of(scenarios, [&](const Scenario& each) { return symbol(each) == symbol(scenarios[0]); });
  };
  if (is_one_kernel()) return;
  const auto named = words(explanation.error->context, " \n:,()<>&[]");
  std::erase_if(scenarios, [&](const Scenario& scenario) {
    const std::string name = lower(scenario.kernel->name);
    const auto plain = words(std::string_view(name).substr(0, name.find_first_of("<(")), " :");
    return plain.empty() || std::ranges::count(named, plain.back()) == 0;
  });
  if (!is_one_kernel()) scenarios.clear();
  if (scenarios.empty()) explanation.notes.emplace_back("the text has several kernels; choose one with --kernel");
}

std::vector<Verdict> explain_verdicts(Request request, PasteExplanation& explanation) {
  if (is_about_code(explanation)) {
    request.inputs.clear();  // a log need not show every image
    request.settings.launch = {};
  } else if (explanation.error) {
    // The code was loaded, whatever the versions and targets in the paste suggest.
    request.settings.driver.reset();
    if (!request.inputs.empty()) request.settings.compiled_for.clear();
  }
  auto scenarios = scenarios_of(request, explanation.notes).all();
  if (explanation.error && request.kernel_patterns.empty() && request.tables.empty())
    keep_named_kernel(scenarios, explanation);
  auto verdicts = check_all(scenarios);
  // Error 9 shows that the runtime is older than CUDA 13, which the model otherwise assumes.
  const bool gave_9 = explanation.error && explanation.error->cuda == find_cuda_error(kInvalidConfiguration);
  if (gave_9) std::ranges::transform(verdicts, verdicts.begin(), before_cuda_13);
  return verdicts;
}

/// Moves to the end each cause that the pasted numbers speak against.
void demote_causes(const std::vector<Verdict>& verdicts, std::vector<ExplainedCause>& causes) {
  const auto holds = [&](const std::optional<Rule>& rule) {
    return !verdicts.empty() && std::ranges::all_of(verdicts, [&](const Verdict& verdict) {
      const Launch& launch = verdict.scenario.launch;
      return verdict.launches == true &&
             ((rule == Rule::kGridSize && launch.grid) || (rule == Rule::kBlockSize && launch.block) ||
              (rule == Rule::kRegisters && launch.block && verdict.resources.regs));
    });
  };
  for (ExplainedCause& cause : causes) {
    if (!cause.certain && holds(cause.rule))
      cause.message = "not with the numbers given, but with others: " + cause.message;
  }
  std::ranges::stable_sort(causes, {}, [&](const ExplainedCause& cause) { return holds(cause.rule); });
}

/// The error shows that there is PTX, so the two versions decide.
void weigh_ptx_version(const Scenario& settings, PasteExplanation& explanation) {
  if (explanation.causes.empty() || explanation.causes.front().rule != Rule::kPtxVersion) return;
  const DriverBranch* branch = settings.driver ? find_driver_branch(*settings.driver) : nullptr;
  if (branch == nullptr || !settings.toolkit || settings.toolkit->release() <= branch->max_cuda) return;
  if (driver_is_newer_than_tables(*settings.driver)) return;
  explanation.causes.resize(1);
  explanation.causes.front().message = formatted("the driver compiles PTX up to CUDA {}, and the toolkit is {}",
                                                 branch->max_cuda.text(), settings.toolkit->text());
  explanation.causes.front().certain = true;
}

/// A failing verdict counts only if it would give the error that was pasted.
const Finding* explaining_finding(const Verdict& verdict, const PasteExplanation& explanation) {
  for (const Finding& finding : verdict.findings) {
    const bool is_suspect = std::ranges::count(explanation.causes, finding.rule, &ExplainedCause::rule) > 0;
    if (finding.severity == Severity::kError && (is_suspect || !explanation.error)) return &finding;
  }
  return nullptr;
}

void put_cause_first(PasteExplanation& explanation, const Finding& finding, std::string_view where) {
  const auto same = std::ranges::find(explanation.causes, finding.rule, &ExplainedCause::rule);
  ExplainedCause cause = same != explanation.causes.end() ? *same : ExplainedCause{finding.rule};
  cause.message = formatted("on {}: {}", where, finding.message);
  cause.certain = true;
  explanation.causes = {cause};
}

void weigh_verdicts(std::vector<Verdict> verdicts, PasteExplanation& explanation) {
  const auto explains = [&](const Verdict& verdict) { return explaining_finding(verdict, explanation) != nullptr; };
  if (const auto found = std::ranges::find_if(verdicts, explains); found != verdicts.end()) {
    put_cause_first(explanation, *explaining_finding(*found, explanation), found->scenario.gpu->label());
    explanation.verdicts = std::move(verdicts);
    return;
  }
  demote_causes(verdicts, explanation.causes);
  for (Verdict& verdict : verdicts) {
    const Scenario& asked = verdict.scenario;
    if (verdict.fails()) {
      explanation.notes.push_back(formatted("on {} these numbers fail too, with another error: {}", asked.gpu->label(),
                                            verdict.findings.front().message));
    } else if (asked.launch.block && (verdict.resources.regs || asked.kernel)) {
      if (explanation.error && verdict.launches == true)
        explanation.notes.push_back(
            formatted("these numbers fit on {}, so they do not explain the error", asked.gpu->label()));
      explanation.verdicts.push_back(std::move(verdict));
    } else if (explanation.error && !explanation.fails() &&
               (explanation.causes.front().rule == Rule::kRegisters || asked.launch != Launch{})) {
      for (const auto& threshold : verdict.thresholds)
        explanation.notes.push_back(formatted("on {}: {}", asked.gpu->label(), threshold));
    }
  }
}

/// With no GPU named, a launch may still break a limit that all of today's GPUs share.
void weigh_on_any_gpu(Request request, PasteExplanation& explanation) {
  constexpr Capability kOldestInUse{50};
  for (const GpuHandle& gpu : generic_gpus()) {
    if (gpu->arch.capability >= kOldestInUse && !gpu->arch.tegra) request.gpus.push_back(gpu);
  }
  request.settings.compiled_for.clear();
  request.inputs.clear();
  request.kernel_patterns.clear();
  auto verdicts = explain_verdicts(request, explanation);
  const auto explains = [&](const Verdict& verdict) { return explaining_finding(verdict, explanation) != nullptr; };
  demote_causes(verdicts, explanation.causes);
  if (verdicts.empty() || !std::ranges::all_of(verdicts, explains)) return;
  const Verdict& example = *std::ranges::min_element(verdicts, {}, [](const Verdict& v) { return v.findings.size(); });
  const Gpu& gpu = *example.scenario.gpu;
  const auto where = "any desktop or server GPU from sm_50" + (gpu.sizes.empty() ? "" : ", such as " + gpu.label());
  put_cause_first(explanation, *explaining_finding(example, explanation), where);
  explanation.verdicts = {example};
}

/// A message that blames an installation, or that is no error at all, gives the launch rules nothing to weigh.
bool may_be_about_launch(const PasteExplanation& explanation, const Launch& launch) {
  if (!explanation.error) return true;
  const auto& rule = explanation.causes.front().rule;
  return rule ? topic_of(*rule) == Topic::kLaunch || topic_of(*rule) == Topic::kCode
              : explanation.causes.size() > 1 && launch.block;
}

/// The build's cure stands with the cause, where it knows the installed release.
void word_verdicts(PasteExplanation& explanation) {
  const bool is_fixed_by_build = is_about_code(explanation) && !explanation.asker->writes_cuda();
  for (Verdict& verdict : explanation.verdicts)
    verdict = addressed_to(*explanation.asker, std::move(verdict), is_fixed_by_build ? Fixes::kWithout : Fixes::kWith);
}

}  // namespace

std::optional<PasteExplanation> explain_paste(std::string_view decoded, Request given, const Asker* asker) {
  const PasteText paste(decoded);
  PastedFacts facts = find_pasted_facts(decoded, paste);
  PasteExplanation explanation{.error = find_pasted_error(paste)};
  // The numbers of a launch tell more than a guess from words does.
  const bool has_launch = facts.settings.launch != Launch{} || given.settings.launch != Launch{};
  if (has_launch && is_guess(explanation.error)) explanation.error.reset();
  explanation.libraries = libraries_in(paste);
  if (asker == nullptr) asker = asker_of_paste(paste, explanation);
  explanation.is_asker_known = asker != nullptr;
  explanation.asker = asker != nullptr ? asker : &asker_named("cuda");
  if (explanation.error) {
    add_stated_sizes(*explanation.error, facts.settings);
    take_stated_gpu(*explanation.error, facts.gpus);
    // Other vendors print capabilities and versions too.
    if (explanation.error->rule() == Rule::kNotCuda) facts = {};
  }
  explanation.notes = facts.notes;
  if (is_guess(explanation.error))
    explanation.notes.emplace_back("launchcheck does not know this message, and goes by its words alone");
  for (const auto& [name, value] : stated_columns(given.settings)) find_column(name)->set(facts.settings, value);
  given.settings = facts.settings;
  given.inputs = std::move(facts.logs);
  if (given.gpus.empty()) given.gpus = facts.gpus;

  explanation.picked_up = stated_columns(given.settings);
  for (const GpuHandle& gpu : given.gpus) {
    // The command has to name it, and deviceQuery may describe a card that the catalogue lacks.
    explanation.picked_up.emplace_back("gpu",
                                       find_gpus(gpu->name).size() == 1 ? gpu->name : gpu->arch.capability.name());
  }
  if (facts.driver_cuda) {
    explanation.picked_up.emplace_back("driver_supports_cuda", facts.driver_cuda->text());
    if (!given.settings.driver) given.settings.driver = newest_driver_up_to(*facts.driver_cuda);
  }
  const Values values = values_known(given, facts, explanation.error);
  if (explanation.error) explanation.causes = weighed_causes(paste, *explanation.error, values);
  weigh_ptx_version(given.settings, explanation);

  const bool may_be_launch = may_be_about_launch(explanation, given.settings.launch);
  if (!explanation.error && given.settings.launch == Launch{} && given.tables.empty()) return std::nullopt;
  if (may_be_launch && (!given.gpus.empty() || !given.tables.empty())) {
    weigh_verdicts(explain_verdicts(given, explanation), explanation);
  } else if (may_be_launch && !explanation.fails()) {
    weigh_on_any_gpu(given, explanation);
  }
  if (!explanation.error && explanation.verdicts.empty()) return std::nullopt;
  word_verdicts(explanation);
  add_next_steps(paste, given, values, explanation);
  return explanation;
}

}  // namespace launchcheck
