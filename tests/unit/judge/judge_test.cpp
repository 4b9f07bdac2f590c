// The judge on lists of events. No process is started, and no file is read.

#include "judge/judge.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "check/recorded.hpp"
#include "check/request.hpp"
#include "hardware/cuda_errors.hpp"

namespace launchcheck {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Kind = protocol::Call::Kind;

constexpr int kRuntime = 13000;
const Resources kHeavy{.regs = 128, .static_smem = 0, .stack = 0};

Scenario h100() { return {.gpu = resolve_gpu_list("H100 SXM").at(0)}; }

/// Every kernel has 128 registers, a stack's one address is a line of app.cu, and nothing is rescued.
struct Program final : ProgramCode, Locator, Rescues {
  KernelHandle kernel(std::uint32_t /*number*/, const std::string& symbol, Capability /*gpu*/, bool /*estimates*/,
                      bool /*forces_jit*/) override {
    return observed_kernel(symbol, "app", kHeavy, std::nullopt);
  }
  KernelHandle kernel_of(const protocol::Observation& seen, Capability gpu) override {
    return kernel(0, seen.call.symbol, gpu, false, false);
  }
  LibrarySupport support_of(const protocol::LibraryUse& /*use*/, const Scenario& /*target*/) override { return {}; }
  Scenario target_of(const protocol::RealDevice& /*device*/) override { return h100(); }

  CallRecord located(CallRecord record, const protocol::Call& call, bool /*in_trouble*/) override {
    record.location = {"app.cu", static_cast<int>(call.site.stack.at(0).offset)};
    return record;
  }
  void remember(const protocol::Call& /*call*/) override {}

  Verdict after_rescue(Verdict unaided, const protocol::KernelCall& /*dry_call*/) override { return unaided; }
  std::optional<Verdict> rescued(const protocol::Observation& /*seen*/) const override { return std::nullopt; }
  Verdict not_rescued(Verdict failure, const protocol::Observation& /*seen*/) override { return failure; }
};

protocol::CallSite at_line(std::uint64_t line) { return {.stack = {{"app", line}}}; }

protocol::Call launch(std::int64_t grid, std::int64_t block, std::uint64_t line, Kind kind = Kind::kLaunch) {
  return {.kind = kind,
          .launch = {.grid = Dim3{grid}, .block = Dim3{block}},
          .symbol = "blur",
          .chevrons = true,
          .site = at_line(line)};
}

class Events {
 public:
  explicit Events(const RunSettings& settings = {h100()})
      : judge(settings,
              {.on_trouble = [this](const Verdict& verdict) { announced.push_back(verdict); },
               .describe = [](const Verdict& verdict) { return std::string(verdict.cause_name()); }},
              *ledger_, program_, program_, program_) {}

  /// Counts a call as a guest does.
  protocol::Reply count(protocol::Reply reply, std::uint64_t times = 1, std::uint64_t handled = 0) {
    ledger_->counters[reply.id] = {times, handled};
    return reply;
  }
  int dry(const protocol::Call& call, std::uint64_t times = 1, std::uint64_t fetched = 0) {
    return count(judge.take(protocol::KernelCall{call, 0, kRuntime}), times, fetched).error;
  }
  void live(const protocol::Call& call, int error) {
    judge.take(protocol::Observation{.call = call,
                                     .id = count({.id = ledger_->take_id(0, false)}, 1, 1).id,
                                     .runtime_error = error,
                                     .device = protocol::RealDevice{},
                                     .resources = kHeavy,
                                     .max_block = 512});
  }
  RunResult end(int exit_status = 0) {
    RunResult result = judge.finish(exit_status);
    result.conclusion = conclusion_of(result, {});
    return result;
  }

 private:
  std::unique_ptr<protocol::Ledger> ledger_ = std::make_unique<protocol::Ledger>();
  Program program_;

