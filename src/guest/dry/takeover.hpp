#pragma once

#include "guest/common/loaded_object.hpp"
#include "guest/common/object_file.hpp"

namespace launchcheck::dry {

void note_runtime(int version);
void note_stripped_runtime(const guest::LoadedObject& object);

/// Redirects the runtime in NVIDIA's cuda-bindings package. False for any other object.
bool take_over_python_bindings(const guest::LoadedObject& object, const guest::ObjectFile& file);

/// If `object` is PyTorch's Python module, has guest/pytorch/ start when PyTorch starts CUDA.
void compute_if_pytorch(const guest::LoadedObject& object);

}  // namespace launchcheck::dry
