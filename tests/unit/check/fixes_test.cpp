#include "model/fixes/fixes.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "advice/sentences.hpp"
#include "model/check.hpp"
#include "read/text/columns.hpp"

namespace launchcheck {
namespace {

using Choices = std::vector<const char*>;

const std::vector<std::pair<std::string_view, Choices>> kColumnChoices = {
    {"block",
     {"1", "33", "256", "32x16", "32x32", "1000", "2048", "8x8x8", "1x1x65", "0", "64x64", "4294967295x4294967295x9"}},
    {"grid", {"1", "16", "256", "100x100", "70000", "1x70000", "2x2x2", "0", "4294967295x70000x70000"}},
    {"regs", {"8", "17", "33", "64", "65", "130", "255", "300"}},
    {"dynamic_smem", {"1000", "49152", "60000", "120000", "300000"}},
    {"static_smem", {"0", "100", "40000", "60000"}},
    {"opt_in", {"max", "500", "65536", "300000"}},
    {"stack", {"0", "800", "400000", "600000"}},
    {"params", {"8", "300", "4200", "40000"}},
    {"launch_bounds", {"128", "1024"}},
    {"required_block", {"64x2"}},
    {"cluster", {"1", "2", "3", "4x4", "32", "0"}},
    {"required_cluster", {"2", "16"}},
    {"non_portable_cluster", {"1"}},
    {"cooperative", {"1"}},
    {"argument_bytes", {"0", "8", "5000"}},
    {"smem_mode", {"1", "2", "3"}},
    {"cluster_mode", {"1", "2"}},
    {"force_ptx_jit", {"1"}},
    {"disable_ptx_jit", {"1"}},
    {"context_sms", {"0", "8", "16"}},
    {"free_mib", {"0", "1024"}},
    {"tmem_columns", {"512", "1024"}},
    {"compiled_for",
     {"sm_13 compute_13", "compute_20", "sm_52 compute_52", "compute_75", "sm_80", "sm_90a", "sm_100f sm_120"}},
    {"toolkit", {"3.2", "8.0", "11.8", "12.6", "13.0", "13.19", "14.0"}},
    {"driver", {"340.93", "390.87", "470.10", "535.54", "580.65.06", "610.43", "700"}},
};

std::set<Rule> broken_rules(const Verdict& verdict) {
  std::set<Rule> rules;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError) rules.insert(finding.rule);
  }
  return rules;
}

std::string settings_text(const Scenario& scenario) {
  std::string text = scenario.gpu->name;
  for (const Column& column : columns()) text += " " + std::string(column.name) + "=" + column.get(scenario);
  return text;
}

TEST(Fixes, EachClearsItsFindingAndAddsNone) {
  std::mt19937 random(7);
  std::vector<GpuHandle> gpus = generic_gpus();
  for (const char* name : {"H100", "T4", "RTX 4090", "Jetson Orin", "B200", "GTX 1080", "H20", "H100 MIG 1g.10gb"})
    gpus.push_back(resolve_gpus(name).front());
  std::set<Rule> fixed;
  for (int i = 0; i < 20'000; ++i) {
    Scenario scenario{.gpu = gpus[random() % gpus.size()]};
    for (std::size_t c = 0; c < kColumnChoices.size(); ++c) {
      const auto& [column, choices] = kColumnChoices[c];
      if (random() % 10 < (c < 3 ? 8U : 2U)) find_column(column)->set(scenario, choices[random() % choices.size()]);
    }
    const Verdict before = check(scenario);
    ASSERT_EQ(before.fails(), !broken_rules(before).empty()) << settings_text(scenario);
    for (const Finding& finding : before.findings) {
      for (const Fix& fix : finding.fixes) {
        const Verdict after = check(with_change(scenario, fix.change), Fixes::kWithout);
        const auto same = [&](const Finding& other) {
          return other.rule == finding.rule && other.severity == finding.severity;
        };
        const bool cleared = std::ranges::none_of(after.findings, same);
        const bool adds_none = std::ranges::includes(broken_rules(before), broken_rules(after));
        const std::string advice = advice_for(fix);
        ASSERT_TRUE(!advice.empty() && cleared && adds_none && fix.change != Change{})
            << settings_text(scenario) << "\n"
            << advice;
        fixed.insert(finding.rule);
      }
    }
  }
  for (std::size_t index = 0; index < std::size(kRuleNames); ++index) {
    const auto rule = static_cast<Rule>(index);
    const bool about_the_launch = topic_of(rule) == Topic::kLaunch || topic_of(rule) == Topic::kCode;
    EXPECT_EQ(fixed.contains(rule), about_the_launch) << name_of(rule);
  }
}

TEST(Fixes, ASmallerBlockKeepsItsRowsAndWholeWarps) {
  const Architecture& arch = *find_architecture({86});
  EXPECT_EQ(shrink_block(arch, {32, 32}, 896), (Dim3{32, 28}));
  EXPECT_EQ(shrink_block(arch, {1500}, 1024), (Dim3{1024}));
  EXPECT_EQ(shrink_block(arch, {8, 8, 32}, 640), (Dim3{8, 8, 10}));
  EXPECT_EQ(shrink_block(arch, {24, 40}, 640), (Dim3{24, 24}));
  EXPECT_EQ(shrink_block(arch, {2048, 2}, 512), (Dim3{512}));
  EXPECT_EQ(shrink_block(arch, {1, 1, 65}, 1024), (Dim3{1, 1, 64}));
}

// Measured on an H200, which holds 1056 such blocks.
TEST(Cooperative, AGridOfClustersCountsAllTheirBlocks) {
  Scenario scenario{.gpu = resolve_gpus("H200").front(),
                    .launch = {.grid = Dim3{528}, .block = Dim3{256}, .cooperative = true},
                    .stated = {.regs = 16, .required_cluster = Dim3{2}, .blocks_are_clusters = true}};
  EXPECT_EQ(check(scenario).launches, true);
  scenario.launch.grid = Dim3{1056};
  const Verdict verdict = check(scenario);
  EXPECT_EQ(verdict.errors.runtime, 720);
  EXPECT_EQ(verdict.findings.at(0).fixes.at(0).change, (Change{.grid = Dim3{528}}));
}

}  // namespace
}  // namespace launchcheck
