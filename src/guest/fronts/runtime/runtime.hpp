#pragma once

// The front of the CUDA runtime. Each function of a real runtime, static or shared, is redirected here as it loads.

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {

/// Null if the runtime of that version has no such function, or a dry run lacks it.
const Emulated* find_runtime_function(std::string_view name, int version);
/// Answers for the latter with "not supported", and names it in the report.
int missing_runtime_function(const char* name);

void add_runtime_device_calls(Table& table);
void add_runtime_kernel_calls(Table& table);
void add_runtime_memory_calls(Table& table);
void add_runtime_texture_calls(Table& table);

}  // namespace launchcheck::dry
