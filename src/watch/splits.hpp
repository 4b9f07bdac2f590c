#pragma once

#include <map>

#include "protocol/messages.hpp"

namespace launchcheck {

/// Where the ranks of a dry run meet to make or split an NCCL communicator.
class Splits {
 public:
  bool shares_gpu(const protocol::RankJoin& join) {
    return rank_by_gpu_.try_emplace({join.group, join.gpu}, join.rank).first->second != join.rank;
  }

  protocol::Membership meet(const protocol::Split& split) {
    auto& ranks = by_group_[split.group];
    ranks[split.parent.rank] = split;
    protocol::Membership place;
    if (std::ssize(ranks) < split.parent.count) return place;
    for (const auto& [rank, other] : ranks) {
      if (other.colour != split.colour) continue;
      ++place.count;
      place.rank += std::pair(other.key, rank) < std::pair(split.key, split.parent.rank) ? 1 : 0;
    }
    return place;
  }

 private:
  std::map<std::string, std::map<int, protocol::Split>> by_group_;
  std::map<std::pair<std::string, std::string>, int> rank_by_gpu_;
};

}  // namespace launchcheck
