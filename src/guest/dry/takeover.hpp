#pragma once

#include "guest/common/object_file.hpp"

namespace launchcheck::dry {

void note_runtime(int version);
void note_stripped_runtime(const guest::LoadedObject& object);

/// Redirects the runtime in NVIDIA's cuda-bindings package. False for any other object.
bool take_over_python_bindings(const guest::LoadedObject& object, const guest::ObjectFile& file);

}  // namespace launchcheck::dry
