#include "sweep/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "sweep/growth.hpp"

namespace launchcheck {
namespace {

/// From one trial to the next, while no limit is in sight.
constexpr std::int64_t kStride = 16;
/// A failure must last for this many times its size before it is taken to last for good.
constexpr std::int64_t kLookBeyond = 8;
/// A cause that starts this many ranges may start millions, as where sizes must be multiples of 8.
constexpr int kMostReturns = 4;

bool passes(const Trial* trial) { return trial->outcome == Outcome::kPasses; }

bool belongs_with(const Trial& first, const Trial& trial) {
  return trial.outcome == first.outcome &&
         (first.causes.empty() || std::ranges::count(trial.causes, first.causes.front()) > 0);
}

double highest_share(const Trial& trial) {
  double highest = 0;
  for (const Use& use : trial.uses) highest = std::max(highest, use.share());
  return highest;
}

bool ran_out_of_memory(const Trial& trial) { return trial.failure && trial.failure->rule == Rule::kDeviceMemory; }

bool nearly_ran_out(const Trial& trial) { return std::ranges::count(trial.causes, kMemoryInDoubt) > 0; }

std::set<std::string_view> sites_of(const Trial& trial) {
  std::set<std::string_view> sites;
  for (const Use& use : trial.uses) sites.insert(use.site);
  return sites;
}

/// Programs change course at powers of two, so those and their neighbours come first.
std::int64_t split_at_round_size(std::int64_t low, std::int64_t high) {
  const auto bits = [](std::int64_t size) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size)));
  };
  const auto is_round = [](std::int64_t size) { return std::has_single_bit(static_cast<std::uint64_t>(size)); };
  if (bits(low) < bits(high - 1)) return std::int64_t{1} << ((bits(low) + bits(high - 1) - 1) / 2);
  constexpr std::int64_t kWorthAGuess = 16;
  if (high - low > kWorthAGuess && is_round(low)) return low + 1;
  if (high - low > kWorthAGuess && is_round(high)) return high - 1;
  return std::midpoint(low, high);
}

std::int64_t split_evenly(std::int64_t low, std::int64_t high) {
  if (high < 4 * low || low == 0) return std::midpoint(low, high);
  return std::llround(std::sqrt(static_cast<double>(low) * static_cast<double>(high)));
}

/// All sizes in here are counted in steps.
class Search {
 public:
  Search(const Sizes& sizes, const std::vector<Trial>& trials) : sizes_(sizes) {
    for (const Trial& trial : trials) trials_.push_back(&trial);
    std::ranges::sort(trials_, {}, &Trial::size);
    for (std::size_t i = 0; i < trials_.size(); ++i)
      firsts_.push_back(i > 0 && belongs_with(*trials_[firsts_.back()], *trials_[i]) ? firsts_.back() : i);
    find_end();
    stop_at_first_shortage();
    stop_where_causes_return();
  }

  bool is_patchy() const { return is_patchy_; }

  std::vector<std::int64_t> next() const {
    if (trials_.empty()) return {sizes_.from};
    std::vector<std::int64_t> next;
    for (std::size_t i = 0; i + 1 < end_; ++i) {
      if (at(i + 1) - at(i) == 1) continue;
      if (const auto size = starts_range(i + 1) ? toward_boundary(i) : within_range(i))
        next.push_back(std::clamp(*size, at(i) + 1, at(i + 1) - 1) * sizes_.step);
    }
    // Narrowing a boundary often shows that there is no need to climb on.
    if (!is_patchy_ && !is_high_enough() && (next.empty() || passes(trials_.back())))
      next.push_back(std::min(climb(), sizes_.to / sizes_.step) * sizes_.step);
    next.resize(std::min(next.size(), kMostTrials - std::min(kMostTrials, trials_.size())));
    return next;
  }

  std::vector<Range> ranges() const {
    std::vector<Range> ranges;
    std::int64_t next = sizes_.from;
    for (std::size_t i = 0; i < end_; ++i) {
      const std::int64_t size = trials_[i]->size;
      const bool is_unexplored = size > next && (starts_range(i) || within_range(i - 1));
      if (is_unexplored) ranges.push_back({next, size - sizes_.step});
      if (is_unexplored || starts_range(i)) ranges.push_back({size});
      ranges.back().to = size;
      ranges.back().trials.push_back(trials_[i]);
      next = size + sizes_.step;
    }
    if (next <= sizes_.to && (trials_.empty() || is_patchy_ || !is_high_enough())) ranges.push_back({next, sizes_.to});
    return ranges;
  }

