#include "hardware/gpu_search.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "base/csv.hpp"
#include "base/text.hpp"
#include "hardware/gpu_name.hpp"

namespace launchcheck {
namespace {

using TypedAndExpected = std::pair<std::string_view, std::string_view>;

std::string capabilities_found(std::string_view typed) {
  std::vector<std::string> capabilities;
  for (const auto& match : find_gpus(typed)) capabilities.push_back(match.models.at(0)->capability.dotted());
  return join(capabilities, " ");
}

std::string products_found(std::string_view typed) {
  std::vector<std::string> names;
  for (const auto& match : find_gpus(typed)) names.push_back(match.name);
  return join(names, "; ");
}

std::set<std::int64_t> sm_counts_found(std::string_view typed) {
  std::set<std::int64_t> counts;
  for (const auto& match : find_gpus(typed)) {
    for (const auto* model : match.models) counts.insert(model->sm_count.value_or(0));
  }
  return counts;
}

std::vector<std::string> csv_file_column(const std::string& path, std::string_view column) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const auto records = parse_csv(text.str());
  const auto& header = records.at(0).cells;
  const auto index = static_cast<std::size_t>(std::ranges::find(header, column) - header.begin());
  std::vector<std::string> cells;
  for (std::size_t i = 1; i < records.size(); ++i) cells.push_back(records[i].cells.at(index));
  return cells;
}

TEST(GpuSearch, FindsTheProductThatPeopleMean) {
  constexpr TypedAndExpected kCases[] = {{"4090", "GeForce RTX 4090"},
                                         {"rtx2080ti", "GeForce RTX 2080 Ti"},
                                         {"RTX 2080", "GeForce RTX 2080"},
                                         {"GT 580", "GeForce GTX 580"},
                                         {"GT 285", "GeForce GTX 285"},
                                         {"GTX 3090", "GeForce RTX 3090"},
                                         {"Telsa K80", "Tesla K80"},
                                         {"nvida gforce gtx-1080", "GeForce GTX 1080"},
                                         {"teslak80", "Tesla K80"},
                                         {"Jetson TX2", "Jetson TX2"},
                                         {"Jetson Nano", "Jetson Nano"},
                                         {"Jetson Orin", "Jetson Orin"},
                                         {"Orin NX 16GB", "Jetson Orin NX 16 GB"},
                                         {"T4", "Tesla T4"},
                                         {"v100", "Tesla V100"},
                                         {"A100", "A100"},
                                         {"H100", "H100"},
                                         {"RTX3050ti", "GeForce RTX 3050 Ti Mobile"},
                                         {"RTX 4090D", "GeForce RTX 4090 D"},
                                         {"4070tisuper", "GeForce RTX 4070 Ti SUPER"},
                                         {"4070S", "GeForce RTX 4070 SUPER"},
                                         {"DGX Spark GB10", "GB10"},
                                         {"9400", "GeForce 9400"},
                                         {"9500M GS", "GeForce 9500M GS"},
                                         {"9800 GX2", "GeForce 9800 GX2"},
                                         {"Tesla D870", "Tesla D870"},
                                         {"GTX 260", "GeForce GTX 260"},
                                         {"GTX Titan", "GeForce GTX TITAN"},
                                         {"Titan V 12GB", "TITAN V"},
                                         {"Quadro 6000", "Quadro 6000"},
                                         {"Quadro RTX 6000", "Quadro RTX 6000"},
                                         {"Quadro A6000", "RTX A6000"},
                                         {"GTX 980M", "GeForce GTX 980M"},
                                         {"GT 940MX", "GeForce 940MX"},
                                         {"L40", "L40"},
                                         {"K40", "Tesla K40"},
                                         {"9600", "GeForce 9600"},
                                         {"Jetson Thor", "Jetson Thor"},
                                         {"MSI GeForce\xc2\xae RTX\xe2\x84\xa2 4090 24G OC\r\n", "GeForce RTX 4090"}};
  for (const auto& [typed, product] : kCases) EXPECT_EQ(products_found(typed), product) << typed;
}

TEST(GpuSearch, FindsTheProductThatToolsPrint) {
  constexpr TypedAndExpected kCases[] = {
      {"NVIDIA A100-SXM4-80GB", "A100 SXM4 80 GB"},
      {"Tesla V100-PCIE-16GB", "Tesla V100 PCIe 16 GB"},
      {"NVIDIA H100 80GB HBM3", "H100 SXM5 80 GB"},
      {"NVIDIA H100 PCIe", "H100 PCIe 80 GB"},
      {"NVIDIA GeForce RTX 3060 Laptop GPU", "GeForce RTX 3060 Mobile"},
      {"GeForce GTX 1660 Ti with Max-Q Design", "GeForce GTX 1660 Ti Mobile"},
      {"Quadro RTX 4000 with Max-Q Design", "Quadro RTX 4000 Mobile"},
      {"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada Generation"},
      {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000 Blackwell Server"},
      {"NVIDIA Tegra X2", "Jetson TX2"},
      {"NVIDIA TITAN X (Pascal)", "TITAN X Pascal"},
      {"Orin (nvgpu)", "Jetson Orin"},
      {"GA102 [GeForce RTX 3090]", "GeForce RTX 3090"},
      {"GK208B [GeForce GT 730]", "GeForce GT 730 (GK208)"},
      {"00:1e.0 3D controller [0302]: NVIDIA Corporation TU104GL [Tesla T4] [10de:1eb8] (rev a1)", "Tesla T4"},
      {"GPU 0: NVIDIA L4 (UUID: GPU-1234)", "L4"},
      {"Tesla C2050 / C2070", "Tesla C2050 / Tesla C2070"},
      {"NVIDIA A100-SXM4-40GB MIG 1g.5gb", "A100 SXM4 40 GB"},
      {"GRID T4-16Q", "Tesla T4"}};
  for (const auto& [typed, product] : kCases) EXPECT_EQ(products_found(typed), product) << typed;
}

TEST(GpuSearch, GivesOneMatchForEachCapabilityOldestFirst) {
  constexpr TypedAndExpected kCases[] = {{"GT 730", "2.1 3.0 3.5"},
                                         {"GT 730 2GB", "2.1 3.0 3.5"},
                                         {"GT 630", "2.1 3.0 3.5"},
                                         {"RTX 6000", "7.5 8.9 12.0"},
                                         {"Titan", "3.5 5.2 6.1 7.0 7.5"},
                                         {"Titan X", "5.2 6.1"},
                                         {"8800 GTS", "1.0 1.1"},
                                         {"GT 750", "3.0 5.0"},
                                         {"9600", "1.1"},
                                         {"Jetson Thor", "11.0"},
                                         {"Tesla C2050", "2.0"}};
  for (const auto& [typed, capabilities] : kCases) EXPECT_EQ(capabilities_found(typed), capabilities) << typed;
}

TEST(GpuSearch, KeepsEverySmCountThatANameCovers) {
  EXPECT_THAT(sm_counts_found("H100"), testing::ElementsAre(114, 132));
  EXPECT_THAT(sm_counts_found("GTX 260"), testing::ElementsAre(24, 27));
  EXPECT_THAT(sm_counts_found("GTX 1060"), testing::ElementsAre(9, 10));
  EXPECT_THAT(sm_counts_found("GTX 1060 3GB"), testing::ElementsAre(9));
  EXPECT_THAT(sm_counts_found("Jetson Orin"), testing::ElementsAre(4, 8, 14, 16));
}

TEST(GpuSearch, AgreesWithPublicBugReports) {
  const auto names = csv_file_column(LAUNCHCHECK_TEST_DATA "/reports.csv", "gpu");
  const auto reported = csv_file_column(LAUNCHCHECK_TEST_DATA "/reports.csv", "reported_cc");
  ASSERT_FALSE(names.empty());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (Capability::parse(names[i])) continue;
    EXPECT_EQ(capabilities_found(names[i]), reported[i]) << names[i];
  }
}

TEST(GpuSearch, InventedNamesMatchNothingAndGetSuggestions) {
  for (const auto* typed : {"RTX 4095",
                            "RTX 6090",
                            "RTX 4090 Ti",
                            "RTX 4090 Super",
                            "RTX 409",
                            "RTX 40900",
                            "RTX 580",
                            "H300",
                            "A100 Ti",
                            "Radeon RX 580",
                            "RX 580",
                            "Arc A770",
                            "Apple M4",
                            "AMD MI100",
                            "banana",
                            "Tesla 4090",
                            "Jetson TX3",
                            "Titan Y",
                            "8600 GTX",
                            "RTX 3090 Ada",
                            "GK107 [GeForce GT 1030]",
                            "GeForce",
                            "NVIDIA",
                            "RTX",
                            "16GB",
                            "",
                            " ",
                            "[",
                            "-"}) {
    EXPECT_EQ(products_found(typed), "") << typed;
    EXPECT_EQ(nearest_gpu_names(typed).size(), 3U) << typed;
  }
}

TEST(GpuSearch, SuggestsTheNearestNames) {
  constexpr TypedAndExpected kCases[] = {{"RTX 4095", "GeForce RTX 4090"}, {"RTX 4090 Ti", "GeForce RTX 4090"},
                                         {"RTX 6090", "GeForce RTX 5090"}, {"Jetson TX3", "Jetson TX2"},
                                         {"Tesla K81", "Tesla K80"},       {"H300", "H100 PCIe 80 GB"}};
  for (const auto& [typed, name] : kCases) EXPECT_THAT(nearest_gpu_names(typed), testing::Contains(name)) << typed;
}

TEST(GpuSearch, AStrayByteInANameNeverLeadsToAnotherProduct) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string typed = "GA102 [NVIDIA GeForce RTX 3090-24Q] (rev a1)";
    typed.insert(random() % typed.size(), 1, static_cast<char>(random()));
    EXPECT_THAT(products_found(typed), testing::AnyOf("", "GeForce RTX 3090")) << printable(typed);
  }
  EXPECT_EQ(products_found(std::string(100'000, '9')), "");
}

TEST(GpuCatalogue, EveryNameAndAliasFindsItsOwnRow) {
  std::set<std::string_view> names;
  for (const auto& model : catalogue()) {
    EXPECT_TRUE(names.insert(model.name).second) << model.name;
    auto spellings = words(model.aliases, "|");
    spellings.push_back(model.name);
    const auto holds_row = [&](const GpuMatch& match) { return std::ranges::count(match.models, &model) == 1; };
    for (const auto spelling : spellings) EXPECT_TRUE(std::ranges::any_of(find_gpus(spelling), holds_row)) << spelling;
  }
}

TEST(GpuCatalogue, EachChipHasOneKnownCapability) {
  const auto known = csv_file_column(LAUNCHCHECK_TEST_DATA "/../../data/architectures.csv", "compute_capability");
  std::map<std::string, std::string> by_chip;
  for (const auto& model : catalogue()) {
    const auto capability = model.capability.dotted();
    const auto stem = chip_stem(model.chip);
    EXPECT_THAT(known, testing::Contains(capability)) << model.name;
    const auto entry = by_chip.emplace(stem.empty() ? std::string(model.chip) : stem, capability).first;
    EXPECT_EQ(entry->second, capability) << model.name;
  }
}

}  // namespace
}  // namespace launchcheck
