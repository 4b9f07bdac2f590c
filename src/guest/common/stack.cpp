#include "guest/common/stack.hpp"

#include <unwind.h>

#include <functional>

#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {

Stack::Stack(const void* kernel_stub, bool failed) : kernel_stub_(kernel_stub), python_(python_traceback(failed)) {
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
  _Unwind_Backtrace(step, this);
}

std::uint64_t Stack::hash() const {
  const std::string_view frames(reinterpret_cast<const char*>(frames_),
                                static_cast<std::size_t>(depth_) * sizeof frames_[0]);
  return std::hash<std::string_view>()(frames) ^ std::hash<std::string>()(python_);
}

void Stack::add_to(Record& record) const {
  std::optional<LoadedObject> object;
  for (int i = 0; i < depth_; ++i) {
    const auto* address = reinterpret_cast<const void*>(frames_[i]);
    const bool same_file = object && object->holds(address);
    if (!same_file) object = object_holding(address);
    if (!object || object->holds(reinterpret_cast<const void*>(&python_traceback))) continue;
    if (!same_file) record.add("in", object->path());
    record.add("frame", static_cast<long long>(frames_[i] - object->bias));
  }
  if (!python_.empty()) record.add("python", python_);
}

}  // namespace launchcheck::guest
