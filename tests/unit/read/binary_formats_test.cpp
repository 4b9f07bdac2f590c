#include <gtest/gtest.h>

#include <map>

#include "base/text.hpp"
#include "binary_fixtures.hpp"
#include "read/binary/bytes.hpp"

namespace launchcheck {
namespace {

using ImageLines = std::vector<std::string>;

Image first_image_for(const std::string& file, const std::string& target) {
  const Input input = read_input(binary_path(file));
  for (const Image& image : input.modules.at(0).images) {
    if (image.info.target == CodeTarget::parse(target)) return image;
  }
  fail("{} has no image for {}", file, target);
}

std::map<std::string, Resources> resources_by_symbol(const Image& image) {
  std::map<std::string, Resources> found;
  for (const auto& kernel : image.load().kernels) found[kernel.symbol] = kernel.resources;
  return found;
}

TEST(BinaryFormats, EachFileGivesItsImagesFromDiskAndFromMemory) {
  const std::map<std::string, ImageLines> expected = {
      {"abi7.cubin", {"sm_52: 4 kernels"}},
      {"abi8.cubin", {"sm_100f: 4 kernels"}},
      {"abi7_lz4.fatbin", {"compute_90: 4 kernels", "compute_90a: 4 kernels", "sm_90a: 4 kernels"}},
      {"zstd.o", {"compute_90: 4 kernels", "sm_90: 4 kernels"}},
      {"linked.so", {"compute_90 unlinked: 4 kernels", "sm_90: 4 kernels"}},
      {"libsample.a",
       {"compute_90 unlinked: 4 kernels", "compute_90: 4 kernels", "sm_90 unlinked: 4 kernels", "sm_90: 4 kernels"}},
      {"lto.fatbin", {"compute_80: it is LTO IR, which has no machine code until it is linked"}},
  };
  for (const auto& [file, lines] : expected) {
    EXPECT_EQ(image_lines(read_input(binary_path(file))), lines) << file;
    EXPECT_EQ(image_lines(read_input(file, binary_bytes(file))), lines) << file;
  }
}

TEST(BinaryFormats, BothAbisAndAllCodecsGiveTheCompilersNumbers) {
  const Resources bounded{
      .regs = 10, .static_smem = 4000, .stack = 0, .params = 24, .barriers = 1, .launch_bounds = 256, .reg_cap = 64};
  const std::map<std::string, std::string> targets = {
      {"abi7.cubin", "sm_52"}, {"abi7_lz4.fatbin", "sm_90a"}, {"abi8.cubin", "sm_100f"}, {"zstd.o", "sm_90"}};
  for (const auto& [file, target] : targets) {
    SCOPED_TRACE(file);
    const Image image = first_image_for(file, target);
    auto kernels = resources_by_symbol(image);
    EXPECT_TRUE(kernels["_Z7boundedPfcd"] == bounded);
    EXPECT_EQ(kernels["_Z7stackedPi"].stack, 256);
    EXPECT_EQ(kernels["bare"].params, 0);
    EXPECT_EQ(kernels["clustered"].required_cluster.value_or(Dim3{}).text(), target == "sm_52" ? "1" : "2x2");
    EXPECT_EQ(image.load().info.toolkit.value_or(Version()).text(), file.starts_with("abi7") ? "12.6" : "13.0");
  }
}

TEST(BinaryFormats, HeadersDescribePtxWithoutUnpacking) {
  const Image image = first_image_for("linked.so", "compute_90");
  EXPECT_EQ(image.info.ptx_version, Version(9, 0));
  EXPECT_TRUE(image.info.zstd);
  EXPECT_EQ(image.source->ptxas_options(), "--compile-only");
  EXPECT_TRUE(contains(image.source->code(), ".target sm_90"));
  EXPECT_FALSE(image.source->code().ends_with('\0'));
}

TEST(BinaryFormats, ArchiveMembersKeepTheirLongNames) {
  const Input input = read_input("lib.a", binary_bytes("libsample.a"));
  EXPECT_EQ(input.modules.at(0).file, "lib.a(zstd.o)");
  EXPECT_EQ(input.modules.at(1).file, "lib.a(relocatable_device_code.o)");
}

TEST(BinaryFormats, ForeignArchiveMembersAreReported) {
  const Input input = read_input("lib.a", binary_bytes("libsample.a") + formatted("{:48}{:<10}`\nBC", "x.bc/", 2));
  EXPECT_EQ(input.warnings,
            ImageLines{"lib.a: members that are neither ELF files nor fat binaries were not read: x.bc"});
}

TEST(BinaryFormats, StrippingTheSectionTableChangesNothing) {
  std::string bytes = binary_bytes("linked.so");
  const Input whole = read_input("x", bytes);
  bytes.replace(40, 8, 8, '\0');  // e_shoff
  const Input stripped = read_input("x", bytes);
  EXPECT_EQ(image_lines(stripped), image_lines(whole));
  EXPECT_EQ(stripped.modules.size(), 1U);
  EXPECT_EQ(stripped.modules.at(0).runtime.value_or(Version()).text(), "13");
}

TEST(BinaryFormats, TheSectionCountMayLieInSectionZero) {
  std::string bytes = binary_bytes("abi8.cubin");
  const std::uint64_t table = Bytes(bytes, "the header").u64(40);
  bytes.replace(table + 32, 2, bytes.substr(60, 2));  // e_shnum to sh_size
  bytes.replace(table + 40, 2, bytes.substr(62, 2));  // e_shstrndx to sh_link
  bytes.replace(60, 4, std::string("\0\0\xFF\xFF", 4));
  EXPECT_EQ(image_lines(read_input("x", bytes)), ImageLines{"sm_100f: 4 kernels"});
}

TEST(BinaryFormats, AContainerInAnotherSectionIsLoadedOnDemand) {
  std::string bytes = binary_bytes("zstd.o");
  const Input registered = read_input("x", bytes);
  bytes.replace(bytes.rfind(".nv_fatbin"), 10, ".resources");
  const Input stray = read_input("x", bytes);
  EXPECT_EQ(image_lines(stray), image_lines(registered));
  EXPECT_FALSE(registered.modules.at(0).loaded_on_demand);
  EXPECT_TRUE(stray.modules.at(0).loaded_on_demand);
}

}  // namespace
}  // namespace launchcheck
