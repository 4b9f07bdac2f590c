#include "guest/live/rescue/launch.hpp"

#include <map>
#include <unordered_map>

#include "guest/common/channel.hpp"
#include "guest/live/observer.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/rescue/attributes.hpp"
#include "guest/live/rescue/code.hpp"

namespace launchcheck::guest {
namespace {

/// Only a reason to ask: launchcheck knows each GPU's own limit.
constexpr std::uint64_t kPortableCluster = 8;

std::uint64_t volume_of(const abi::Extent& size) { return std::uint64_t{size.x} * size.y * size.z; }

/// With the attributes that the program has set.
struct KernelLimits {
  const void* function = nullptr;
  unsigned threads = 0;
  unsigned dynamic_smem = 0;
  bool large_clusters = false;
  bool always_asks = false;

  bool hold(const Attempt& attempt) const {
    return !always_asks && volume_of(attempt.block) <= threads && attempt.dynamic_smem <= dynamic_smem &&
           (large_clusters || volume_of(attempt.cluster) <= kPortableCluster);
  }
};

struct AttemptBytes {
  static std::string_view of(const Attempt& attempt) {
    return {reinterpret_cast<const char*>(&attempt), sizeof attempt};
  }
  std::size_t operator()(const Attempt& attempt) const { return std::hash<std::string_view>()(of(attempt)); }
  bool operator()(const Attempt& left, const Attempt& right) const { return of(left) == of(right); }
};

struct Rescues {
  std::map<std::pair<std::uint64_t, const void*>, KernelLimits> limits;   ///< by context and handle
  std::unordered_map<Attempt, Rescue, AttemptBytes, AttemptBytes> given;  ///< with the context as the site
};

std::optional<KernelLimits> limits_of(const void* handle) {
  const void* function = function_behind(handle);
  if (function == nullptr) return std::nullopt;
  // So that the function's raised attributes are forgotten with its module.
  if (function != handle) remember_driver_alias(function, handle);
  const auto own = [&](abi::FunctionAttribute which) { return own_attribute(function, which); };
  KernelLimits limits{function, own(abi::kMaxThreads), own(abi::kMaxDynamicSmem), own(abi::kNonPortableCluster) != 0};
  const abi::Extent required{own(abi::kRequiredClusterX), own(abi::kRequiredClusterY), own(abi::kRequiredClusterZ)};
  limits.always_asks = source_of_kernel(handle, function).is_replaced ||
                       (!limits.large_clusters && volume_of(required) > kPortableCluster);
  return limits;
}

Rescue ask_for_rescue(const Attempt& attempt, void* stream, const void* function) {
  protocol::RescueRequest request{preview(attempt, stream), code_number(attempt.function, function)};
  for (;; request.allows_twin = false) {
    auto plan = ask(request);
    if (!plan) return {};
    if (plan->opt_in && raise_attribute(function, abi::kMaxDynamicSmem, *plan->opt_in)) forget_rescues();
    if (plan->allows_large_cluster && raise_attribute(function, abi::kNonPortableCluster, 1)) forget_rescues();
    const void* copy = plan->twin ? load_copy(std::move(*plan->twin), request.launch.call.symbol, function) : nullptr;
    if (copy != nullptr || !plan->twin || !request.allows_twin)
      return {plan->number, copy, has_raised_attribute(function) ? plan->unaided_error : kSuccess};
  }
}

/// No lock is held across a call of the driver, so two threads may do the same work; each step can be repeated.
Rescue find_rescue(const Attempt& attempt, void* stream, bool is_sound) {
  Attempt key = attempt;
  key.site = context_number();
  std::unique_lock held(guest_lock());
  Rescues& rescues = lasting_state<Rescues>();
  const auto known = rescues.limits.find({key.site, attempt.function});
  auto limits = known != rescues.limits.end() ? std::optional(known->second) : std::nullopt;
  if (limits && limits->hold(attempt)) return {};
  if (const auto given = rescues.given.find(key); given != rescues.given.end()) return given->second;
  if (!limits && !is_sound && module_of(attempt.function) == nullptr) return {};
  const std::uint32_t version = rescues_version;
  held.unlock();

  constexpr int kRelaxedCapture = 2;
  int capture_mode = kRelaxedCapture;
  const bool is_relaxed = ask_driver("cuThreadExchangeStreamCaptureMode", &capture_mode);
  if (!limits) limits = limits_of(attempt.function);
  const Rescue rescue = limits && !limits->hold(attempt) ? ask_for_rescue(attempt, stream, limits->function) : Rescue{};
  if (is_relaxed) ask_driver("cuThreadExchangeStreamCaptureMode", &capture_mode);

  held.lock();
  if (!limits || version != rescues_version) return rescue;
  rescues.limits.try_emplace({key.site, attempt.function}, *limits);
  if (rescues.given.size() >= protocol::kMostLaunches) rescues.given.clear();
  if (rescue.plan) rescues.given.try_emplace(key, rescue);
  return rescue;
}

}  // namespace

Rescue rescue_for(const Attempt& attempt, void* stream, bool is_sound) {
  Rescue rescue;
  if (is_rescuing()) discreetly([&] { rescue = find_rescue(attempt, stream, is_sound); });
  return rescue;
}

void forget_rescues() {
  const std::lock_guard held(guest_lock());
  lasting_state<Rescues>() = {};
  ++rescues_version;
}

}  // namespace launchcheck::guest
