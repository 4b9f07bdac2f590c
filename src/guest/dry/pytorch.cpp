// PyTorch's module arrives under the loader's lock, and before the Python parts that we need. So an audit hook, which
// hears of each module that starts, waits for those.

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "guest/common/python_api.hpp"
#include "guest/dry/takeover.hpp"
#include "protocol/channel.hpp"

namespace launchcheck::dry {
namespace {

using guest::call_python;

/// The pytest plugin knows this name too.
constexpr const char* kGluePackage = "_launchcheck_pytorch";
constexpr char kGlueStart[] =
#include "embedded/__init__.py.inc"
    ;
constexpr std::pair<const char*, const char*> kGlueModules[] = {
#include "embedded/pytorch_modules.inc"
};

constinit std::atomic<bool> awaits_torch_cuda = false;

/// What it makes lasts as long as the process.
void start_glue() {
  void* package = call_python("PyImport_AddModule", kGluePackage);
  void* globals = package != nullptr ? call_python("PyModule_GetDict", package) : nullptr;
  void* sources = call_python("PyDict_New");
  if (globals == nullptr || sources == nullptr) return;
  for (const auto& [name, source] : kGlueModules) {
    if (void* text = call_python("PyUnicode_FromString", source))
      call_python<int>("PyDict_SetItemString", sources, name, text);
  }
  call_python<int>("PyDict_SetItemString", globals, "__builtins__", call_python("PyEval_GetBuiltins"));
  if (guest::run_python(kGlueStart, globals))
    guest::python_symbol<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod")(package, "start_with_cuda",
                                                                                             "O", sources);
}

int on_module_start(const char* event, void* /*arguments*/, void* /*data*/) {
  if (!awaits_torch_cuda || event != std::string_view("exec")) return 0;
  void* cuda = call_python("PyDict_GetItemString", call_python("PyImport_GetModuleDict"), "torch.cuda");
  if (cuda == nullptr || call_python<int>("PyObject_HasAttrString", cuda, "_lazy_call") == 0) return 0;
  if (awaits_torch_cuda.exchange(false)) start_glue();
  return guest::end_audit_hook();
}

}  // namespace

void compute_if_pytorch(const guest::LoadedObject& object) {
  if (object.file_name() != "libtorch_python.so" || !guest::may_call_python()) return;
  const char* seconds = std::getenv(protocol::kComputeVariable);
  if (seconds != nullptr && seconds != std::string_view("0") && !awaits_torch_cuda.exchange(true))
    guest::add_audit_hook(on_module_start);
}

}  // namespace launchcheck::dry
