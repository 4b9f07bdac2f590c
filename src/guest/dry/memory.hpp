#pragma once

#include <cstddef>
#include <functional>

namespace launchcheck::dry {

/// Checks a cudaMemcpy3DParms, and makes the work that does the copy. Returns a cudaError_t.
int prepare_copy_3d(const void* parameters, std::function<void()>& work);
/// The same for the arguments of cudaMemcpy.
int prepare_copy(void* to, const void* from, std::size_t bytes, int kind, std::function<void()>& work);
/// The same for a cudaMemsetParams.
int prepare_set(const void* parameters, std::function<void()>& work);

int allocate_device_memory(void** pointer, std::size_t bytes);
int free_device_memory(void* pointer);
/// Frees what cudaDeviceReset frees.
void reset_memory();

/// The bytes of device memory that are allocated.
std::size_t device_memory_in_use();

}  // namespace launchcheck::dry
