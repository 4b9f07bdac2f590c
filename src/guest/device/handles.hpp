#pragma once

#include <memory>
#include <unordered_map>

namespace launchcheck::dry {

/// The objects of one type that the program holds. A handle is the object's address.
template <typename Object>
class Handles {
 public:
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() { clear(); }

  Object* add(std::shared_ptr<Object> object = std::make_shared<Object>()) {
    Object* const handle = object.get();
    objects_.emplace(handle, std::move(object));
    return handle;
  }
  Object* find(const void* handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second.get();
  }
  bool has(const void* handle) const { return objects_.contains(handle); }
  std::shared_ptr<Object> share(const void* handle) const { return objects_.at(handle); }
  /// The object dies after it has left the table, so its destructor may use the table.
  bool remove(const void* handle) { return !objects_.extract(handle).empty(); }
  void clear() {
    while (!objects_.empty()) remove(objects_.begin()->first);
  }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  std::unordered_map<const void*, std::shared_ptr<Object>> objects_;
};

}  // namespace launchcheck::dry
