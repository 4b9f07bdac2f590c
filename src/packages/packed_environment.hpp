#pragma once

#include "packages/environment.hpp"

namespace launchcheck {

/// Wheels and conda packages make one environment together. An image, or a packed environment, has to come alone.
std::vector<Environment> packed_environments(const std::vector<std::string>& archives);

}  // namespace launchcheck
