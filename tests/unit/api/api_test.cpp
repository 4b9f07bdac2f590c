// Sees only what a user does. Programs are written against all that is used here, so it must keep compiling.

#include <gmock/gmock.h>

#include <fstream>
#include <launchcheck/launchcheck.hpp>
#include <sstream>
#include <thread>

namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

constexpr const char* kBlur = LAUNCHCHECK_TEST_DATA "/../../examples/blur.fatbin";

TEST(Api, ChecksALaunchOnEachGpu) {
  const auto report =
      launchcheck::check(launchcheck::Binary::read(kBlur),
                         {.gpu = "RTX 2080,Jetson TX2", .kernel = "blur", .grid = {60, 34}, .block = {32, 32}});
  ASSERT_EQ(report.verdicts.size(), 2);
  EXPECT_TRUE(report.fails());
  EXPECT_FALSE(report.fits());
  EXPECT_TRUE(report.verdicts[0].fits());
  EXPECT_EQ(report.verdicts[0].occupancy, 1.0);

  const launchcheck::Verdict& verdict = report.verdicts[1];
  EXPECT_EQ(std::tie(verdict.kernel, verdict.symbol, verdict.gpu, verdict.arch),
            std::tuple("blur(float4 const*, float4*, int, int)", "_Z4blurPK6float4PS_ii", "Jetson TX2", "sm_62"));
  EXPECT_EQ(std::tie(verdict.launches, verdict.estimated, verdict.runtime_error, verdict.driver_error),
            std::tuple(false, false, 701, 701));
  EXPECT_EQ(std::tie(verdict.regs, verdict.static_smem, verdict.max_block, verdict.blocks_per_sm),
            std::tuple(40, 0, 768, 0));
  const launchcheck::Finding& finding = verdict.findings.at(0);
  EXPECT_EQ(std::tie(finding.rule, finding.severity), std::tuple("registers", "error"));
  EXPECT_THAT(finding.fixes.at(0).change, ElementsAre(Pair("block", "32x24"), Pair("grid", "60x46")));
  EXPECT_FALSE(finding.fixes.at(0).safe);
  EXPECT_TRUE(finding.fixes.at(1).safe);
  EXPECT_THAT(report.text(), HasSubstr("\n\nerror[registers]: " + finding.message + "\n"));
  EXPECT_THAT(verdict.text, HasSubstr(finding.notes.at(0)));
}

TEST(Api, EachMemberOfAQueryReachesItsRule) {
  const std::pair<launchcheck::Query, const char*> cases[] = {
      {{.driver = "470.82", .toolkit = "12.6"}, "driver-version"},
      {{.grid = 0}, "grid-size"},
      {{.block = {1, 1, 65}}, "block-size"},
      {{.grid = 16, .cluster = 16}, "cluster"},
      {{.grid = 16, .cluster = 16, .non_portable_cluster = true}, ""},
      {{.dynamic_smem = 64 << 10}, "shared-memory"},
      {{.dynamic_smem = 64 << 10, .opt_in = launchcheck::kOptInMax}, ""},
      {{.dynamic_smem = 64 << 10, .opt_in = 60000}, "shared-memory"},
      {{.grid = 9999, .block = 256, .cooperative = true}, "cooperative"},
      {{.block = 1024, .regs = 65}, "registers"},
      {{.static_smem = 50000}, "shared-memory"},
      {{.stack = 600000}, "local-memory"},
      {{.params = 40000}, "parameters"},
      {{.block = 512, .launch_bounds = 256}, "launch-bounds"},
      {{.block = 64, .required_block = 128}, "launch-bounds"},
      {{.grid = 3, .required_cluster = 2}, "cluster"},
      {{.grid = 3, .required_cluster = 2, .blocks_are_clusters = true}, ""},
      {{.argument_bytes = 16, .params = 8}, "parameters"},
      {{.compiled_for = "sm_80"}, "no-image"},
      {{.dynamic_smem = 64 << 10, .smem_mode = 2}, ""},
      {{.grid = 16, .cluster = 16, .cluster_mode = 2}, ""},
      {{.compiled_for = "sm_90", .force_ptx_jit = true}, "no-image"},
      {{.grid = 100, .block = 256, .cooperative = true, .context_sms = 8}, "cooperative"},
      {{.stack = 4096, .free_mib = 16}, "local-memory"},
      {{.tmem_columns = 1024}, "tensor-memory"},
  };
  for (auto [query, rule] : cases) {
    query.gpu = "H200";
    const launchcheck::Verdict verdict = launchcheck::check(query).verdicts.at(0);
    EXPECT_EQ(verdict.fails() ? verdict.findings.at(0).rule : "", rule) << verdict.text;
  }
}

