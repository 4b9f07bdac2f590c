#include "judge/sequels.hpp"

#include <algorithm>
#include <utility>

#include "advice/askers.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "model/check.hpp"
#include "model/observed.hpp"

namespace launchcheck {
namespace {

std::string cost_of(const Resources& code) {
  if (!code.spill_bytes) return formatted("its stack is {} bytes a thread, spills included", code.stack.value_or(0));
  return code.spill_bytes > 0 ? formatted("it spills {} bytes", *code.spill_bytes) : "it spills nothing";
}

std::string what_was_done(Rule rule, const Scenario& scenario, const std::optional<Resources>& recompiled) {
  if (rule == Rule::kSharedMemory) return "launchcheck set cudaFuncAttributeMaxDynamicSharedMemorySize for the kernel";
  if (rule == Rule::kCluster) return "launchcheck set cudaFuncAttributeNonPortableClusterSizeAllowed for the kernel";
  if (rule == Rule::kPtxVersion)
    return "launchcheck compiled the PTX with ptxas, for " + scenario.gpu->arch.capability.name();
  const Resources code = recompiled.value_or(Resources{});
  return formatted("launchcheck compiled the kernel's PTX with {} a thread; {}",
                   counted(code.regs.value_or(0), "register"), cost_of(code));
}

}  // namespace

Verdict as_graph_node(Verdict failure) {
  failure.call = {.remark = "CUDA takes this into a graph, and gives the error only when the graph is instantiated"};
  failure.launches.reset();
  return failure;
}

bool awaits_its_graph(const Verdict& verdict) { return !verdict.launches && verdict.errors.runtime; }

Verdict with_graph_error(Verdict node, int error) {
  node.launches = false;
  node.call->observed = true;
  node.call->model_agrees = node.errors.driver == error;
  node.errors = {error, error};
  return node;
}

Verdict with_broken_capture(Verdict failure, std::string cause) {
  // The driver was not asked about the kernel, so nothing is known to be wrong with its code.
  std::erase_if(failure.findings, [](const Finding& finding) { return finding.rule == Rule::kNoImage; });
  if (!failure.call) failure.call.emplace();
  failure.call->remark = std::move(cause);
  return failure;
}

Verdict as_doubtful(Verdict failure, const std::string& why) {
  failure.launches.reset();
  failure.errors = {};
  for (Finding& finding : failure.findings) {
    if (std::exchange(finding.severity, Severity::kWarning) != Severity::kError) continue;
    finding.notes = {why};
    finding.fixes.clear();
  }
  return failure;
}

Verdict with_advice(Verdict refused, const MemoryAdvice& advice) {
  Finding& finding = refused.findings.front();
  finding.notes = advice.notes;
  for (const std::string& fix : advice.fixes) finding.fixes.push_back({.remedy = Remedy::kFreeMemory, .sentence = fix});
  return refused;
}

Verdict as_unchecked(Verdict failure) {
  failure.findings.push_back({Rule::kUnchecked,
                              Severity::kWarning,
                              "the program never fetched this launch's error",
                              {advice_on("fetch-error")}});
  return failure;
}

Verdict as_refused(Verdict verdict, const protocol::KernelCall& question) {
  std::erase_if(verdict.findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
  verdict.launches = false;
  verdict.errors = {question.refusal, question.runtime == 0 ? std::optional(question.refusal) : std::nullopt};
  verdict.blocks_per_sm = 0;
  verdict.occupancy = 0;
  if (question.call.kind == protocol::Call::Kind::kLoad) {
    verdict.findings = {{Rule::kNoImage, Severity::kError,
                         formatted("{} is no cubin, PTX or fat binary that can be loaded",
                                   question.call.binary.empty() ? "the module" : question.call.binary)}};
  } else if (question.code) {
    verdict.call = {.remark = question.reason.empty()
                                  ? "this error is about the call or its stream, not the size of the launch"
                                  : question.reason};
  } else {
    verdict.findings = {no_kernel_finding()};
  }
  return verdict;
}

Verdict as_library_failure(Verdict verdict, std::string_view library, const std::string& file, int status) {
  std::erase_if(verdict.findings, [](const Finding& finding) { return finding.severity != Severity::kError; });
  for (Finding& finding : verdict.findings) {
    finding.notes = {formatted("the code is {}'s, in {}; the library's status for this is {}", library, file, status)};
    for (Fix& fix : finding.fixes) {
      if (fix.remedy != Remedy::kAddTarget && fix.remedy != Remedy::kAddTargetWithOlderToolkit) continue;
      fix.remedy = fix.remedy == Remedy::kAddTarget ? Remedy::kNewerLibrary : Remedy::kOlderLibrary;
      fix.safe = false;
    }
  }
  verdict.thresholds.clear();
  verdict.conditions.clear();
  return verdict;
}

Verdict as_rescued(Verdict failure, const Change& change, const std::optional<Resources>& recompiled) {
  Scenario changed = with_change(failure.scenario, change);
  changed.driver.reset();
  if (recompiled) changed.stated.regs = recompiled->regs;
  const Verdict outcome = check(changed, Fixes::kWithout);
  failure.launches = true;
  failure.rescued_from = std::exchange(failure.errors, {kSuccess, kSuccess});
  failure.blocks_per_sm = outcome.blocks_per_sm;
  failure.occupancy = outcome.occupancy;
  // A cooperative grid fails only because no block fits.
  std::erase_if(failure.findings, [](const Finding& finding) {
    return finding.severity != Severity::kError || finding.rule == Rule::kCooperative;
  });
  for (Finding& finding : failure.findings) {
    finding.severity = Severity::kWarning;
    finding.message = "rescued: " + finding.message;
    finding.notes = {what_was_done(finding.rule, failure.scenario, recompiled)};
    if (std::ranges::any_of(finding.fixes, &Fix::safe))
      std::erase_if(finding.fixes, [](const Fix& fix) { return !fix.safe; });
  }
  return failure;
}

Verdict with_note(Verdict failure, std::string note) {
  if (failure.cause()) failure.findings.front().notes.push_back(std::move(note));
  return failure;
}

Verdict of_function(Verdict failure, const std::string& name) {
  failure.symbol = failure.kernel = name;
  return failure;
}

Verdict with_grid(Verdict good, const Dim3& grid) {
  good.scenario.launch.grid = grid;
  return good;
}

}  // namespace launchcheck
