#pragma once

#include <vector>

#include "protocol/messages.hpp"
#include "read/input.hpp"

namespace launchcheck {

/// A kernel's parameters, each with the part of it through which its signature allows writing.
std::vector<protocol::Parameter> parameters_of(const KernelEntry& kernel);

}  // namespace launchcheck
