#pragma once

#include "guest/common/attempt.hpp"
#include "guest/dry/kernels.hpp"

namespace launchcheck::dry {

/// Records an attempt that the GPU would answer with `error`, and returns what the program is to be told.
int record_attempt(guest::Attempt attempt, RegisteredKernel& kernel, int error, bool chevrons = false);

}  // namespace launchcheck::dry
