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

  bool hold(const CallKey& key) const {
    return !always_asks && volume_of(key.block) <= threads && key.dynamic_smem <= dynamic_smem &&
           (large_clusters || volume_of(key.cluster) <= kPortableCluster);
  }
};

struct KeyBytes {
  static std::string_view of(const CallKey& key) { return {reinterpret_cast<const char*>(&key), sizeof key}; }
  std::size_t operator()(const CallKey& key) const { return std::hash<std::string_view>()(of(key)); }
  bool operator()(const CallKey& left, const CallKey& right) const { return of(left) == of(right); }
};

struct Rescues {
  std::map<std::pair<std::uint64_t, const void*>, KernelLimits> limits;  ///< by context and handle
  std::unordered_map<CallKey, Rescue, KeyBytes, KeyBytes> given;         ///< with the context as the site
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

Rescue ask_for_rescue(const CallKey& key, void* stream, const void* function) {
  protocol::RescueRequest request{preview(key, stream), code_number(key.function, function)};
  for (;; request.allows_copy = false) {
    auto steps = ask(request);
    if (!steps) return {};
    if (steps->opt_in && raise_attribute(function, abi::kMaxDynamicSmem, *steps->opt_in)) forget_rescues();
    if (steps->allows_large_cluster && raise_attribute(function, abi::kNonPortableCluster, 1)) forget_rescues();
    const void* copy = steps->copy ? load_copy(std::move(*steps->copy), request.launch.call.symbol, function) : nullptr;
    if (copy != nullptr || !steps->copy || !request.allows_copy)
      return {steps->number, copy, has_raised_attribute(function) ? steps->unaided_error : kSuccess};
  }
}

/// No lock is held across a call of the driver, so two threads may do the same work; each step can be repeated.
Rescue find_rescue(const CallKey& key, void* stream, bool is_sound) {
  CallKey stored = key;
  stored.site = context_number();
  std::unique_lock held(guest_lock());
  Rescues& rescues = lasting_state<Rescues>();
  const auto known = rescues.limits.find({stored.site, key.function});
  auto limits = known != rescues.limits.end() ? std::optional(known->second) : std::nullopt;
  if (limits && limits->hold(key)) return {};
  if (const auto given = rescues.given.find(stored); given != rescues.given.end()) return given->second;
  if (!limits && !is_sound && module_of(key.function) == nullptr) return {};
  const std::uint32_t version = rescues_version;
  held.unlock();

  constexpr int kRelaxedCapture = 2;
  int capture_mode = kRelaxedCapture;
  const bool is_relaxed = ask_driver("cuThreadExchangeStreamCaptureMode", &capture_mode);
  if (!limits) limits = limits_of(key.function);
  const Rescue rescue = limits && !limits->hold(key) ? ask_for_rescue(key, stream, limits->function) : Rescue{};
  if (is_relaxed) ask_driver("cuThreadExchangeStreamCaptureMode", &capture_mode);

  held.lock();
  if (!limits || version != rescues_version) return rescue;
  rescues.limits.try_emplace({stored.site, key.function}, *limits);
  if (rescues.given.size() >= protocol::kMostLaunches) rescues.given.clear();
  if (rescue.steps) rescues.given.try_emplace(stored, rescue);
  return rescue;
}

}  // namespace

Rescue rescue_for(const CallKey& key, void* stream, bool is_sound) {
  Rescue rescue;
  if (is_rescuing()) isolated([&] { rescue = find_rescue(key, stream, is_sound); });
  return rescue;
}

void forget_rescues() {
  const std::lock_guard held(guest_lock());
  lasting_state<Rescues>() = {};
  ++rescues_version;
}

}  // namespace launchcheck::guest
