#include "sweep/growth.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace launchcheck {
namespace {

struct Point {
  std::int64_t size;
  std::int64_t needed;
  std::int64_t limit;
};
using Points = std::vector<Point>;

constexpr double kBeyondAnySize = 1e18;

double real(std::int64_t number) { return static_cast<double>(number); }

/// Rounding decides the slope between two sizes that are closer than this.
bool are_apart(const Point& a, const Point& b) { return 4 * std::max(a.size, b.size) >= 5 * std::min(a.size, b.size); }

/// The use as a constant plus a multiple of a power of the size.
struct Curve {
  Point anchor;
  double slope;
  int power;

  Curve(const Point& through, const Point& and_through, int exponent) : anchor(through), power(exponent) {
    slope = real(through.needed - and_through.needed) / (raised(through.size) - raised(and_through.size));
  }

  double raised(std::int64_t size) const { return std::pow(real(size), power); }
  double at(std::int64_t size) const { return real(anchor.needed) + slope * (raised(size) - raised(anchor.size)); }

  std::int64_t first_over_limit() const {
    const double base = raised(anchor.size) + real(anchor.limit - anchor.needed) / slope;
    return static_cast<std::int64_t>(std::min(std::pow(std::max(base, 0.0), 1.0 / power) + 1e-6, kBeyondAnySize)) + 1;
  }
};

/// It passes through the first point. The others follow in the order in which they are to be trusted.
std::optional<Curve> curve_through(const Points& points) {
  if (points.size() < 2) return std::nullopt;
  const Point& anchor = points.front();
  auto second = std::find_if(points.begin() + 1, points.end(), [&](const Point& p) { return are_apart(p, anchor); });
  if (second == points.end()) --second;
  const auto third = std::find_if(points.begin() + 1, points.end(),
                                  [&](const Point& p) { return are_apart(p, anchor) && are_apart(p, *second); });
  Curve best(anchor, *second, 1);
  // Two points fit any power. But no use is below 0, so a line that starts there belongs to a curve.
  const bool starts_below_zero = best.at(0) < -1 && std::min(anchor.needed, second->needed) > 0;
  const Point check = third != points.end() ? *third : Point{};
  for (int power = 2; power <= 3 && (third != points.end() || starts_below_zero); ++power) {
    const Curve other(anchor, *second, power);
    const auto error = [&](const Curve& curve) { return std::abs(curve.at(check.size) - real(check.needed)); };
    if (2 * error(other) < error(best)) best = other;
  }
  return best.slope > 0 ? std::optional(best) : std::nullopt;
}

std::int64_t rise_of(const Points& points) {
  std::int64_t rise = 0;
  for (const Point& point : points) rise = std::gcd(rise, point.needed);
  return std::max<std::int64_t>(rise, 1);
}

/// A grid is a size divided by a tile, so it climbs in stairs. Each point then narrows down where the last stair ends.
std::optional<std::int64_t> end_of_last_stair(const Points& points, const Curve& curve) {
  const std::int64_t rise = rise_of(points);
  const double exact_width = real(rise) / curve.slope;
  if (curve.power != 1 || exact_width < 1.5 || exact_width * real(curve.anchor.limit) > kBeyondAnySize)
    return std::nullopt;
  const std::int64_t width = std::llround(exact_width);
  std::int64_t first = 0;
  std::int64_t last = INT64_MAX;
  for (const Point& point : points) {
    const std::int64_t stairs_left = point.limit / rise - point.needed / rise;
    first = std::max(first, point.size + stairs_left * width + 1);
    last = std::min(last, point.size + (stairs_left + 1) * width);
    if (!are_apart(point, points.front())) continue;
    if (first > last) return std::nullopt;
    // Most programs round the quotient up, and most others down.
    for (const std::int64_t remainder : {1, 0}) {
      if (const std::int64_t size = last - (last - remainder) % width; size >= first) return size;
    }
    return std::midpoint(first, last);
  }
  return std::nullopt;
}

/// True if the use should be over its limit by now, and the program has held it back, as with `min(n, 65535)`.
bool has_levelled_off(const Points& points) {
  const Point& latest = points.front();
  const auto earlier = curve_through({points.begin() + 1, points.end()});
  const std::int64_t rise = rise_of(points);
  if (!earlier || earlier->at(latest.size) + 0.5 < real(latest.limit + rise)) return false;
  const bool is_nearly_there = latest.needed + rise <= latest.limit && 10 * latest.needed > 9 * latest.limit;
  return !is_nearly_there || latest.needed == points[1].needed;
}

/// One use over the trials.
struct Series {
  Points below;                ///< the largest size first
  bool is_current = false;     ///< the largest trial below has it too
  std::optional<Point> above;  ///< in the next trial

