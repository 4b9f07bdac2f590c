// Hooks for functions that are reached by address: through dlsym, cuGetProcAddress or a patch.

#include "guest/live/interpose.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <utility>

#include "guest/common/loaded_object.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/hook_list.hpp"
#include "guest/live/hooks.hpp"

namespace launchcheck::guest {
namespace {

/// One name can stand for several real functions, as with several copies of the runtime. Each gets a thunk of its own.
template <auto TheHook>
struct Thunks;

template <typename... Args, int (*TheHook)(hooks::Real<Args...>, Args...)>
struct Thunks<TheHook> {
  /// A process has one driver, so the many hooks that take six plain words need few.
  static constexpr std::size_t kSlots = sizeof...(Args) == 6 && (std::is_same_v<Args, void*> && ...) ? 4 : 32;
  static constexpr std::size_t kInlinedSlots = 4;
  static inline std::atomic<void*> reals[kSlots];

  template <std::size_t Slot>
  static int thunk(Args... args) {
    return TheHook(reinterpret_cast<hooks::Real<Args...>>(reals[Slot].load(std::memory_order_acquire)), args...);
  }

  template <std::size_t Slot>
  __attribute__((hot, flatten)) static int inlined_thunk(Args... args) {
    return thunk<Slot>(args...);
  }

  template <std::size_t Slot>
  static constexpr hooks::Real<Args...> thunk_of() {
    if constexpr (hooks::kIsHot<TheHook> && Slot < kInlinedSlots) {
      return inlined_thunk<Slot>;
    } else {
      return thunk<Slot>;
    }
  }

  template <std::size_t... Slots>
  static constexpr std::array<hooks::Real<Args...>, kSlots> all(std::index_sequence<Slots...> /*slots*/) {
    return {thunk_of<Slots>()...};
  }

  static void* wrap(void* real) {
    static constexpr auto kThunks = all(std::make_index_sequence<kSlots>());
    for (std::size_t slot = 0; slot < kSlots; ++slot) {
      void* held = nullptr;
      void* const wrapper = reinterpret_cast<void*>(kThunks[slot]);
      if (wrapper == real || reals[slot].compare_exchange_strong(held, real) || held == real) return wrapper;
    }
    return real;
  }
};

struct NamedHook {
  std::string_view name;
  void* (*wrap)(void*);
};

#define LAUNCHCHECK_NAMED_HOOK(name, hook, count) {#name, Thunks<hooks::hook>::wrap},
constexpr NamedHook kHooks[] = {LAUNCHCHECK_HOOKS(LAUNCHCHECK_NAMED_HOOK)};

const NamedHook* find_hook(std::string_view name) {
  for (const NamedHook& hook : kHooks) {
    if (hook.name == name) return &hook;
  }
  return nullptr;
}

using Dlsym = void* (*)(void*, const char*) noexcept;

Dlsym libc_dlsym() {
  static constinit std::atomic<Dlsym> found = nullptr;
  for (const char* version : {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.34"}) {
    if (found == nullptr) found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return found;
}

bool is_ours(const void* function) {
  const auto object = object_holding(function);
  return object && object->holds(reinterpret_cast<const void*>(&find_hook));
}

/// The definition that `object` and the libraries that it needs give.
void* definition_for(const LoadedObject& object, const char* name) {
  void* handle = object.name.empty() ? nullptr : dlopen(object.name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  void* function = handle != nullptr ? real_dlsym(handle, name) : nullptr;
  if (handle != nullptr) dlclose(handle);
  return function != nullptr && !is_ours(function) ? function : nullptr;
}

/// Only the executable comes before this library, so only its RTLD_NEXT would find our exports.
__attribute__((noinline)) bool is_executable(const void* address) {
  bool found = false;
  isolated([&] { found = loaded_objects().front().holds(address); });
  return found;
}

bool is_cuda_library(const LoadedObject& object) { return object.file_name().starts_with("libcuda"); }

__attribute__((noinline)) void* hooked_dlsym(void* handle, const char* name, const void* caller) {
  void* function = real_dlsym(handle, name);
  if (function == nullptr) return nullptr;
  isolated([&] {
    if (is_ours(function)) function = next_definition(name, caller);
  });
  // A probe for CUDA must not find our exports. A look-up that fails leaves dlerror a message.
  return function != nullptr ? hooked(name, function) : real_dlsym(RTLD_NEXT, name);
}

}  // namespace

__attribute__((noinline)) void* real_dlsym(void* handle, const char* name) {
  // Through a volatile, so that this is no tail call and RTLD_NEXT means the library after this one.
  void* volatile function = libc_dlsym()(handle, name);
  return function;
}

bool has_hook(std::string_view name) { return find_hook(name) != nullptr; }

void* hooked(std::string_view name, void* real) {
  const NamedHook* hook = find_hook(name);
  return hook != nullptr ? hook->wrap(real) : real;
}

void* hooked_entry_point(const char* name, int version, void* real) {
  const std::string_view asked = name;
  if (asked == "cuGetProcAddress" && version >= 12000) return hooked("cuGetProcAddress_v2", real);
  if (asked == "cuGraphAddNode" && version >= 12030) return hooked("cuGraphAddNode_v2", real);
  // A later major version may change a signature, and a hook with the wrong one would corrupt the call.
  constexpr int kFirstUnknownVersion = 14000;
  if (version >= kFirstUnknownVersion && !asked.starts_with("cuLaunch") && asked != "cuCtxDestroy") return real;
  return has_hook(asked) ? hooked(asked, real) : hooked(std::string(asked) + "_v2", real);
}

void* next_definition(const char* name, const void* caller) {
  void* function = real_dlsym(RTLD_NEXT, name);
  const auto home = object_holding(function);
  // Another preloaded library comes first. Else the caller's own runtime counts: a process can hold several.
  if (!home || is_cuda_library(*home)) {
    const auto object = object_holding(caller);
    if (void* own = object ? definition_for(*object, name) : nullptr) function = own;
  }
  if (function == nullptr) {
    for (const LoadedObject& object : loaded_objects()) {
      if (function == nullptr && is_cuda_library(object)) function = definition_for(object, name);
    }
  }
  // Callers keep the address, so its library must stay.
  if (const auto library = object_holding(function)) dlopen(library->name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  dlerror();
  return function;
}

}  // namespace launchcheck::guest

// dlsym looks at its return address to know who asks, so the ordinary case has to be a tail call.
// CMake builds the guests with the optimisation that makes it one.
extern "C" __attribute__((visibility("default"))) void* dlsym(void* handle, const char* name) noexcept {
  using namespace launchcheck::guest;
  // A sanitizer calls this before the C library's string functions work.
  const char* stem = name[0] == '_' && name[1] == '_' ? name + 2 : name;
  const void* caller = __builtin_return_address(0);
  if (stem[0] == 'c' && stem[1] == 'u' && has_hook(name) && (handle != RTLD_NEXT || is_executable(caller))) {
    return hooked_dlsym(handle, name, caller);
  }
  return libc_dlsym()(handle, name);
}
