// Hooks for functions that are reached by name: the loader binds the program's calls to these definitions.

#include <atomic>
#include <tuple>

#include "guest/common/loaded_object.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/hook_list.hpp"
#include "guest/live/hooks.hpp"
#include "guest/live/interpose.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest {
namespace {

/// The real function for each object that has called one export.
class Bindings {
 public:
  void* find(const char* name, const void* caller) {
    for (const Binding* binding = newest_.load(std::memory_order_acquire); binding != nullptr;
         binding = binding->older) {
      if (binding->callers.holds(caller)) return binding->function;
    }
    return bind_isolated(name, caller);
  }

 private:
  struct Binding {
    LoadedObject callers;
    void* function;
    const Binding* older;
  };

  __attribute__((cold, noinline)) void* bind_isolated(const char* name, const void* caller) {
    void* function = nullptr;
    isolated([&] { function = bind(name, caller); });
    return function;
  }

  void* bind(const char* name, const void* caller) {
    void* function = next_definition(name, caller);
    if (function == nullptr) return nullptr;
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    auto* binding = new Binding{object_holding(caller).value_or(LoadedObject{.start = address, .end = address + 1}),
                                function, newest_};
    while (!newest_.compare_exchange_weak(binding->older, binding)) continue;
    return function;
  }

  std::atomic<const Binding*> newest_ = nullptr;
};

template <auto TheHook, typename... Args>
__attribute__((noinline)) int call_apart(hooks::Real<Args...> real, Args... args) {
  return TheHook(real, args...);
}

template <auto TheHook, typename... Args>
int forward(void* real, Args... args) {
  if (real == nullptr) return kNotSupported;
  const auto function = reinterpret_cast<hooks::Real<Args...>>(real);
  return hooks::kIsHot<TheHook> ? TheHook(function, args...) : call_apart<TheHook, Args...>(function, args...);
}

template <typename... Args>
std::tuple<Args...> arguments_of(int (*hook)(hooks::Real<Args...>, Args...));

template <typename... Args>
constexpr abi::Parameters parameters_of_hook(int (* /*hook*/)(hooks::Real<Args...>, Args...)) {
  return abi::parameters_of(hooks::Real<Args...>{});
}

template <auto TheHook, std::size_t Index>
using Argument = std::tuple_element_t<Index, decltype(arguments_of(TheHook))>;

}  // namespace

// LIST_n(F, hook) is F(hook, 0), ..., F(hook, n - 1).
#define LIST_0(F, hook)
#define LIST_1(F, hook) F(hook, 0)
#define LIST_2(F, hook) LIST_1(F, hook), F(hook, 1)
#define LIST_3(F, hook) LIST_2(F, hook), F(hook, 2)
#define LIST_4(F, hook) LIST_3(F, hook), F(hook, 3)
#define LIST_5(F, hook) LIST_4(F, hook), F(hook, 4)
#define LIST_6(F, hook) LIST_5(F, hook), F(hook, 5)
#define LIST_8(F, hook) LIST_6(F, hook), F(hook, 6), F(hook, 7)
#define LIST_10(F, hook) LIST_8(F, hook), F(hook, 8), F(hook, 9)
#define LIST_11(F, hook) LIST_10(F, hook), F(hook, 10)
#define PARAMETER(hook, index) Argument<hooks::hook, index> argument##index
#define ARGUMENT(hook, index) argument##index
#define FORWARD(hook, real, ...) forward<hooks::hook>(real __VA_OPT__(, ) __VA_ARGS__)

#define LAUNCHCHECK_EXPORT(name, hook, count)                                                              \
  static_assert(abi::can_pass_on(parameters_of_hook(hooks::hook), abi::kDeclared<#name>));                 \
  extern "C" __attribute__((visibility("default"), flatten)) int name(LIST_##count(PARAMETER, hook)) {     \
    static constinit Bindings bindings;                                                                    \
    return FORWARD(hook, bindings.find(#name, __builtin_return_address(0)), LIST_##count(ARGUMENT, hook)); \
  }

LAUNCHCHECK_HOOKS(LAUNCHCHECK_EXPORT)

}  // namespace launchcheck::guest
