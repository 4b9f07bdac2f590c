#pragma once

#include <string>

#include "read/input.hpp"

namespace launchcheck {

/// An image of which only the numbers are known, from `file`.
Image image_in_memory(const std::string& file, ImageContent content);

}  // namespace launchcheck
