#pragma once

#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {

/// Each guest library defines this. It is called for the executable and each library, before its constructors run,
/// and may be called again for the same one.
void on_object_loaded(const LoadedObject& object);

}  // namespace launchcheck::guest
