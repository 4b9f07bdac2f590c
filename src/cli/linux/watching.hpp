#pragma once

// The options that `run` and `sweep` share.

#include "cli/command.hpp"
#include "watch/session.hpp"

namespace launchcheck {

Watch watch_from(const Arguments& arguments);
RunStandard standard_from(const Arguments& arguments);

}  // namespace launchcheck
