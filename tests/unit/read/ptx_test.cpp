#include "read/text/ptx.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "binary_fixtures.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kSamplePtx = R"(//
// Cuda compilation tools, release 12.9, V12.9.41
// .version 1.0 .entry commented() {
.version 8.8
.target sm_100f, debug
.address_size 64
.file 1 "/a/*b/{.entry.cu"
.global .b8 table[2] = {1, 2};
.extern .entry declared(.param .u32 a);
/* .entry hidden() { } */
.func (.param .b32 r) helper(.param .b32 a) { { ret; } }
.visible .entry full(.param .u8 a, // .param .u64 b,
  .param .align 16 .b8 c[24], .param .u32 d, .param .u64 .ptr.global.align 128 e)
.maxntid 16, 0x10, 2 .minnctapersm 2 .pragma "nounroll"; .maxnreg 40 // .reqntid 1
.explicitcluster .reqnctapercluster 2, 2 .maxclusterrank 8
{ // }
  { ret; } /* } */
}
.entry plain .reqntid 32, 4 .blocksareclusters { ret; })";

TEST(Ptx, ReadsDirectivesAndIsNotFooledByComments) {
  const auto [info, kernels] = read_ptx(kSamplePtx);
  EXPECT_TRUE((info == ImageInfo{CodeTarget::parse("compute_100f"), Version(8, 8), Version(12, 9), true}));
  ASSERT_EQ(kernels.size(), 2U);
  EXPECT_EQ(kernels[0].symbol, "full");
  EXPECT_TRUE((kernels[0].resources == Resources{.params = 56,
                                                 .empty_body = true,
                                                 .launch_bounds = 512,
                                                 .reg_cap = 40,
                                                 .required_cluster = Dim3{2, 2},
                                                 .max_cluster = 8,
                                                 .explicit_cluster = true}));
  EXPECT_TRUE((kernels[1].resources ==
               Resources{.params = 0, .empty_body = true, .required_block = Dim3{32, 4}, .blocks_are_clusters = true}));
}

TEST(Ptx, IsReadHoweverItWasSaved) {
  std::string windows = "\xFF\xFE";
  for (const char c : kSamplePtx) windows += c == '\n' ? std::string("\r\0\n\0", 4) : std::string{c, '\0'};
  const std::string clean(kSamplePtx);
  for (const std::string& bytes : {clean, windows, "\xEF\xBB\xBF" + clean, clean + std::string(3, '\0')}) {
    EXPECT_EQ(image_lines(read_input("x", bytes)), std::vector<std::string>{"compute_100f: 2 kernels"});
  }
}

TEST(Ptx, ACutInsideAKernelIsRefused) {
  for (std::size_t size = kSamplePtx.find(" full"); size <= kSamplePtx.find("}\n.entry plain"); ++size) {
    ASSERT_NE(refusal_of([&] { read_ptx(kSamplePtx.substr(0, size)); }), "") << size;
  }
}

TEST(Ptx, DamageIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {".entry k() .maxntid 99999999999 {}", "line 3 of the PTX has `99999999999` where a number should be"},
      {".entry k(.param .b64 a[4000000000]) {}", "damaged: a parameter in the PTX is larger than 4 GiB"},
      {".version 8.0", "holds several PTX modules; give each a file of its own"},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(refusal_of([&] { read_ptx(std::string(".version 8.0\n.target sm_80\n") + each.first); }), each.second);
  }
}

}  // namespace
}  // namespace launchcheck
