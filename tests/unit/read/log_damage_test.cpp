#include <gmock/gmock.h>

#include "base/text.hpp"
#include "log_summary.hpp"

namespace launchcheck {
namespace {

const char* const kSampleLogs[] = {"two_targets.log", "two_targets_dump.log", "linked.log", "thread_000.log"};

/// Breaks each line of `log` into pieces of `width`, and puts `before` and `after` round each piece.
std::string refolded(std::string_view log, std::size_t width, const std::string& before, const std::string& after) {
  std::string text;
  for (const std::string_view line : split(log, '\n')) {
    for (std::size_t at = 0; at <= line.size(); at += width)
      text.append(before).append(line.substr(at, width)) += after;
  }
  return text;
}

TEST(DamagedLog, SamplesHoldTheCompilersNumbers) {
  EXPECT_EQ(log_summary(log_fixture("two_targets.log")),
            "{sm_80 plain=8/0/0 _Z4treePi=24/0/0 _Z3dynPf=10/0/0,bar1 _Z4blurPfi=32/4096/128,bar1; "
            "sm_90 plain=8/0/0 _Z4treePi=24/0/0 _Z3dynPf=10/0/0,bar1 _Z4blurPfi=32/4096/128,bar1}");
  EXPECT_EQ(log_summary(log_fixture("two_targets_dump.log")),
            "[sm_80 plain=8/0/0 _Z4treePi=24/0/0 _Z3dynPf=10/0/0 _Z4blurPfi=32/4096/128; "
            "sm_90 plain=8/0/0 _Z4treePi=24/0/0 _Z3dynPf=10/0/0 _Z4blurPfi=32/4096/128; "
            "compute_90 _Z3dynPf=?/?/? _Z4blurPfi=?/?/? _Z4treePi=?/?/? plain=?/?/?]");
  EXPECT_EQ(log_summary(log_fixture("linked.log")),
            "{sm_80 _Z4blurPfi=54/4096/136,bar1; sm_90 _Z4blurPfi=54/4096/136,bar1}");
}

TEST(DamagedLog, PrefixesChangeNothing) {
  for (const char* name : kSampleLogs) {
    const std::string log = log_fixture(name);
    for (const char* prefix :
         {"1>", "12>  ", "> ", "> > ", "    ", "#9 81.2 ", "2025-01-02T03:04:05.1234567Z ", "03:04:05 ", "[12.345s] ",
          "  | E   ", "Jan 02 03:04:05 host app[101]: ", "\u00A0\u00A0", "\x1b[1m", "// ", "app_1  | "}) {
      for (const std::size_t width : {1000, 47}) {
        EXPECT_EQ(log_summary(refolded(log, width, prefix, "\r\n\r\n")), log_summary(log)) << name << prefix << width;
      }
    }
  }
}

TEST(DamagedLog, WrappingChangesNothing) {
  for (const char* name : kSampleLogs) {
    const std::string log = log_fixture(name);
    for (std::size_t width = 20; width < 100; width += 3) {
      EXPECT_EQ(log_summary(refolded(log, width, "", "\n")), log_summary(log)) << name << " at " << width;
    }
  }
}

TEST(DamagedLog, ACutNeverChangesARegisterCount) {
  for (const char* name : {"two_targets.log", "two_targets_dump.log"}) {
    const std::string log = log_fixture(name);
    for (std::size_t size = 0; size < std::min<std::size_t>(log.size(), 1600); size += 3) {
      const std::string summary = log_summary(log.substr(0, size));
      for (const std::string_view word : words(summary)) {
        if (!word.starts_with("_Z4blurPfi=")) continue;
        EXPECT_TRUE(contains(word, "=32/") || contains(word, "=?/")) << name << " at " << size << ": " << word;
      }
    }
  }
}

}  // namespace
}  // namespace launchcheck
