#include "guest/common/channel.hpp"
#include "guest/common/loaded_object.hpp"

// The start-up code of every ELF object calls this gprof hook, if it exists, before the object's constructors.
// Wrapping dlopen would be too late, and would change where libraries are searched for.
extern "C" __attribute__((visibility("default"))) void __gmon_start__() {
  using namespace launchcheck::guest;
  const void* caller = __builtin_return_address(0);
  isolated([&] {
    const auto object = object_holding(caller);
    // Our own library holds CUDA's names, but neither a runtime nor a kernel.
    if (!object || object->holds(reinterpret_cast<const void*>(&note_loss)) || !is_watched()) return;
    observe_if_triton(*object);
    observe_if_nvrtc(*object);
    on_object_loaded(*object);
  });
}

namespace launchcheck::guest {
namespace {

/// An executable may have been linked without that call, or with -pg, when the hook is gprof's own.
__attribute__((constructor)) void visit_executable() {
  isolated([] {
    if (is_watched()) on_object_loaded(loaded_objects().front());
  });
}

}  // namespace
}  // namespace launchcheck::guest
