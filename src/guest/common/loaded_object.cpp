#include "guest/common/loaded_object.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "guest/common/isolation.hpp"

namespace launchcheck::guest {
namespace {

LoadedObject extent_of(const dl_phdr_info& info) {
  LoadedObject object{.bias = info.dlpi_addr, .start = UINTPTR_MAX};
  for (int i = 0; i < info.dlpi_phnum; ++i) {
    const auto& segment = info.dlpi_phdr[i];
    if (segment.p_type != PT_LOAD) continue;
    object.start = std::min<std::uintptr_t>(object.start, object.bias + segment.p_vaddr);
    object.end = std::max<std::uintptr_t>(object.end, object.bias + segment.p_vaddr + segment.p_memsz);
  }
  return object;
}

/// `visit` returns true to stop. Unlike dladdr, this searches no symbols, which is slow in a large library.
template <typename Visit>
void for_each_object(Visit visit) {
  const std::lock_guard held(guest_lock());  // a fork meanwhile would leave the loader's list locked in the child
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* data) { return (*static_cast<Visit*>(data))(*info) ? 1 : 0; }, &visit);
}

std::string real_path_or(const char* path, const std::string& otherwise) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) != nullptr ? resolved : otherwise;
}

}  // namespace

std::string LoadedObject::path() const {
  if (name.starts_with('/')) return name;
  if (!name.empty()) return real_path_or(name.c_str(), name);
  // Each frame of each distinct launch asks for this one.
  struct Executable {
    std::string path;
  };
  const std::lock_guard held(guest_lock());
  std::string& known = lasting_state<Executable>().path;
  char target[PATH_MAX];
  if (const ssize_t size = known.empty() ? readlink("/proc/self/exe", target, sizeof target) : 0; size > 0)
    known.assign(target, static_cast<std::size_t>(size));
  return known;
}

std::string LoadedObject::file_name() const {
  const std::string whole = path();
  return whole.substr(whole.rfind('/') + 1);
}

std::optional<LoadedObject> object_holding(const void* address) {
  std::optional<LoadedObject> found;
  for_each_object([&](const dl_phdr_info& info) {
    if (!extent_of(info).holds(address)) return false;
    found = extent_of(info);
    found->name = info.dlpi_name;
    return true;
  });
  return found;
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  for_each_object([&](const dl_phdr_info& info) {
    objects.emplace_back(extent_of(info)).name = info.dlpi_name;
    return false;
  });
  return objects;
}

std::optional<protocol::FileAddress> file_address(const void* address) {
  const auto object = object_holding(address);
  if (!object) return std::nullopt;
  return protocol::FileAddress{object->path(), reinterpret_cast<std::uintptr_t>(address) - object->bias};
}

}  // namespace launchcheck::guest
