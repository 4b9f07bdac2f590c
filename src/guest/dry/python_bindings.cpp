// cuda-bindings holds a stripped static runtime, which cannot be patched. Its users, such as CuPy from 14.3, reach it
// through the capsules that the module cuda.bindings.cyruntime exports, so those are pointed at ours.

#include <cstdlib>
#include <string>
#include <utility>

#include "guest/common/python_api.hpp"
#include "guest/dry/takeover.hpp"
#include "guest/fronts/runtime/runtime.hpp"

namespace launchcheck::dry {
namespace {

using guest::call_python;

/// PyModuleDef_Slot.
struct ModuleSlot {
  static constexpr int kExec = 2;
  int id;
  int (*function)(void* module);
};

int (*original_exec)(void*) = nullptr;

/// As CUDART_VERSION numbers it; 0 if the package does not tell.
int version_of_bindings() {
  void* package = call_python("PyImport_AddModule", "cuda.bindings");
  void* version = package != nullptr ? call_python("PyObject_GetAttrString", package, "__version__") : nullptr;
  const char* text = version != nullptr ? call_python<const char*>("PyUnicode_AsUTF8", version) : nullptr;
  if (text == nullptr) return 0;
  char* end = nullptr;
  const long major = std::strtol(text, &end, 10);
  return static_cast<int>(major * 1000 + (*end == '.' ? std::strtol(end + 1, nullptr, 10) * 10 : 0));
}

void redirect_capsules(void* capsules, int version) {
  const CallScope scope;
  note_runtime(version);
  void* name = nullptr;
  void* capsule = nullptr;
  for (std::ptrdiff_t position = 0; call_python<int>("PyDict_Next", capsules, &position, &name, &capsule) != 0;) {
    const std::string plain = call_python<const char*>("PyUnicode_AsUTF8", name);
    // Where only the plain name is exported, the header's macro made it mean the second form.
    const std::string second = plain + "_v2";
    const bool means_second = version < kCuda13 && !call_python("PyDict_GetItemString", capsules, second.c_str());
    const Emulated* ours = means_second ? find_runtime_function(second, version) : nullptr;
    if (ours == nullptr) ours = find_runtime_function(plain, version);
    if (ours != nullptr) call_python<int>("PyCapsule_SetPointer", capsule, ours->function);
  }
}

int exec_and_redirect(void* module) {
  if (const int status = original_exec(module); status != 0) return status;
  void* capsules = call_python("PyDict_GetItemString", call_python("PyModule_GetDict", module), "__pyx_capi__");
  const int version = version_of_bindings();
  if (capsules != nullptr && version >= kCuda12 && version < kCuda14) redirect_capsules(capsules, version);
  call_python<void>("PyErr_Clear");
  return 0;
}

/// PyInit only hands out the module's definition, so calling it early is harmless.
void wrap_exec(void* (*init)(), bool is_free_threaded) {
  constexpr std::size_t kWordsBeforeSlots = 7;  // in PyModuleDef, after its object header
  void** definition = static_cast<void**>(init());
  auto* slot = static_cast<ModuleSlot*>(definition[(is_free_threaded ? 4 : 2) + kWordsBeforeSlots]);
  for (; slot != nullptr && slot->id != 0; ++slot) {
    if (slot->id == ModuleSlot::kExec) original_exec = std::exchange(slot->function, exec_and_redirect);
  }
}

}  // namespace

bool take_over_python_bindings(const guest::LoadedObject& object, const guest::ObjectFile& file) {
  if (object.name.find("/cuda/bindings/") == std::string::npos || file.has_symbol("cudaRuntimeGetVersion"))
    return false;
  // A call that is not emulated still reaches this copy.
  if (file.holds_runtime()) note_stripped_runtime(object);
  const bool is_front = object.name.find("/cuda/bindings/cyruntime.") != std::string::npos;
  if (!is_front || original_exec != nullptr || !file.links_dynamically("PyModuleDef_Init") ||
      guest::python_symbol<void>("PyGILState_Check") == nullptr || call_python<int>("PyGILState_Check") == 0)
    return true;
  constexpr std::string_view kInit[] = {"PyInit_cyruntime"};
  file.for_each_function(kInit, true, [&](std::string_view /*name*/, std::span<unsigned char> code) {
    wrap_exec(reinterpret_cast<void* (*)()>(code.data()), object.file_name().find("t-") != std::string::npos);
  });
  return true;
}

}  // namespace launchcheck::dry
