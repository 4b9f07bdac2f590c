#pragma once

#include "protocol/wire.hpp"

namespace launchcheck {

/// What a dry run's program did to files, and the user's folders did not get.
struct KeptBack {
  static constexpr std::size_t kMostNamed = 100;

  struct Files {
    std::int64_t count = 0;
    std::vector<std::string> first;  ///< their paths
    LAUNCHCHECK_MEMBERS(count, first)

    void add(const std::string& path) {
      ++count;
      if (first.size() < kMostNamed) first.push_back(path);
    }
  };
  Files made, changed, removed;
  std::string folder;  ///< holds those that were made or changed
  Files let_through;   ///< the new files that they did get, outside the caches
  LAUNCHCHECK_MEMBERS(made, changed, removed, folder, let_through)
};

}  // namespace launchcheck
