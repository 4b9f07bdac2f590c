#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchcheck {

// A cache of compiler results under XDG_CACHE_HOME. Any trouble with it is only a miss.
// LAUNCHCHECK_NO_CACHE turns it off.

/// Estimates are bounded in size, and evict each other. Code that is to run stays until the user deletes it, and so do
/// the made-up timings of a dry run's autotuners, and what each source file was last compiled to.
enum class CacheKind : char { kEstimates, kRescues, kTimings, kSources };

/// Makes the folder. Empty if there is none that is the user's alone.
std::string cache_folder(CacheKind kind);

std::optional<std::string> cached(std::string_view key, CacheKind kind = CacheKind::kEstimates);
void store_in_cache(std::string_view key, std::string_view value, CacheKind kind = CacheKind::kEstimates);

}  // namespace launchcheck
