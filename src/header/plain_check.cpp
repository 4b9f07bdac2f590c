#include "header/plain_check.hpp"

#include "header/live_check.hpp"

namespace launchcheck {
namespace {

Dim3 extent_of(const std::int64_t (&sizes)[3]) { return Dim3{sizes[0], sizes[1], sizes[2]}; }

Resources resources_in(const api::detail::PlainFacts& plain) {
  Resources resources;
  resources.regs = plain.regs;
  resources.static_smem = plain.static_smem;
  resources.stack = plain.stack;
  resources.explicit_cluster = plain.explicit_cluster;
  if (plain.required_cluster[0] > 0) resources.required_cluster = extent_of(plain.required_cluster);
  return resources;
}

LiveFacts live_facts_in(const api::detail::PlainFacts& plain) {
  LiveFacts facts;
  facts.gpu = plain.gpu;
  if (plain.capability != 0) facts.capability = Capability{plain.capability};
  facts.size = {plain.sms, plain.memory};
  facts.runtime = {plain.runtime / 1000, plain.runtime % 1000 / 10};
  facts.symbol = plain.symbol;
  if (plain.kernel_loads) facts.resources = resources_in(plain);
  facts.max_block = plain.max_block;
  facts.max_dynamic_smem = plain.max_dynamic_smem;
  facts.one_warp_blocks = plain.one_warp_blocks;
  facts.launch.grid = extent_of(plain.grid);
  facts.launch.block = extent_of(plain.block);
  if (plain.cluster[0] != 0 || plain.cluster[1] != 0 || plain.cluster[2] != 0) {
    facts.launch.cluster = extent_of(plain.cluster);
  }
  facts.launch.dynamic_smem = plain.dynamic_smem;
  facts.launch.cooperative = plain.cooperative;
  facts.launch.non_portable_cluster = plain.non_portable_cluster;
  if (plain.carveout >= 0) facts.launch.carveout = plain.carveout;
  facts.location = {plain.file, plain.line, plain.function};
  if (plain.error != 0) facts.error = plain.error;
  return facts;
}

}  // namespace

void check_plain(const api::detail::PlainFacts& facts, api::detail::TakeField take, void* verdict) {
  using Name = api::detail::VerdictField;
  std::size_t at_finding = 0;
  std::size_t at_item = 0;
  const auto give = [&](Name name, const std::string& text, double number = 0, const char* column = "") {
    const api::detail::PlainField field{name, number, text.c_str(), column, at_finding, at_item};
    take(verdict, &field);
  };
  const api::Verdict found = check_live(live_facts_in(facts));
  api::detail::declare_result([&]<typename Value>(int number, const char* /*name*/, Value api::Verdict::*member) {
    const Value& value = found.*member;
    if constexpr (std::is_same_v<Value, std::string>) {
      give(static_cast<Name>(number), value);
    } else if (const std::optional<double> known = value) {
      give(static_cast<Name>(number), "", *known);
    }
  });
  give(Name::kText, found.text);
  give(Name::kFindingCount, "", static_cast<double>(found.findings.size()));
  for (; at_finding < found.findings.size(); ++at_finding) {
    const api::Finding& finding = found.findings[at_finding];
    give(Name::kRule, finding.rule);
    give(Name::kSeverity, finding.severity);
    give(Name::kMessage, finding.message);
    give(Name::kNoteCount, "", static_cast<double>(finding.notes.size()));
    for (at_item = 0; at_item < finding.notes.size(); ++at_item) give(Name::kNote, finding.notes[at_item]);
    give(Name::kFixCount, "", static_cast<double>(finding.fixes.size()));
    for (at_item = 0; at_item < finding.fixes.size(); ++at_item) {
      const api::Fix& fix = finding.fixes[at_item];
      give(Name::kFix, fix.message, fix.safe ? 1 : 0);
      for (const auto& cell : fix.change) give(Name::kChange, cell.second, 0, cell.first.c_str());
    }
  }
}

}  // namespace launchcheck
