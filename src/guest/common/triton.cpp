// Triton's module arrives under the loader's lock, where running Python could deadlock. So an audit hook runs the
// script later. Unlike a pending call it works on any thread, and it sees each module start and the exception that ends
// all.

#include <unistd.h>

#include <atomic>
#include <string_view>

#include "guest/common/channel.hpp"
#include "guest/common/isolation.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/python_api.hpp"
#include "guest/common/stack.hpp"

namespace launchcheck::guest {

/// Only the live guest has this.
__attribute__((weak)) std::optional<protocol::RealDevice> current_real_device();

namespace {

constexpr char kObserverScript[] =
#include "embedded/triton_observer.py.inc"
    ;

constinit std::atomic<void*> observed_interpreter = nullptr;
constinit std::atomic<bool> observer_was_started = false;
constinit std::atomic<void*> observer_globals = nullptr;

void* tell_refusal(void* /*self*/, void* arguments) {
  const char* kernel = nullptr;
  const char* resource = nullptr;
  const char* traceback = nullptr;
  int ends_process = 0;
  protocol::RejectedConfig refusal{.process = getpid()};
  if (python_symbol<int(void*, const char*, ...)>("PyArg_ParseTuple")(arguments, "ssIIIIsp", &kernel, &resource,
                                                                      &refusal.need, &refusal.limit, &refusal.warps,
                                                                      &refusal.stages, &traceback, &ends_process) == 0)
    return nullptr;
  isolated([&] {
    refusal.kernel = kernel;
    refusal.resource = resource;
    refusal.ends_process = ends_process != 0;
    refusal.site = {.python = traceback, .python_threads = python_stacks(!is_main_thread()).of_all_threads};
    if (current_real_device != nullptr) refusal.device = current_real_device();
    joined_ledger();
    tell(refusal);
  });
  return python_symbol<void*(const char*, ...)>("Py_BuildValue")("");
}

/// Null, with an exception set, if it fails. What it makes lasts as long as the process.
void* start_observer() {
  static constinit struct {  // PyMethodDef
    const char* name = "tell";
    void* (*function)(void*, void*) = tell_refusal;
    int flags = 1;  // METH_VARARGS
    const char* help = nullptr;
  } definition;
  void* const none = nullptr;
  void* function = call_python("PyCFunction_NewEx", &definition, none, none);
  if (function == nullptr) return nullptr;
  void* globals = python_symbol<void*(const char*, ...)>("Py_BuildValue")("{sNsO}", "tell", function, "__builtins__",
                                                                          call_python("PyEval_GetBuiltins"));
  return globals != nullptr && run_python(kObserverScript, globals) ? globals : nullptr;
}

int on_audit_event(const char* event, void* arguments, void* /*data*/) {
  const char* handler = event == std::string_view("exec")             ? "before_exec"
                        : event == std::string_view("sys.excepthook") ? "before_excepthook"
                                                                      : nullptr;
  if (handler == nullptr || call_python("PyInterpreterState_Get") != observed_interpreter) return 0;
  if (!observer_was_started.exchange(true)) observer_globals = start_observer();
  if (void* globals = observer_globals) {
    void* function = call_python("PyDict_GetItemString", globals, handler);
    call_python<void>("Py_DecRef", call_python("PyObject_CallObject", function, arguments));
  }
  return end_audit_hook();
}

}  // namespace

void observe_if_triton(const LoadedObject& object) {
  if (object.name.find("/_C/libtriton.") == std::string::npos || !may_call_python()) return;
  if (observed_interpreter.exchange(call_python("PyInterpreterState_Get")) != nullptr) return;
  add_audit_hook(on_audit_event);
}

}  // namespace launchcheck::guest
