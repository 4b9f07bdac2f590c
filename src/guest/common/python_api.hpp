#pragma once

#include <dlfcn.h>

namespace launchcheck::guest {

/// A function or variable of the Python in this process; null if there is none. guest_lock() must not be held.
template <typename Type>
Type* python_symbol(const char* name) {
  auto* symbol = reinterpret_cast<Type*>(dlsym(RTLD_DEFAULT, name));
  if (symbol == nullptr) dlerror();  // the program must not find our failed look-up
  return symbol;
}

/// Calls a function that every Python from 3.9 exports. The arguments must have the types that it declares.
template <typename Result = void*, typename... Arguments>
Result call_python(const char* name, Arguments... arguments) {
  return python_symbol<Result(Arguments...)>(name)(arguments...);
}

/// True if this thread holds the GIL of a running Python.
inline bool may_call_python() {
  return python_symbol<void>("PyInterpreterState_Get") != nullptr && call_python<int>("Py_IsInitialized") != 0 &&
         call_python<int>("PyGILState_Check") != 0;
}

/// Runs a module's code. False, with an exception set, if it fails.
inline bool run_python(const char* source, void* globals) {
  constexpr int kFileInput = 257;  // Py_file_input
  void* code = call_python("Py_CompileString", source, "<launchcheck>", kFileInput);
  return code != nullptr && call_python("PyEval_EvalCode", code, globals, globals) != nullptr;
}

inline void add_audit_hook(int (*hook)(const char* event, void* arguments, void* data)) {
  if (call_python<int>("PySys_AddAuditHook", hook, static_cast<void*>(nullptr)) != 0) call_python<void>("PyErr_Clear");
}

/// What such a hook returns. An exception of ours is dropped, but a KeyboardInterrupt is the program's.
inline int end_audit_hook() {
  if (call_python("PyErr_Occurred") == nullptr) return 0;
  if (call_python<int>("PyErr_ExceptionMatches", *python_symbol<void*>("PyExc_Exception")) == 0) return -1;
  call_python<void>("PyErr_Clear");
  return 0;
}

}  // namespace launchcheck::guest
