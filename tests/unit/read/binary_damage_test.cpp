#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "binary_fixtures.hpp"
#include "read/binary/bytes.hpp"

namespace launchcheck {
namespace {

constexpr const char* kWholeBinaries[] = {"abi7.cubin", "abi8.cubin",  "abi7_lz4.fatbin", "zstd.o",
                                          "linked.so",  "libsample.a", "lto.fatbin"};

TEST(BinaryDamage, EveryCutIsRefusedWithTheFilesName) {
  for (const char* file : kWholeBinaries) {
    const std::string bytes = binary_bytes(file);
    for (std::size_t size = 0; size < bytes.size(); size += size < 128 || size + 128 > bytes.size() ? 1 : 29) {
      const std::string message = refusal_of([&] { read_input("cut", bytes.substr(0, size)); });
      ASSERT_TRUE(message.starts_with(size > 8 ? "cut: truncated" : "cut: ")) << file << " at " << size << message;
    }
  }
}

TEST(BinaryDamage, AnArchiveCutBetweenMembersIsRefused) {
  const std::string bytes = binary_bytes("libsample.a");
  const std::string cut = bytes.substr(0, bytes.rfind("/0              "));
  ASSERT_LT(cut.size(), bytes.size());
  EXPECT_TRUE(refusal_of([&] { read_input("cut", cut); }).starts_with("cut: truncated"));
}

TEST(BinaryDamage, ChangedBytesGiveAResultOrANamedError) {
  std::mt19937 random(20240229);
  for (const char* file : kWholeBinaries) {
    const std::string whole = binary_bytes(file);
    for (int round = 0; round < 600; ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 8; ++i) bytes[random() % bytes.size()] = static_cast<char>(i % 2 ? 255 : random());
      Input input;
      const std::string message = refusal_of([&] { input = read_input("changed", bytes); });
      ASSERT_TRUE(input.modules.empty() ? message.starts_with("changed: ") : message.empty()) << file << round;
      ASSERT_NO_THROW(image_lines(input)) << file << " in round " << round;
    }
  }
}

TEST(BinaryDamage, ADamagedEntryIsUnreadableAndTheOthersAreRead) {
  struct Change {
    std::size_t offset;  // in the first entry
    char value;
    const char* reason;
  };
  for (const auto& [offset, value, reason] :
       {Change{0x00, 0x40, "kind, 0x40, is unknown"}, Change{0x3A, 1, "bytes instead of"},
        Change{0x29, 0, "unknown method"}, Change{0x11, 0, "damaged"}, Change{0x29, '\x80', "zstd data"},
        Change{0x2A, 1, "scrambled"}}) {
    std::string bytes = binary_bytes("abi7_lz4.fatbin");
    bytes[16 + offset] = value;
    const Input input = read_input("x", bytes);
    const ImageContent damaged = input.modules.at(0).images.at(0).load();
    EXPECT_TRUE(contains(damaged.info.unreadable, reason)) << reason << " is not in " << damaged.info.unreadable;
    EXPECT_TRUE(damaged.kernels.empty());
    EXPECT_EQ(input.modules.at(0).images.at(1).load().kernels.size(), 4U);
  }
}

TEST(BinaryDamage, OtherFilesAreNamedForWhatTheyAre) {
  using namespace std::string_literals;
  const std::pair<std::string, std::string> cases[] = {
      {"", "x: is empty"},
      {"MZ\x90\0\3\0\0\0"s, "x: is a Windows program"},
      {"\x1F\x8B\x08\0\0\0\0\0"s, "x: damaged: truncated gzip"},
      {"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1"s, "x: is not an executable"},
      {"dear diary\n", "x: is text, but"},
      {"!<arch>\n", "x: holds no CUDA device code"},
  };
  for (const auto& each : cases) {
    const std::string message = refusal_of([&] { read_input("x", each.first); });
    EXPECT_TRUE(message.starts_with(each.second)) << message;
  }
  EXPECT_EQ(refusal_of([] { read_input("/no/such"); }), "/no/such: cannot open: no such file or directory");
}

TEST(BinaryDamage, TheSearchFindsTextAcrossItsWindows) {
  for (std::uint64_t at = (128 << 10) - 8; at <= 128 << 10; ++at) {
    RegionSearch search(Region::owning(std::string(at, '.') + "needle"));
    EXPECT_EQ(search.find("needle", 0), at);
    EXPECT_EQ(search.find("needle", at + 1), std::nullopt);
  }
}

}  // namespace
}  // namespace launchcheck
