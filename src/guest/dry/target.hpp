#pragma once

#include "model/scenario.hpp"

namespace launchcheck::dry {

/// The GPU that is played, with exactly one size, whose SM count and memory are known; and its driver, if one is named.
const Scenario& target();

/// The newest runtime that the program has loaded, as CUDART_VERSION numbers it.
int runtime_version();
Version runtime_release();
void note_runtime_version(int version);

}  // namespace launchcheck::dry
