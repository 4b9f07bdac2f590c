#pragma once

#include <string_view>

namespace launchcheck::guest {

/// The C library's dlsym, which this library replaces.
void* real_dlsym(void* handle, const char* name);

/// A function that runs our hook for `name` around `real`; `real` itself if there is no such hook.
void* hooked(std::string_view name, void* real);
/// The same for a name as cuGetProcAddress takes it: with no suffix, and the CUDA version that chooses one.
void* hooked_entry_point(const char* name, int version, void* real);
bool has_hook(std::string_view name);

/// The function that `caller` would have reached under `name` without us; null if there is none.
void* next_definition(const char* name, const void* caller);

/// Has the driver start our CUPTI callbacks when the program starts CUDA. False if that cannot be arranged.
bool request_cupti();

}  // namespace launchcheck::guest