TEST(Api, ComputesOccupancy) {
  const launchcheck::Occupancy result = launchcheck::occupancy({.gpu = "A100", .block = 256, .regs = 40}).results.at(0);
  EXPECT_EQ(std::tie(result.blocks_per_sm, result.occupancy), std::tuple(6, 0.75));
  EXPECT_THAT(result.limited_by, ElementsAre("registers"));
  EXPECT_EQ(launchcheck::occupancy({.gpu = "sm_90", .block = 32, .barriers = 16}).results.at(0).blocks_per_sm, 4);
  EXPECT_EQ(launchcheck::occupancy({.gpu = "sm_90", .block = 32, .dynamic_smem = 7168, .carveout = 0})
                .results.at(0)
                .blocks_per_sm,
            1);

  const auto best = launchcheck::occupancy(launchcheck::Binary::read(kBlur), {.gpu = "Jetson TX2"}).results.at(0);
  EXPECT_EQ(best.block, launchcheck::Dim3(768));
  EXPECT_THAT(best.best_blocks, Contains(256));
}

TEST(Api, ListsKernelsFromBytes) {
  std::ostringstream bytes;
  bytes << std::ifstream(kBlur).rdbuf();
  const launchcheck::Listing listing = launchcheck::Binary::from_bytes("upload", bytes.str()).list();
  std::vector<std::tuple<std::string, std::string, std::optional<std::int64_t>>> found;
  found.reserve(listing.kernels.size());
  for (const launchcheck::Kernel& kernel : listing.kernels) found.emplace_back(kernel.file, kernel.target, kernel.regs);
  EXPECT_THAT(found, testing::UnorderedElementsAre(std::tuple("upload", "sm_62", 40), std::tuple("upload", "sm_75", 61),
                                                   std::tuple("upload", "compute_75", std::nullopt)));
  EXPECT_TRUE(listing.warnings.empty());
}

TEST(Api, NamesWhatIsWrong) {
  const auto throws = [](const char* part) { return ThrowsMessage<launchcheck::Error>(HasSubstr(part)); };
  EXPECT_THAT([] { launchcheck::Binary::read("absent.so"); }, throws("absent.so"));
  EXPECT_THAT([] { launchcheck::Binary::from_bytes("notes", "plain words"); }, throws("notes"));
  EXPECT_THAT([] { launchcheck::check({.gpu = "RTX 4095"}); }, throws("gpu: no GPU is called `RTX 4095`"));
  EXPECT_THAT([] { launchcheck::check({.gpu = "T4", .block = -32}); }, throws("block: "));
  EXPECT_THAT([] { launchcheck::check(launchcheck::Binary::read(kBlur), {.gpu = "T4", .kernel = "blru"}); },
              throws("blur"));
}

TEST(Api, AnEmptyReportDoesNotFit) { EXPECT_FALSE(launchcheck::Report().fits()); }

TEST(Api, ThreadsShareABinary) {
  const auto binary = launchcheck::Binary::read(kBlur);
  std::vector<std::string> texts(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(texts.size());
    for (auto& text : texts) threads.emplace_back([&] { text = launchcheck::check(binary, {.gpu = "T4"}).text(); });
  }
  EXPECT_THAT(texts, testing::Each(HasSubstr("61 registers")));
}

}  // namespace
