#include "judge/sequels.hpp"

#include <utility>

#include "judge/run_report.hpp"

namespace launchcheck {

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
                              {std::string(kUncheckedAdvice)}});
  return failure;
}

}  // namespace launchcheck
