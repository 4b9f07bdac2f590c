#pragma once

#include "guest/common/loaded_object.hpp"

namespace launchcheck::dry {

/// If `object` is PyTorch's Python module, has guest/pytorch/ start when PyTorch starts CUDA.
void compute_if_pytorch(const guest::LoadedObject& object);

}  // namespace launchcheck::dry
