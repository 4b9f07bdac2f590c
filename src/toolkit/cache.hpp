#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchcheck {

// A cache of compiler results under XDG_CACHE_HOME, of bounded size. Any trouble with it is only a miss.
// LAUNCHCHECK_NO_CACHE turns it off.

std::optional<std::string> cached(std::string_view key);
void store_in_cache(std::string_view key, std::string_view value);

}  // namespace launchcheck
