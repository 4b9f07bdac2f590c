#pragma once

#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {

/// Each guest library defines this. It is called for the executable and each library, before its constructors run,
/// and may be called again for the same one.
void on_object_loaded(const LoadedObject& object);

/// If `object` is Triton's native module, has triton_observer.py run in this process's Python.
void observe_if_triton(const LoadedObject& object);
/// CuPy keeps only the cubin that NVRTC makes, and a rescue needs its PTX. This has NVRTC report both.
void observe_if_nvrtc(const LoadedObject& object);

}  // namespace launchcheck::guest
