#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "check/scenarios.hpp"
#include "model/verdict.hpp"

namespace launchcheck {

/// What it takes to count, rank and group a verdict.
struct Outline {
  Outline() = default;
  Outline(const Verdict& verdict, const std::string& lasting_name);

  const Gpu* gpu = nullptr;
  const Kernel* kernel = nullptr;
  const LaunchSite* site = nullptr;
  const std::string* name = nullptr;
  std::size_t origin_hash = 0;
  double overshoot = 0;  ///< of the first finding: what is needed, over the limit
  std::optional<std::int64_t> max_block;
  std::optional<Rule> rule;    ///< of the first finding
  std::optional<Remedy> cure;  ///< its first
  std::optional<bool> launches;
  std::uint8_t errors = 0;
  std::uint8_t warnings = 0;
  bool estimated = false;
  bool damaged = false;
  bool is_conditional = false;
  bool is_named = false;   ///< the user asked for this kernel
  bool is_survey = false;  ///< a kernel of an input, with no launch

  bool fails() const { return launches == false; }
};

/// Any number of verdicts. A whole library on every GPU has half a million, so only their outlines are held, and one
/// that a report shows is judged again.
class Verdicts {
 public:
  /// Is given some verdicts at a time, on any thread, before anything else sees them.
  using Finish = std::function<void(std::vector<Verdict>&)>;
  using Visit = std::function<void(const Verdict&)>;

  Verdicts() = default;
  /// Both borrow.
  Verdicts(const std::vector<Verdict>& held);
  explicit Verdicts(const std::vector<const Verdict*>& held);
  /// Judges on all cores. `visit`, if it is given, sees each verdict in order. The scenarios must outlive this.
  Verdicts(const Scenarios& scenarios, const Finish& finish, const Visit& visit = {});

  const std::vector<Outline>& outlines() const { return outlines_; }
  std::size_t position_of(const Outline& outline) const {
    return static_cast<std::size_t>(&outline - outlines_.data());
  }
  Verdict whole(const Outline& outline) const { return whole_(position_of(outline)); }

 private:
  std::vector<Outline> outlines_;
  std::function<Verdict(std::size_t)> whole_;
};

}  // namespace launchcheck