 private:
  std::int64_t at(std::size_t i) const { return trials_[i]->size / sizes_.step; }
  bool starts_range(std::size_t i) const { return firsts_[i] == i; }

  std::optional<Forecast> forecast_after(std::size_t i) const {
    return first_excess(std::span(trials_).first(i + 1), i + 1 < trials_.size() ? trials_[i + 1] : nullptr,
                        sizes_.step);
  }

  /// With no end named, finds the range from which failures only grow. What follows it is not worth a run.
  void find_end() {
    end_ = trials_.size();
    if (!sizes_.is_open) return;
    const auto after_last_pass =
        static_cast<std::size_t>(std::find_if(trials_.rbegin(), trials_.rend(), passes).base() - trials_.begin());
    for (std::size_t i = after_last_pass; i < trials_.size(); ++i) {
      const Trial& trial = *trials_[i];
      const bool is_certain = trial.outcome == Outcome::kFails || trial.cutoff != Cutoff::kNone;
      const bool grows = ran_out_of_memory(trial) || trial.cutoff != Cutoff::kNone ||
                         (highest_share(trial) > 1 && highest_share(*trials_.back()) > highest_share(trial));
      if (after_last_pass == 0 && !grows) continue;
      if (!last_range_ || is_certain) last_range_ = firsts_[i];
      if (is_certain) break;
    }
    if (!last_range_ || !is_high_enough()) return;
    end_ = *last_range_ + 1;
    while (end_ < trials_.size() && !starts_range(end_)) ++end_;
  }

  /// A slightly larger size may fit by luck, which is nothing to rely on.
  void stop_at_first_shortage() {
    for (std::size_t i = 0; i < end_ && sizes_.is_open; ++i) {
      if (!is_short_by_bad_luck(i)) continue;
      end_ = i + 1;
      is_over_ = true;
    }
  }

  bool is_short_by_bad_luck(std::size_t i) const {
    const auto fits_nearby = [&](const Trial* other) {
      return passes(other) && 8 * other->size < 9 * trials_[i]->size;
    };
    return (ran_out_of_memory(*trials_[i]) || nearly_ran_out(*trials_[i])) &&
           std::ranges::any_of(std::span(trials_).subspan(i), fits_nearby);
  }

