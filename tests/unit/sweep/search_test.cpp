// The search on made-up programs, each a function from a size to the limits that it uses.

#include "sweep/search.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <random>

namespace launchcheck {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::StartsWith;
using Size = std::int64_t;
using Program = std::function<Trial(Size)>;

Size blocks(Size count, Size each) { return (count + each - 1) / each; }
Use rows(Size count, const char* site = "a") { return {site, Measure::kGridY, count, 65535}; }
Use smem(Size bytes, Size limit = 49152, const char* site = "b") { return {site, Measure::kSmem, bytes, limit}; }
Use block(Size threads, const char* site = "c") { return {site, Measure::kBlock, threads, 896}; }

Trial launching(const std::vector<Use>& uses) {
  Trial trial{.uses = uses};
  for (const Use& use : uses) {
    if (use.needed > use.limit) trial.causes.push_back(use.site);
  }
  trial.outcome = trial.causes.empty() ? Outcome::kPasses : Outcome::kFails;
  return trial;
}

Trial rejected(const char* why = "no") { return {.outcome = Outcome::kFails, .causes = {why}}; }
Trial timed_out() { return {.outcome = Outcome::kUnknown, .causes = {"time"}, .cutoff = Cutoff::kTime}; }

/// Its cache takes a tenth more than its tensors, and is given back when the memory is full.
Trial allocating(Size bytes) {
  constexpr Size kTotal = 80'000'000'000;
  const Size cached = blocks(bytes + bytes / 10, 1 << 21) << 21;
  Trial trial{.uses = {{"", Measure::kDeviceMemory, std::min(cached, kTotal), kTotal, cached > kTotal}}};
  if (bytes <= kTotal) return trial;
  trial.outcome = Outcome::kFails;
  trial.causes = {"memory"};
  trial.failure = {.rule = Rule::kDeviceMemory};
  return trial;
}

struct Swept {
  std::vector<std::string> ranges;
  std::size_t runs;
  std::string order;
};

Swept sweep(const Program& program, const Sizes& sizes = {}, std::size_t most_runs = SIZE_MAX) {
  std::vector<Trial> trials;
  for (auto next = next_sizes(sizes, trials); !next.empty() && trials.size() < most_runs;
       next = next_sizes(sizes, trials)) {
    for (const Size size : next) {
      EXPECT_TRUE(size >= sizes.from && size <= sizes.to && size % sizes.step == 0) << size;
      EXPECT_EQ(std::ranges::count(trials, size, &Trial::size), 0) << size;
      trials.emplace_back(program(size)).size = size;
    }
  }
  Swept swept{.ranges = {}, .runs = trials.size(), .order = {}};
  for (const Trial& trial : trials) swept.order += " " + std::to_string(trial.size);
  Size next = sizes.from;
  for (const Range& range : ranges_of(sizes, trials)) {
    EXPECT_EQ(range.from, std::exchange(next, range.to + sizes.step));
    EXPECT_TRUE(range.trials.empty() || (range.trials[0]->size == range.from && range.trials.back()->size == range.to));
    swept.ranges.push_back(std::string(range.trials.empty() ? "untried" : name_of(range.outcome())) + " " +
                           std::to_string(range.from) + "-" + std::to_string(range.to));
  }
  return swept;
}

void expect_limit(const Program& program, Size largest, std::size_t most_runs) {
  const Swept swept = sweep(program);
  EXPECT_THAT(swept.ranges, ElementsAre("passes 1-" + std::to_string(largest),
                                        StartsWith("fails " + std::to_string(largest + 1) + "-")));
  EXPECT_LE(swept.runs, most_runs) << largest << " after" << swept.order;
}

TEST(Search, GoesStraightToALimitThatAUseGrowsToward) {
  expect_limit([](Size n) { return launching({rows(12 * n)}); }, 5461, 7);
  expect_limit([](Size n) { return launching({rows(blocks(n, 16))}); }, 1'048'560, 8);
  expect_limit([](Size n) { return launching({rows(blocks(n, 48))}); }, 3'145'680, 10);
  expect_limit([](Size n) { return launching({smem(4 * n * n, 232'448)}); }, 241, 6);
  expect_limit([](Size n) { return launching({rows(blocks(n, 16)), smem(n / 16 * 4)}); }, 196'623, 9);
}

TEST(Search, FindsAWindowBetweenSizesThatPass) {
  for (const char* other_site : {"c", "d"}) {
    EXPECT_THAT(sweep([&](Size n) { return launching({n <= 1024 ? block(n) : block(256, other_site)}); }).ranges,
                ElementsAre("passes 1-896", "fails 897-1024", "passes 1025-2147483647"));
  }
}

TEST(Search, FindsAWindowFromAnyStart) {
  const auto program = [](Size n) { return launching({block(n <= 1024 ? n : 256)}); };
  for (const Size from : {2, 15, 16, 17, 100, 256, 600})
    EXPECT_THAT(sweep(program, {from}).ranges, Contains("fails 897-1024")) << from;
  EXPECT_THAT(sweep(program, {128, 1 << 20, 128}).ranges, Contains("fails 1024-1024"));
}

TEST(Search, FindsAWindowOfAKernelThatTheFirstTrialsStepOver) {
  const auto program = [](Size n) {
    return launching({n <= 512 ? block(32) : n <= 4000 ? smem(16 * n) : block(256, "d")});
  };
  EXPECT_THAT(sweep(program).ranges, ElementsAre("passes 1-3072", "fails 3073-4000", "passes 4001-2147483647"));
}

TEST(Search, LeavesAUseThatTheProgramHoldsBack) {
  for (const Size most : {512, 65'528, 65'535}) {
    const Swept swept = sweep([&](Size n) { return launching({rows(std::min(n, most))}); });
    EXPECT_THAT(swept.ranges, ElementsAre("passes 1-2147483647"));
    EXPECT_LE(swept.runs, 11U) << swept.order;
  }
}

TEST(Search, DoesNotChaseAnOptInThatGrowsWithTheUse) {
  expect_limit(
      [](Size n) {
        return launching({smem(8 * n, 232'448), {"e", Measure::kOptIn, 8 * n, 8 * n + 64}});
      },
      29'056, 9);
}

TEST(Search, FindsWhereMemoryRunsOutBehindACache) {
  expect_limit([](Size n) { return allocating(2'000'000'000 + n * 1'500'000'000); }, 52, 8);
  expect_limit([](Size n) { return allocating(13'000'000'000 + n * 6'000'000); }, 11'166, 18);
}

TEST(Search, FindsBothEndsOfTheDoubtAboutMemory) {
  const Swept swept = sweep([](Size n) {
    const Size bytes = 2'000'000'000 + n * 60'000'000;
    Trial trial = allocating(bytes);
    const Use sure{"", Measure::kDeviceMemory, bytes, trial.uses[0].limit, trial.failure.has_value()};
    trial.uses = {sure, {"at worst", sure.measure, bytes + bytes / 100, sure.limit, sure.is_capped}};
    if (trial.failure || trial.uses[1].share() <= 1) return trial;
    return Trial{.outcome = Outcome::kUnknown, .causes = {std::string(kMemoryInDoubt)}, .uses = trial.uses};
  });
  EXPECT_THAT(swept.ranges, ElementsAre("passes 1-1286", "unknown 1287-1300", StartsWith("fails 1301-")));
  EXPECT_LE(swept.runs, 8U) << swept.order;
}

TEST(Search, FindsARoundSizeThatFragmentationFailsBelowTheLargest) {
  const Swept swept = sweep([](Size n) {
    const Size bytes = 13'000'000'000 + n * 5'900'000 + (n > 10'000 && n % 64 == 0 ? 1'700'000'000 : 0);
    Trial trial = allocating(bytes);
    trial.uses = {{"", Measure::kDeviceMemory, bytes, trial.uses[0].limit, trial.failure.has_value()}};
    trial.was_fragmented = trial.uses[0].share() > 0.95;
    return trial;
  });
  EXPECT_THAT(swept.ranges, ElementsAre("passes 1-11071", "fails 11072-11072"));
  EXPECT_LE(swept.runs, 24U) << swept.order;
}

TEST(Search, GivesEachRejectionItsOwnRange) {
  const auto program = [](Size n) { return n < 5 ? rejected("small") : n > 1000 ? rejected("large") : launching({}); };
  EXPECT_THAT(sweep(program).ranges, ElementsAre("fails 1-4", "passes 5-1000", StartsWith("fails 1001-")));
}

TEST(Search, CoversAllThatIsAskedForInSteps) {
  const auto program = [](Size n) { return n == 0 ? rejected() : n > 100'000 ? rejected() : launching({rows(n)}); };
  EXPECT_THAT(sweep(program, {0, 800'000, 8, false}).ranges,
              ElementsAre("fails 0-0", "passes 8-65528", "fails 65536-100000", "fails 100008-800000"));
}

TEST(Search, FindsASuddenHangExactlyButNotASlowOne) {
  EXPECT_THAT(sweep([](Size n) { return n > 700 ? timed_out() : launching({}); }).ranges,
              ElementsAre("passes 1-700", StartsWith("unknown 701-")));
  const Swept slow = sweep([](Size n) { return n > 700 ? timed_out() : Trial{.strain = static_cast<int>(n / 7)}; });
  EXPECT_THAT(slow.ranges, ElementsAre("passes 1-256", "untried 257-4095", StartsWith("unknown 4096-")));
}

TEST(Search, ClaimsNothingOfSizesThatItDidNotGetTo) {
  const auto program = [](Size n) { return n > 100 ? rejected() : launching({}); };
  EXPECT_THAT(sweep(program, {}, 0).ranges, ElementsAre("untried 1-2147483647"));
  EXPECT_THAT(sweep(program, {}, 3).ranges,
              ElementsAre("passes 1-16", "untried 17-255", "fails 256-256", "untried 257-2147483647"));
}

TEST(Search, EndsForAProgramThatFollowsNoRule) {
  const auto program = [](Size n) {
    return std::mt19937_64(n)() % 2 == 0 ? rejected() : launching({rows(n % 60'000)});
  };
  const Swept swept = sweep(program, {1, INT32_MAX, 1, false});
  EXPECT_LE(swept.runs, 60U) << swept.order;
  EXPECT_THAT(swept.ranges.back(), StartsWith("untried"));
}

TEST(Search, DoesNotPassTheSizesBetweenMultiples) {
  const Swept swept = sweep([](Size n) { return n % 8 == 0 ? launching({}) : rejected(); }, {1, 4096, 1, false});
  EXPECT_THAT(swept.ranges, ElementsAre("fails 1-7", "passes 8-8", "fails 9-15", "passes 16-16", "fails 17-23",
                                        "passes 24-24", "fails 25-25", "untried 26-4096"));
  EXPECT_LE(swept.runs, 35U) << swept.order;
}

TEST(Search, FindsWindowsOfRoundedBlocks) {
  const auto in_window = [](const std::function<Size(Size)>& threads, Size end) {
    return sweep([&](Size n) { return launching({block(n <= end ? threads(n) : 256)}); }).ranges;
  };
  EXPECT_THAT(in_window([](Size n) { return blocks(n, 32) * 32; }, 1024),
              ElementsAre("passes 1-896", "fails 897-1024", "passes 1025-2147483647"));
  EXPECT_THAT(in_window([](Size n) { return static_cast<Size>(std::bit_ceil(static_cast<unsigned>(n))); }, 1024),
              ElementsAre("passes 1-512", "fails 513-1024", "passes 1025-2147483647"));
  EXPECT_THAT(in_window([](Size n) { return blocks(n, 4); }, 4096),
              ElementsAre("passes 1-3584", "fails 3585-4096", "passes 4097-2147483647"));
  EXPECT_THAT(in_window([](Size n) { return std::max<Size>(blocks(n, 128) * 32, 128); }, 4096),
              ElementsAre("passes 1-3584", "fails 3585-4096", "passes 4097-2147483647"));
  EXPECT_THAT(in_window([](Size n) { return n * n; }, 32),
              ElementsAre("passes 1-29", "fails 30-32", "passes 33-2147483647"));
  EXPECT_THAT(in_window([](Size n) { return 8 * n; }, 128),
              ElementsAre("passes 1-112", "fails 113-128", "passes 129-2147483647"));
}

TEST(Search, IsExactForRandomTilesInAMedianOfTwelveRuns) {
  std::mt19937 random(7);
  std::vector<std::size_t> runs;
  for (int round = 0; round < 300; ++round) {
    const auto pick = [&](std::initializer_list<Size> from) { return from.begin()[random() % from.size()]; };
    const Size tile = pick({1, 2, 7, 16, 24, 32, 100, 256});
    const Size times = pick({1, 1, 3, 12, 40});
    const Size halo = pick({0, 0, 0, 2, 31});
    const Size shape = pick({0, 1, 2, 3});
    const auto use = [&](Size n) {
      return shape == 0   ? rows(blocks(n + halo, tile) * times)
             : shape == 1 ? rows(blocks(n * times + halo, tile))
             : shape == 2 ? smem((n + halo) / tile * times * 4)
                          : smem(std::min<Size>(n + halo, 1 << 30) * blocks(n, tile) * 4);
    };
    Size largest = 0;
    for (Size stride = 1 << 26; stride > 0; stride /= 2) largest += use(largest + stride).share() <= 1 ? stride : 0;
    const auto program = [&](Size n) { return launching({use(n)}); };
    expect_limit(program, largest, 28);
    runs.push_back(sweep(program).runs);
  }
  std::ranges::sort(runs);
  EXPECT_LE(runs[runs.size() / 2], 12U);
  RecordProperty("median", static_cast<int>(runs[runs.size() / 2]));
}

}  // namespace
}  // namespace launchcheck
