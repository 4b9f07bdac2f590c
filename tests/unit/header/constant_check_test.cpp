#include <gtest/gtest.h>

#include <random>

// These tests link no CUDA runtime. The linter still sees the whole header here.
#ifndef __clang_analyzer__
#define LAUNCHCHECK_RULES_ELSEWHERE
#endif
#include "header/cuda.hpp"
#include "model/check.hpp"
#include "report/public_verdict.hpp"

namespace launchcheck {
namespace {

static_assert(api::fits(86, {.block = {32, 32}, .regs = 64}));
static_assert(api::broken_rule(86, {.block = {32, 32}, .regs = 65}) == "registers");
static_assert(api::broken_rule(62, {.block = 1024, .regs = 40}) == "registers");
static_assert(api::broken_rule(121, {.block = {1, 1, 65}}) == "block-size");
static_assert(api::broken_rule(90, {.dynamic_smem = 64 << 10}) == "shared-memory");
static_assert(api::fits(90, {.dynamic_smem = 227 << 10, .opted_in = true}));
static_assert(!api::fits(86, {.dynamic_smem = 100 << 10, .opted_in = true}));
static_assert(api::blocks_per_sm(80, {.block = 256, .regs = 40}) == 6);

TEST(ConstantCheck, AgreesWithTheRulesOnEveryArchitecture) {
  std::mt19937 random(8);
  const auto one_of = [&](std::initializer_list<std::int64_t> values) {
    return values.begin()[random() % values.size()];
  };
  for (const GpuHandle& gpu : generic_gpus()) {
    const Architecture& arch = gpu->arch;
    for (int round = 0; round < 150; ++round) {
      const api::BlockNeeds needs{
          .block = {one_of({0, 1, 32, 33, 256, 512, 1024, 1025}), one_of({1, 1, 1, 2}), one_of({1, 1, 1, 1, 64, 65})},
          .regs = one_of({0, 16, 32, 33, 63, 64, 65, 128, 255, 256}),
          .static_smem = one_of({0, 0, 100, arch.smem_per_block, arch.smem_per_block + 1}),
          .dynamic_smem =
              one_of({0, 0, 1, arch.smem_per_block, arch.smem_per_block_optin - 100, arch.smem_per_block_optin}),
          .opted_in = random() % 2 == 0};
      Scenario scenario{.gpu = gpu, .stated = {.regs = needs.regs, .static_smem = needs.static_smem}};
      scenario.launch = {.block = Dim3{needs.block.x, needs.block.y, needs.block.z},
                         .dynamic_smem = needs.dynamic_smem};
      if (needs.opted_in) scenario.launch.opt_in = needs.dynamic_smem;
      const Verdict verdict = check(scenario, Fixes::kWithout);
      ASSERT_EQ(api::broken_rule(arch.capability.sm, needs), verdict.fails() ? verdict.cause_name() : "") << gpu->name;
      ASSERT_EQ(api::blocks_per_sm(arch.capability.sm, needs), verdict.blocks_per_sm) << gpu->name;
    }
  }
}

TEST(ConstantCheck, GuessesNothing) {
  EXPECT_THROW(api::fits(860, {.block = 32}), std::invalid_argument);
  EXPECT_THROW(api::fits(86, {.block = 32, .regs = -1}), std::invalid_argument);
}

}  // namespace
}  // namespace launchcheck
