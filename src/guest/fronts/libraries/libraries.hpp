#pragma once

#include "guest/common/object_file.hpp"

namespace launchcheck::dry {

/// Redirects the functions of cuBLAS and NVIDIA's other libraries in this object, which may be one or have one linked
/// in.
void take_over_libraries(const guest::LoadedObject& object, const guest::ObjectFile& file);

}  // namespace launchcheck::dry
