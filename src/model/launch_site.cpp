#include "model/launch_site.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

/// Empty if the program does make this launch as it was judged.
std::string why_in_doubt(const Situation& at, const Finding& finding) {
  const LaunchSite& site = *at.scenario.site;
  const bool is_shape = finding.rule == Rule::kGridSize || finding.rule == Rule::kBlockSize;
  const bool needs_setting = finding.rule == Rule::kSharedMemory || finding.rule == Rule::kCluster;
  // No GPU takes a bad shape, so only a test of the limit itself can excuse one.
  if (is_shape ? site.tests.sizes : site.tests.device || (needs_setting && site.tests.opt_in))
    return "the launch comes after a test of the device, and so may never be made on this GPU";
  if (finding.rule == Rule::kCluster && site.has_unread_attributes) return "the launch's attributes are not constant";
  const auto is_cured_by_setting = [](const Fix& fix) {
    return fix.safe && (fix.change.opt_in || fix.change.non_portable_cluster);
  };
  if (needs_setting && site.may_be_set_elsewhere && std::ranges::any_of(finding.fixes, is_cured_by_setting))
    return "the opt-in may be in code that was not read; `--compile-commands` with no INPUT reads the whole project";
  return {};
}

}  // namespace

std::string OpenValue::limit_text() const {
  if (input == kBlockInput) return formatted("{} threads", limit);
  if (input == kSmemInput) return formatted("{} bytes of dynamic shared memory", limit);
  return formatted("{} blocks in {}", limit, kInputNames[input].substr(5));
}

std::vector<OpenValue> open_values(const Verdict& verdict) {
  std::vector<OpenValue> values;
  if (!verdict.scenario.site) return values;
  const Situation at(verdict.scenario);
  for (std::size_t input = 0; input < std::size(kInputNames); ++input) {
    const std::int64_t limit = input == kBlockInput  ? at.max_block()
                               : input == kSmemInput ? at.dynamic_smem_limit()
                                                     : grid_limit(at, static_cast<int>(input));
    if (verdict.scenario.site->bounds[input] > limit) values.push_back({input, limit});
  }
  return values;
}

void weigh_site(const Situation& at, Verdict& verdict) {
  const LaunchSite& site = *at.scenario.site;
  std::erase_if(verdict.findings, [&](const Finding& finding) {
    const bool is_accepted = site.accepted.test(static_cast<std::size_t>(finding.rule));
    if (is_accepted) verdict.thresholds.push_back("accepted by a comment: " + finding.message);
    return is_accepted;
  });
  for (Finding& finding : verdict.findings) {
    if (finding.severity != Severity::kError) continue;
    if (std::string doubt = why_in_doubt(at, finding); !doubt.empty()) {
      finding.severity = Severity::kWarning;
      finding.open = true;
      finding.notes.push_back(std::move(doubt));
    } else if (site.from_device) {
      finding.notes.emplace_back("this launch is made from device code, so it fails with no word to the host");
    }
  }
  std::ranges::stable_sort(verdict.findings, {}, &Finding::severity);
  if (!at.scenario.kernel) verdict.thresholds.emplace_back("its kernel is not known, so only the sizes are judged");
  if (!verdict.cause() && (verdict.fails() || !at.scenario.kernel)) {
    verdict.launches.reset();
    verdict.blocks_per_sm.reset();
    verdict.occupancy.reset();
  }
  if (!verdict.launches || site.from_device) verdict.errors = {};
  for (const OpenValue& value : open_values(verdict))
    verdict.thresholds.push_back("fits " + verdict.conditions.emplace_back("up to " + value.limit_text()));
}

}  // namespace launchcheck
