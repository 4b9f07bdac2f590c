#include <gtest/gtest.h>

#include <numeric>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

TEST(Csv, WhatIsWrittenReadsBack) {
  const std::vector<std::string> cells{"f(int, \"x\")", "=cmd()", "'=kept", "", "a;b"};
  const std::string line = csv_line(cells);
  EXPECT_EQ(line, "\"f(int, \"\"x\"\")\",'=cmd(),''=kept,,\"a;b\"\n");
  const auto records = parse_csv(line);
  ASSERT_EQ(records.size(), 1U);
  for (std::size_t i = 0; i < cells.size(); ++i) EXPECT_EQ(without_formula_guard(records[0].cells.at(i)), cells[i]);
  EXPECT_THROW(parse_csv("a,\"b\n"), Error);
}

TEST(Text, TerminalControlsAndBrokenBytesBecomeVisible) {
  EXPECT_EQ(printable("a\033[31m\u00e9\xff\xc2\x9b"), "a\\x1b[31m\u00e9\\xff\\xc2\\x9b");
  EXPECT_EQ(shortened("\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9", 5), "\u00e9\u00e9...");
}

TEST(Parallel, ResultsArriveInOrderAndAFailureEndsTheWork) {
  std::vector<std::size_t> seen;
  parallel_in_order(3000, [&](std::size_t index) { return [&seen, index] { seen.push_back(index); }; });
  std::vector<std::size_t> expected(3000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(seen, expected);

  const auto failing = [](std::size_t index) {
    if (index == 10) fail("broken");
    return [] {};
  };
  EXPECT_THROW(parallel_in_order(3000, failing), Error);
}

}  // namespace
}  // namespace launchcheck
