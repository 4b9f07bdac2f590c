#pragma once

// Which failures a rescue fixes.

#include "model/verdict.hpp"
#include "read/input.hpp"

namespace launchcheck {

/// The attributes and the register cap with which a failing launch fits. Throws an Error that says why there are none.
Change rescuing_change(const Verdict& failure);

/// Says so if `--rescue` would have cured the failure. `module` holds its kernel's images, as far as they are known.
Verdict with_rescue_offered(Verdict failure, const std::function<Module()>& module);

}  // namespace launchcheck
