#include "hardware/gpu_memory.hpp"

#include <gmock/gmock.h>

namespace launchcheck {
namespace {

GpuMemory memory_named(std::string_view name) { return memory_of(*resolve_gpus(name).front()); }

TEST(GpuMemory, ACardHasTheTotalThatCudaReports) {
  const std::pair<std::string_view, int> totals[] = {
      {"T4", 14909},    {"NVIDIA H100 80GB HBM3", 81079}, {"A10G", 22587}, {"A100 80GB", 81152},
      {"B200", 182631}, {"p6-b200.48xlarge", 182631},     {"H20", 97285},  {"A100", 40438}};
  for (const auto& [name, mib] : totals) EXPECT_EQ(memory_named(name).total >> 20, mib) << name;
  EXPECT_EQ(memory_named("GH200").sm_count, 132);
}

TEST(GpuMemory, TheSafeBoundIsBelowEveryKnownTotal) {
  int known = 0;
  for (const GpuModel& product : catalogue()) {
    const GpuMemory real = memory_of(product);
    EXPECT_GT(real.total, 0) << product.name;
    EXPECT_GT(real.sm_count, 0) << product.name;
    if (real.spare > 0 || product.capability.sm >= 103) continue;
    GpuModel unknown = product;
    unknown.name = "unknown";
    EXPECT_LE(memory_of(unknown).total, real.total) << product.name;
    ++known;
  }
  EXPECT_GT(known, 30);
}

TEST(GpuMemory, ASliceHasTheSizeOfItsName) {
  const std::tuple<std::string_view, int, int> slices[] = {{"NVIDIA A100-SXM4-40GB MIG 1g.5gb", 14, 4864},
                                                           {"NVIDIA A100 80GB PCIe MIG 1g.10gb", 14, 9728},
                                                           {"A100 MIG 3g.20gb", 42, 19968},
                                                           {"NVIDIA H100 80GB HBM3 MIG 1g.10gb", 16, 9728},
                                                           {"NVIDIA A10-4Q", 72, 3441},
                                                           {"GRID T4-8Q", 40, 6882}};
  for (const auto& [name, sms, mib] : slices) {
    const GpuMemory memory = memory_named(name);
    EXPECT_EQ(std::pair(memory.sm_count, memory.total >> 20), (std::pair<std::int64_t, std::int64_t>(sms, mib)))
        << name;
  }
}

TEST(GpuMemory, WhatADriverToldWins) {
  const GpuHandle colab = described_gpu("Tesla T4", *find_architecture({75}), {40, std::int64_t{15094} << 20});
  EXPECT_EQ(memory_of(*colab).total >> 20, 15094);
}

TEST(GpuMemory, AnEmulatedGpuKeepsItsFigures) {
  for (const std::string_view name : {"T4", "A100", "H100", "sm_86", "RTX 4060 Ti 16GB", "A100 MIG 2g.10gb", "GB300"}) {
    Gpu gpu = *resolve_gpus(name).front();
    const GpuMemory first = memory_of(gpu);
    gpu.sizes = {{first.sm_count, first.total}};
    const GpuMemory again = memory_of(gpu);
    EXPECT_EQ(std::tie(again.product, again.context, again.doubt, again.spare),
              std::tie(first.product, first.context, first.doubt, first.spare))
        << name;
  }
}

}  // namespace
}  // namespace launchcheck
