// The formulas against what an H100 answered for a sample of shapes.

#include "guest/device/workspaces.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <sstream>

namespace launchcheck::dry {
namespace {

struct Measured {
  std::string line;
  std::map<std::string, double> shape;
  std::vector<std::int64_t> sizes;
  std::array<double, 2> answers{};
};

std::vector<Measured> measured(const std::string& query) {
  const char* table = std::getenv("WORKSPACES");  // a whole sweep, for whoever changes a formula
  std::ifstream file(table != nullptr ? table : LAUNCHCHECK_TEST_DATA "/../../bench/memory/workspaces.csv");
  std::vector<Measured> rows;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(query + ",")) continue;
    Measured& row = rows.emplace_back(Measured{line});
    std::istringstream words(line.substr(query.size() + 1, line.rfind(',') - query.size() - 1));
    for (std::string name, value; std::getline(words >> std::ws, name, '=') && words >> value;) {
      row.shape[name] = std::stod(value);
      std::istringstream sizes(name == "sizes" ? value : "");
      for (std::string size; std::getline(sizes, size, 'x');) row.sizes.push_back(std::stoll(size));
    }
    std::istringstream(line.substr(line.rfind(',') + 1)) >> row.answers[0] >> row.answers[1];
  }
  EXPECT_GT(rows.size(), 40U);
  return rows;
}

void expect_within_doubt(Estimate estimate, double real, const Measured& row) {
  EXPECT_LE(real, static_cast<double>(estimate.bytes + estimate.more)) << row.line;
}

/// The share of the estimates that are within 2% or 2 MiB.
struct Closeness {
  double close = 0;
  double all = 0;
  void add(Estimate estimate, double real, const Measured& row) {
    expect_within_doubt(estimate, real, row);
    close += std::abs(static_cast<double>(estimate.bytes) - real) <= std::max(real * 0.02, 2.0 * (1 << 20)) ? 1 : 0;
    ++all;
  }
  double share() const {
    ::testing::Test::RecordProperty("close_percent", static_cast<int>(100 * close / all));
    return close / all;
  }
};

TEST(Workspaces, OfRecurrentNetworks) {
  Closeness closeness;
  for (Measured& row : measured("rnn")) {
    auto& shape = row.shape;
    const RecurrentNetwork network{RecurrentNetwork::Cell{static_cast<int>(shape["cell"])},
                                   shape["dtype"] == 0   ? 4.0
                                   : shape["dtype"] == 1 ? 8.0
                                                         : 2.0,
                                   1 + shape["both_ways"],
                                   shape["inputs"],
                                   shape["hidden"],
                                   shape["projected"],
                                   shape["layers"],
                                   shape["steps"],
                                   shape["batch"],
                                   shape["training"] != 0,
                                   shape["dropout"] != 0,
                                   shape["packed"] == 0};
    closeness.add(rnn_workspace(network), row.answers[0], row);
    if (network.trains) closeness.add(rnn_reserve(network), row.answers[1], row);
  }
  EXPECT_GT(closeness.share(), 0.85);
}

TEST(Workspaces, OfFourierTransforms) {
  Closeness closeness;
  for (Measured& row : measured("fft")) {
    auto& shape = row.shape;
    const Transform transform{row.sizes, static_cast<std::int64_t>(shape["batch"]),
                              shape["source"] == 5 || shape["result"] == 5 ? 16 : 8,
                              shape["source"] != shape["result"]};
    closeness.add(fft_workspace(transform, true), row.answers[0], row);
  }
  EXPECT_GT(closeness.share(), 0.75);
}

TEST(Workspaces, OfAttention) {
  Closeness closeness;
  for (Measured& row : measured("attention")) {
    auto& shape = row.shape;
    closeness.add(attention_backward_workspace({shape["batch"], shape["heads"], shape["groups"], shape["queries"],
                                                shape["keys"], shape["width"]}),
                  row.answers[1], row);
  }
  EXPECT_GT(closeness.share(), 0.95);
}

}  // namespace
}  // namespace launchcheck::dry
