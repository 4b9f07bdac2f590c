#include "guest/common/stack.hpp"

#include <unwind.h>

#include <functional>

#include "guest/common/isolation.hpp"
#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {

Stack::Stack(const void* kernel_stub, bool may_wait_for_gil)
    : kernel_stub_(kernel_stub), python_(python_stacks(may_wait_for_gil)) {
  const auto step = [](_Unwind_Context* frame, void* data) {
    auto& stack = *static_cast<Stack*>(data);
    if (stack.kernel_stub_ != nullptr &&
        _Unwind_GetRegionStart(frame) == reinterpret_cast<std::uintptr_t>(stack.kernel_stub_)) {
      stack.passed_stub_ = true;
      stack.depth_ = 0;
    } else {
      stack.frames_[stack.depth_++] = _Unwind_GetIP(frame);
    }
    return stack.depth_ < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  const std::lock_guard held(guest_lock());  // the unwinder may walk the loader's list
  _Unwind_Backtrace(step, this);
}

std::uint64_t Stack::hash() const {
  const std::string_view frames(reinterpret_cast<const char*>(frames_),
                                static_cast<std::size_t>(depth_) * sizeof frames_[0]);
  return std::hash<std::string_view>()(frames) ^ std::hash<std::string>()(python_.own);
}

protocol::CallSite Stack::site() const {
  protocol::CallSite site{.python = python_.own, .python_threads = python_.of_all_threads};
  std::optional<LoadedObject> object;
  for (int i = 0; i < depth_; ++i) {
    const auto* address = reinterpret_cast<const void*>(frames_[i]);
    if (!object || !object->holds(address)) object = object_holding(address);
    if (object && !object->holds(reinterpret_cast<const void*>(&python_stacks)))
      site.stack.push_back({object->path(), frames_[i] - object->bias});
  }
  return site;
}

std::uint64_t callers_of_owner(const void* variable) {
  struct Walk {
    std::uintptr_t variable;
    std::uint64_t hash;
  } walk{reinterpret_cast<std::uintptr_t>(variable), 0};
  if (walk.variable < reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0))) return 0;
  const auto step = [](_Unwind_Context* frame, void* data) {
    auto& state = *static_cast<Walk*>(data);
    if (_Unwind_GetCFA(frame) > state.variable) state.hash = state.hash * 31 + _Unwind_GetIP(frame);
    return _URC_NO_REASON;
  };
  const std::lock_guard held(guest_lock());
  _Unwind_Backtrace(step, &walk);
  return walk.hash;
}

}  // namespace launchcheck::guest