  /// Where gaps between tensors decide, a size may fail below one that fits. Round sizes, which people choose, leave
  /// other gaps than their neighbours do. This gives the next of them in the last 3%.
  std::optional<std::int64_t> round_size_after(std::size_t i) const {
    const auto top = std::find_if(trials_.rbegin(), trials_.rend(), passes);
    const std::int64_t largest = (*top)->size / sizes_.step;
    if (!(*top)->was_fragmented) return std::nullopt;
    const auto grain = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(largest / 128) | 1));
    const std::int64_t size = (std::max(at(i), largest - largest * 3 / 100 - 1) / grain + 1) * grain;
    return size < at(i + 1) ? std::optional(size) : std::nullopt;
  }

  void stop_where_causes_return() {
    std::map<std::string_view, int> ranges_by_cause;
    for (std::size_t i = 0; i < end_ && !is_patchy_; ++i) {
      if (!starts_range(i) || passes(trials_[i])) continue;
      is_patchy_ = ++ranges_by_cause[trials_[i]->causes.front()] == kMostReturns;
      if (is_patchy_) end_ = i + 1;
    }
  }

  bool is_high_enough() const {
    if (is_over_ || trials_.back()->size == sizes_.to) return true;
    if (!last_range_ || nearly_ran_out(*trials_.back())) return false;
    const Trial& first = *trials_[*last_range_];
    // No larger size needs less memory, but it may well get another kernel.
    return ran_out_of_memory(first) ||
           at(trials_.size() - 1) >= at(*last_range_) * (first.cutoff != Cutoff::kNone ? 2 : kLookBeyond);
  }

  std::int64_t climb() const {
    const std::size_t top = trials_.size() - 1;
    const bool has_room = passes(trials_[top]) || nearly_ran_out(*trials_[top]);
    if (last_range_ && !has_room) return std::max(at(top) + 1, at(*last_range_) * kLookBeyond + 1);
    // Growth is known only from two trials, and a long stride from a large first one may step over a window.
    if (top == 0 && trials_[0]->size > kStride) return 2 * at(0);
    const std::int64_t stride = std::max<std::int64_t>(1, at(top) * kStride);
    const auto forecast = has_room ? forecast_after(top) : std::nullopt;
    // A forecast from small sizes is rough, so one that lies just beyond the stride may as well be tried.
    if (!forecast || forecast->size >= 2 * stride) return stride;
    // A launch that has outlived one forecast is likely held at its limit, and small steps would never show that.
    const bool has_missed = forecast->measure != Measure::kDeviceMemory && top > 0 && 8 * at(top - 1) >= 7 * at(top);
    return std::max(follow(*forecast, top, 4 * stride), has_missed ? at(top) + at(top) / 8 + 1 : 0);
  }

  /// Where to look for the limit that should fall between trial `i` and `high`.
  std::int64_t follow(const Forecast& forecast, std::size_t i, std::int64_t high) const {
    const std::int64_t low = at(i);
    const std::int64_t middle = split_evenly(low, high);
    std::int64_t up = 1;
    std::int64_t down = 1;
    // An allocator that finds the memory full gives back its cache, and so gets somewhat further.
    if (forecast.size <= low) up = std::max({up, low / 8, 2 * (low - forecast.size)});
    if (forecast.size > high) down = 2 * (forecast.size - high);
    // Guesses that keep missing must at least double their distance, which ends in bisecting.
    std::vector<std::int64_t> misses;
    for (std::size_t k = 0; k < trials_.size(); ++k) {
      if (at(k) >= low - low / 8 && at(k) <= high + high / 8) misses.push_back(at(k));
    }
    constexpr std::size_t kMostMisses = 4;
    if (misses.size() > kMostMisses) {
      up = std::max(up, low - misses.front());
      down = std::max(down, misses.back() - high);
    }
    return std::clamp(forecast.size, std::min(low + up, middle), std::max(high - down, middle));
  }

  /// Between two trials that agree, a passing program may hide a window of failures.
  std::optional<std::int64_t> within_range(std::size_t i) const {
    if (!passes(trials_[i])) return std::nullopt;
    // The first size that a program accepts may be the first multiple of some number.
    if (i > 0 && starts_range(i) && at(i) > 1 && !trials_[i - 1]->failure) return at(i) + 1;
    const auto forecast = forecast_after(i);
    if (forecast && forecast->measure != Measure::kDeviceMemory && forecast->size > at(i) && forecast->size < at(i + 1))
      return forecast->size;
    // Where the kernels change, a third may lie between them. No block is too large below 256.
    const bool is_wide = at(i + 1) > kLookBeyond * at(i) && trials_[i]->size >= 256;
    if (is_wide && sites_of(*trials_[i]) != sites_of(*trials_[i + 1])) return split_at_round_size(at(i), at(i + 1));
    return round_size_after(i);
  }

  std::optional<std::int64_t> toward_boundary(std::size_t i) const {
    const Trial& above = *trials_[i + 1];
    // Where a program slowly outgrows this machine, the exact size means nothing, and each run costs the most.
    constexpr int kStrained = 25;
    if (above.cutoff != Cutoff::kNone && trials_[i]->strain - trials_.front()->strain >= kStrained) return std::nullopt;
    if (is_short_by_bad_luck(i + 1) && at(i + 1) % 8 == 0 && passes(trials_[i])) return at(i + 1) - 1;
    const auto forecast = passes(&above) ? std::nullopt : forecast_after(i);
    const bool is_explained = highest_share(above) > 1 || ran_out_of_memory(above);
    if (forecast && (is_explained || (forecast->size > at(i) && forecast->size < at(i + 1))))
      return follow(*forecast, i, at(i + 1));
    return ran_out_of_memory(above) || nearly_ran_out(above) ? split_evenly(at(i), at(i + 1))
                                                             : split_at_round_size(at(i), at(i + 1));
  }

  Sizes sizes_;
  std::vector<const Trial*> trials_;  ///< in order of size
  std::vector<std::size_t> firsts_;   ///< for each, the first of its range
  std::optional<std::size_t> last_range_;
  std::size_t end_ = 0;  ///< of the trials that the ranges cover
  bool is_over_ = false;
  bool is_patchy_ = false;
};

}  // namespace

std::vector<std::int64_t> next_sizes(const Sizes& sizes, const std::vector<Trial>& trials) {
  return Search(sizes, trials).next();
}

bool is_patchy(const Sizes& sizes, const std::vector<Trial>& trials) { return Search(sizes, trials).is_patchy(); }

std::vector<Range> ranges_of(const Sizes& sizes, const std::vector<Trial>& trials) {
  return Search(sizes, trials).ranges();
}

}  // namespace launchcheck
