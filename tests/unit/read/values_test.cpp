#include "read/text/values.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace launchcheck {
namespace {

TEST(Values, SizesAreReadAsPeopleWriteThem) {
  const std::pair<const char*, Dim3> cases[] = {
      {"256", {256}},           {"32x16", {32, 16}},        {"32,16", {32, 16}}, {" 32 X 16 ", {32, 16}},
      {"(8, 8, 4)", {8, 8, 4}}, {"dim3(32, 16)", {32, 16}}, {"1,024", {1024}},   {"4,256", {4, 256}},
      {"32\u00d716", {32, 16}}, {"65,536x2", {65536, 2}},   {"256.0", {256}},    {"1\u00a0024", {1024}},
  };
  for (const auto& [text, size] : cases) EXPECT_EQ(parse_dim3(text), size) << text;
  for (const char* bad :
       {"32x", "x32", "", "1x2x3x4", "-1", "32x-1", "4294967296", "99999999999999999999", "3.5", "abc", "1e3"}) {
    EXPECT_THROW(parse_dim3(bad), Error) << bad;
  }
}

TEST(Values, BytesTakeUnitsAndThousandsSeparators) {
  for (const char* text : {"49152", "48K", "48 KiB", "48kb", "49,152", "49.152", "49 152", "49152.0", "49152 bytes"}) {
    EXPECT_EQ(parse_bytes(text), 49152) << text;
  }
  for (const char* bad : {"K", "-1", "1.125K", "48G", "4194304K", "49,15", "0.125"})
    EXPECT_THROW(parse_bytes(bad), Error) << bad;
}

TEST(Values, ACudaVersionIsNoDriverVersion) {
  EXPECT_EQ(parse_driver("535.54.03").text(), "535.54.03");
  EXPECT_GT(parse_driver("535.104"), parse_driver("535.54"));
  EXPECT_THROW(parse_driver("12.4"), Error);
  EXPECT_THROW(parse_toolkit("550.54"), Error);
}

}  // namespace
}  // namespace launchcheck
