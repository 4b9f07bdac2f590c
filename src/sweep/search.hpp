#pragma once

// Choosing the next sizes from the trials so far, and saying what they show. It does no I/O.
//
// Doubling and bisecting takes some 33 runs, and steps over a window of failing sizes between two that work. Here each
// trial also tells how much of each limit every call site used, and the next goes where the first limit should fall.
// Only a boundary that no limit explains is bisected.

#include "sweep/trial.hpp"

namespace launchcheck {

/// The multiples of `step` from one of them to another.
struct Sizes {
  std::int64_t from = 1;
  std::int64_t to = INT32_MAX;
  std::int64_t step = 1;
  bool is_open = true;  ///< the user named no end, so the search may stop where failures only grow
};

inline constexpr std::size_t kMostTrials = 200;

/// Sizes that can be tried side by side; none once the search is over.
std::vector<std::int64_t> next_sizes(const Sizes& sizes, const std::vector<Trial>& trials);

/// True if the search gave up, since failing and passing sizes keep taking turns.
bool is_patchy(const Sizes& sizes, const std::vector<Trial>& trials);

struct Range {
  std::int64_t from = 0;
  std::int64_t to = 0;
  /// The trials in it, which include both ends. None for sizes that the search did not get to.
  std::vector<const Trial*> trials;

  Outcome outcome() const { return trials.empty() ? Outcome::kUnknown : trials.front()->outcome; }
};

/// In order, and with no gaps. They point into `trials`.
std::vector<Range> ranges_of(const Sizes& sizes, const std::vector<Trial>& trials);

}  // namespace launchcheck
