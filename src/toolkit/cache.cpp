#include "toolkit/cache.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/output.hpp"
#include "base/platform.hpp"

namespace launchcheck {
namespace {

// Each estimate's key has one slot and evicts what was there, which bounds them with no bookkeeping.
constexpr std::size_t kSlots = 128;
constexpr std::size_t kLargestEntry = 2 << 20;

std::string cache_home() {
  if (!environment("LAUNCHCHECK_NO_CACHE").empty()) return {};
  if (!environment("XDG_CACHE_HOME").empty()) return environment("XDG_CACHE_HOME") + "/launchcheck";
  const std::string folder = platform::user_cache_folder();
  return folder.empty() ? "" : folder + "/launchcheck";
}

std::string slot_of(const std::string& folder, std::string_view key, CacheKind kind) {
  const std::size_t hash = std::hash<std::string_view>()(key);
  return formatted("{}/{}", folder, kind == CacheKind::kEstimates ? hash % kSlots : hash);
}

/// Keys hold the user's code, and values hold code that will run.
bool make_private(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return platform::make_private(folder);
}

/// An entry starts with its whole key, so that a hit is never another key's value, and a hash that shows damage.
std::string entry_head(std::string_view key, std::string_view value) {
  return formatted("{:016x} {}\n{}", std::hash<std::string_view>()(value), key.size(), key);
}

}  // namespace

std::string cache_folder(CacheKind kind) {
  const std::string home = cache_home();
  const std::string folder = kind == CacheKind::kEstimates ? home
                                                           : home + (kind == CacheKind::kRescues   ? "/rescue"
                                                                     : kind == CacheKind::kSources ? "/sources"
                                                                                                   : "/timings");
  return !home.empty() && make_private(home) && make_private(folder) ? folder : "";
}

std::optional<std::string> cached(std::string_view key, CacheKind kind) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return std::nullopt;
  try {
    const std::string entry = read_file(slot_of(folder, key, kind));
    std::string value = entry.substr(std::min(entry_head(key, "").size(), entry.size()));
    if (entry.starts_with(entry_head(key, value))) return value;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void store_in_cache(std::string_view key, std::string_view value, CacheKind kind) {
  const std::string folder = cache_folder(kind);
  if (folder.empty() || (kind == CacheKind::kEstimates && key.size() + value.size() > kLargestEntry)) return;
  try {
    Output entry(slot_of(folder, key, kind));
    entry.write(entry_head(key, value));
    entry.write(value);
    entry.finish();
  } catch (const Error&) {
    return;
  }
}

}  // namespace launchcheck