  std::optional<std::int64_t> first_excess(Measure measure) const {
    const bool is_over_above = above && above->needed > above->limit;
    const bool is_over_below = is_current && !below.empty() && below.front().needed > below.front().limit;
    if (is_over_below || (!is_over_above && (!is_current || below.empty()))) return std::nullopt;
    // A use that has only grown, and still fits above, fits in between.
    if (above && !is_over_above && above->needed >= below.front().needed) return std::nullopt;
    Points points = is_over_above ? Points{*above} : Points{};
    for (const Point& point : below) {
      // Beyond a fall or another limit, the program took another path.
      if (!points.empty() && (point.needed > points.back().needed || point.limit != points.back().limit)) break;
      points.push_back(point);
    }
    if (points.size() == 1) return below.size() + is_over_above == 1 ? in_proportion(points[0], measure) : std::nullopt;
    if (!is_over_above && has_levelled_off(points)) return std::nullopt;
    const auto distance = [](const Point& point) { return std::abs(point.needed - point.limit); };
    if (distance(points[1]) < distance(points[0])) std::swap(points[0], points[1]);
    const auto curve = curve_through(points);
    if (!curve) return std::nullopt;
    if (const auto size = end_of_last_stair(points, *curve)) return size;
    const bool is_on_last_stair = points[0].needed == points[0].limit && curve->power == 1;
    return curve->first_over_limit() + (is_on_last_stair ? std::llround(real(rise_of(points)) / curve->slope) / 2 : 0);
  }

  /// For a launch that only one trial has made. It may fail before the program turns to another kernel.
  std::optional<std::int64_t> in_proportion(const Point& point, Measure measure) const {
    const bool is_over = point.needed > point.limit;
    const bool is_fixed_block = measure == Measure::kBlock && point.needed > point.size;
    if (point.size == 0 || (!is_over && (point.needed <= 1 || is_fixed_block))) return std::nullopt;
    return Curve(point, {0, 0, point.limit}, 1).first_over_limit();
  }
};

}  // namespace

std::optional<Forecast> first_excess(std::span<const Trial* const> below, const Trial* above, std::int64_t step) {
  std::map<std::pair<Measure, std::string_view>, Series> all;
  for (auto trial = below.rbegin(); trial != below.rend(); ++trial) {
    for (const Use& use : (*trial)->uses) {
      Series& series = all[{use.measure, use.site}];
      series.is_current |= trial == below.rbegin();
      if (!use.is_capped) series.below.push_back({(*trial)->size / step, use.needed, use.limit});
    }
  }
  for (const Use& use : above != nullptr ? std::span(above->uses) : std::span<const Use>()) {
    if (!use.is_capped) all[{use.measure, use.site}].above = {above->size / step, use.needed, use.limit};
  }
  std::optional<Forecast> first;
  for (const auto& [key, series] : all) {
    // The next trial will tell how a new launch grows.
    if (series.below.size() < 2 && (above == nullptr || key.first == Measure::kDeviceMemory)) continue;
    const auto size = series.first_excess(key.first);
    if (size && (!first || *size < first->size)) first = {*size, key.first};
  }
  return first;
}

}  // namespace launchcheck
