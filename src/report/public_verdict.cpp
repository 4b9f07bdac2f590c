#include "report/public_verdict.hpp"

#include "advice/sentences.hpp"
#include "base/text.hpp"
#include "model/cells.hpp"
#include "report/diagnostic.hpp"

namespace launchcheck {
namespace {

api::Finding public_finding(const Finding& finding) {
  api::Finding result{std::string(name_of(finding.rule)), std::string(name_of(finding.severity)), finding.message,
                      finding.notes};
  for (const Fix& fix : finding.fixes) {
    const Cells change = stated_cells(fix.change);
    result.fixes.push_back({advice_for(fix), {change.begin(), change.end()}, fix.safe});
  }
  return result;
}

}  // namespace

api::Verdict plain_result(const Verdict& verdict) {
  const Gpu* gpu = verdict.scenario.gpu.get();
  return {.kernel = verdict.kernel,
          .symbol = verdict.symbol,
          .gpu = gpu != nullptr ? gpu->name : "",
          .arch = gpu != nullptr ? gpu->arch.capability.name() : "",
          .launches = verdict.launches,
          .estimated = verdict.estimated,
          .runtime_error = verdict.errors.runtime,
          .driver_error = verdict.errors.driver,
          .regs = verdict.resources.regs,
          .static_smem = verdict.resources.static_smem,
          .max_block = verdict.max_block,
          .blocks_per_sm = verdict.blocks_per_sm,
          .occupancy = verdict.occupancy};
}

api::Verdict public_verdict(const Verdict& verdict) {
  api::Verdict result = plain_result(verdict);
  result.text = plain_text(diagnostic_of(verdict));
  for (const Finding& finding : verdict.findings) result.findings.push_back(public_finding(finding));
  return result;
}

}  // namespace launchcheck
