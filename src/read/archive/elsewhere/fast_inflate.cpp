#include "read/archive/zip_directory.hpp"

namespace launchcheck {

bool has_fast_inflater() { return false; }

Pieces fast_inflater(const DeflatedMember& /*member*/) { return {}; }

}  // namespace launchcheck
