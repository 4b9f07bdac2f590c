#pragma once

// Which failures a rescue cures, and how it is reported.

#include "model/verdict.hpp"
#include "read/input.hpp"

namespace launchcheck {

/// The attributes and the register cap with which a failing launch fits. Throws an Error that says why there are none.
Change rescuing_change(const Verdict& failure);

/// Turns a failure into the report of its rescue. `recompiled` are the numbers of the new code, if there is any.
Verdict as_rescued(Verdict failure, const Change& change, const std::optional<Resources>& recompiled);

Verdict with_rescue_note(Verdict failure, std::string note);

/// Says so if `--rescue` would have cured the failure. `module` holds its kernel's images, as far as they are known.
Verdict with_rescue_offered(Verdict failure, const std::function<Module()>& module);

}  // namespace launchcheck
