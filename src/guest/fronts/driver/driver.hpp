#pragma once

// The front of the driver API. Each function of libcuda.so.1 is redirected here as it loads.

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {

/// By its exported name; null if a dry run lacks it.
const Emulated* find_driver_export(std::string_view name);
/// Answers for such a function with "not supported", and names it in the report.
int missing_driver_function(const char* name);
/// The exports that lead there, so that cuGetProcAddress gives them too.
using MissingExports = std::map<std::string, void*, std::less<>>;
/// By its name as cuGetProcAddress takes it.
void* driver_entry_point(std::string_view name, int version, bool per_thread);

/// A stripped static runtime cannot be redirected, so the run is incomplete once it turns to the driver.
using StrippedRuntimes = std::vector<guest::LoadedObject>;
inline constexpr std::string_view kStrippedRuntime =
    " holds a static CUDA runtime whose symbols are stripped; use it before `strip` (and link without -s), or build "
    "with `nvcc -cudart shared`";

/// From a CUDA_MEMCPY3D.
Copy3D copy_in_elements(const SolidCopy& copy);

void add_context_calls(Table& table);
void add_module_calls(Table& table);
void add_driver_launch_calls(Table& table);
void add_driver_memory_calls(Table& table);
void add_driver_copy_calls(Table& table);
void add_tensor_map_calls(Table& table);

}  // namespace launchcheck::dry
