#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include "hardware/cuda_errors.hpp"

namespace launchcheck::dry {

/// The objects of one type that the program holds. A handle is the object's address.
template <typename Object>
class Handles {
 public:
  /// Never destroyed, as programs call CUDA from their own destructors.
  static auto& all() {
    static auto& objects = *new std::unordered_map<const void*, std::shared_ptr<Object>>;
    return objects;
  }

  static Object* add(std::shared_ptr<Object> object = std::make_shared<Object>()) {
    Object* const handle = object.get();
    all().emplace(handle, std::move(object));
    return handle;
  }

  static Object* find(const void* handle) {
    const auto found = all().find(handle);
    return found == all().end() ? nullptr : found->second.get();
  }

  /// The object dies after it has left the table, so its destructor may use the table.
  static bool remove(const void* handle) { return !all().extract(handle).empty(); }
};

/// Answers through a pointer that the program must give.
template <typename Value>
int hand_back(Value* out, const std::type_identity_t<Value>& value) {
  if (out == nullptr) return kInvalidValue;
  *out = value;
  return kSuccess;
}

/// Answers through a pointer that the program may leave null.
template <typename Value>
void hand_back_if_asked(Value* out, const std::type_identity_t<Value>& value) {
  if (out != nullptr) *out = value;
}

}  // namespace launchcheck::dry
