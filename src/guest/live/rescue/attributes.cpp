#include "guest/live/rescue/attributes.hpp"

#include <map>
#include <tuple>
#include <utility>

#include "guest/common/channel.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/registry.hpp"

namespace launchcheck::guest {
namespace {

using AttributeKey = std::tuple<std::uint64_t, const void*, int>;

struct ProgramsAttributes {
  std::map<AttributeKey, unsigned> displaced;  ///< by CUfunction
  std::map<AttributeKey, int> last_set;        ///< by the handle that the program used
};

ProgramsAttributes& programs_attributes() { return lasting_state<ProgramsAttributes>(); }

}  // namespace

std::uint64_t context_number() {
  static const auto get_id = reinterpret_cast<int (*)(const void*, std::uint64_t*)>(driver_symbol("cuCtxGetId"));
  std::uint64_t id = 0;
  if (get_id == nullptr) return reinterpret_cast<std::uintptr_t>(current_context());  // before CUDA 12
  return get_id(nullptr, &id) == kSuccess ? id : 0;
}

unsigned own_attribute(const void* function, abi::FunctionAttribute which) {
  // In this order, since a thread that raises an attribute records the old value first.
  const unsigned in_force = function_attribute(function, which).value_or(0);
  const AttributeKey key(context_number(), function, which);
  const std::lock_guard held(guest_lock());
  const auto own = programs_attributes().displaced.find(key);
  return own != programs_attributes().displaced.end() ? own->second : in_force;
}

bool has_raised_attribute(const void* function) {
  const std::uint64_t context = context_number();
  const std::lock_guard held(guest_lock());
  const auto& displaced = programs_attributes().displaced;
  return displaced.contains({context, function, abi::kMaxDynamicSmem}) ||
         displaced.contains({context, function, abi::kNonPortableCluster});
}

bool raise_attribute(const void* function, abi::FunctionAttribute which, int value) {
  const unsigned own = own_attribute(function, which);
  const AttributeKey key(context_number(), function, which);
  std::unique_lock held(guest_lock());
  const bool is_first = programs_attributes().displaced.try_emplace(key, own).second;
  // The program's next call undoes this, even if it repeats its last.
  programs_attributes().last_set.clear();
  held.unlock();
  ask_driver("cuFuncSetAttribute", function, which, value);
  return is_first;
}

bool attribute_was_set(const void* handle, int which, int value) {
  const std::uint64_t context = context_number();
  std::unique_lock held(guest_lock());
  ProgramsAttributes& known = programs_attributes();
  const auto [last, is_new] = known.last_set.try_emplace({context, handle, which}, value);
  if (!is_new && std::exchange(last->second, value) == value) return false;
  if (known.displaced.empty()) return true;
  held.unlock();
  const AttributeKey key(context, function_behind(handle), which);
  held.lock();
  if (known.displaced.contains(key)) known.displaced[key] = static_cast<unsigned>(value);
  return true;
}

void forget_attributes_of(const void* module) {
  const std::lock_guard held(guest_lock());
  programs_attributes().last_set.clear();
  std::erase_if(programs_attributes().displaced,
                [&](const auto& entry) { return module_of(std::get<const void*>(entry.first)) == module; });
}

void show_own_attributes(protocol::Observation& seen, const void* handle) {
  const void* function = is_rescuing() ? function_behind(handle) : nullptr;
  if (function == nullptr) return;
  seen.max_dynamic_smem = own_attribute(function, abi::kMaxDynamicSmem);
  seen.call.launch.non_portable_cluster = own_attribute(function, abi::kNonPortableCluster) != 0;
}

}  // namespace launchcheck::guest