 public:
  std::vector<Verdict> announced;
  Judge judge;
};

std::vector<Rule> rules_of(const Verdict& verdict) {
  std::vector<Rule> rules(verdict.findings.size());
  std::ranges::transform(verdict.findings, rules.begin(), &Finding::rule);
  return rules;
}

TEST(Judge, GoodLaunchesShareAVerdictAndFailuresAreKeptApartByLine) {
  Events run;
  EXPECT_EQ(run.dry(launch(1, 256, 10), 5), kSuccess);
  EXPECT_EQ(run.dry(launch(1, 256, 11), 2), kSuccess);
  EXPECT_EQ(run.dry(launch(1, 1024, 12), 1, 1), kOutOfResources);
  EXPECT_EQ(run.dry(launch(2, 1024, 12), 3, 3), kOutOfResources);
  EXPECT_EQ(run.dry(launch(1, 1024, 13), 1, 1), kOutOfResources);
  const RunResult result = run.end();
  EXPECT_EQ(result.verdicts.at(0).call->count, 7);
  ASSERT_EQ(result.failures.size(), 2);
  EXPECT_EQ(result.failures[0].count, 4);
  EXPECT_EQ(run.announced.size(), 2);
  EXPECT_EQ(result.conclusion.outcome, Outcome::kFails);
  EXPECT_EQ(result.conclusion.reason, "5 of 12 launches failed");
}

TEST(Judge, AnErrorIsUncheckedOnlyIfTheProgramCouldHaveFetchedIt) {
  for (const RunSettings& settings : {RunSettings{h100()}, {h100(), true}, {h100(), false, true}}) {
    Events run(settings);
    run.dry(launch(1, 1024, 1));
    EXPECT_EQ(run.end().failures.at(0).unchecked, !settings.aborts && !settings.keeps_going);
    EXPECT_THAT(rules_of(run.announced.at(0)), ElementsAre(Rule::kRegisters));
  }
}

TEST(Judge, ARefusedAllocationFailsTheRunUnlessTheProgramRecovers) {
  for (const bool recovers : {false, true}) {
    Events run;
    run.count(run.judge.take(protocol::OutOfMemory{.site = at_line(3), .bytes = 1ULL << 40}), 1, recovers ? 1 : 0);
    run.dry(launch(1, 32, 4));
    EXPECT_THAT(run.announced, IsEmpty());
    const RunResult result = run.end();
    EXPECT_EQ(result.conclusion.outcome, recovers ? Outcome::kPasses : Outcome::kFails);
    EXPECT_THAT(rules_of(run.announced.at(0)), ElementsAre(Rule::kDeviceMemory));
  }
}

TEST(Judge, AnEmptyLaunchAfterAnUncomputedValueIsUnknown) {
  Events run;
  run.judge.take(protocol::ReadBack{at_line(7)});
  run.dry(launch(0, 32, 8));
  const RunResult result = run.end();
  EXPECT_EQ(result.conclusion.outcome, Outcome::kUnknown);
  EXPECT_THAT(result.conclusion.reason, HasSubstr("first read at app.cu:7"));
}

TEST(Judge, EachPartOfARunStartsAfresh) {
  Events run;
  run.judge.take(protocol::ReadBack{at_line(7), true});
  run.dry(launch(1, 2048, 8));
  EXPECT_EQ(run.end().conclusion.outcome, Outcome::kUnknown);
  run.dry(launch(1, 2048, 8));
  EXPECT_EQ(run.end().conclusion.outcome, Outcome::kFails);
}

TEST(Judge, AFailureThatATestHasAskedForIsItsToReport) {
  Events run;
  run.dry(launch(1, 1024, 1));
  EXPECT_EQ(run.judge.take(protocol::FailureQuery{}), "registers");
  EXPECT_EQ(run.judge.take(protocol::FailureQuery{}), "");
  EXPECT_EQ(run.end().conclusion.outcome, Outcome::kPasses);
}

TEST(Judge, TheGpusAnswerWinsOverTheModel) {
  Events run(RunSettings{});
  run.live(launch(1, 1024, 1), kSuccess);
  const Verdict verdict = run.end().verdicts.at(0);
  EXPECT_EQ(verdict.launches, true);
  EXPECT_EQ(verdict.call->model_agrees, false);
  EXPECT_THAT(verdict.call->remark, HasSubstr("disagrees"));
}

TEST(Judge, AGraphsErrorIsReportedAtItsNode) {
  Events run(RunSettings{});
  run.live(launch(1, 1024, 20, Kind::kGraphNode), kSuccess);
  EXPECT_THAT(run.announced, IsEmpty());
  run.live({.kind = Kind::kGraph}, kOutOfResources);
  const Verdict verdict = run.end().verdicts.at(0);
  EXPECT_EQ(verdict.errors.runtime, kOutOfResources);
  EXPECT_EQ(verdict.call->model_agrees, true);
  EXPECT_EQ(run.announced.at(0).call->location->line, 20);
}

TEST(Judge, ALaunchIntoABrokenCaptureNamesTheCallThatBrokeIt) {
  Events run(RunSettings{});
  run.judge.take(
      protocol::RefusedCall{.site = at_line(30), .function = "cudaMalloc", .error = 900, .breaks_capture = true});
  run.live(launch(1, 32, 31), 901);
  EXPECT_THAT(run.end().verdicts.at(0).call->remark, HasSubstr("`cudaMalloc` at app.cu:30 gave error 900"));
}

TEST(Judge, TheEventsOfOneKindOfRunAreRefusedInTheOther) {
  Events run(RunSettings{});
  EXPECT_ANY_THROW(run.dry(launch(1, 32, 1)));
  EXPECT_ANY_THROW(run.live({.kind = Kind::kAllocation}, kOutOfMemory));
}

}  // namespace
}  // namespace launchcheck
