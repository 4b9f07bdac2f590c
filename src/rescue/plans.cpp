#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "protocol/descriptor.hpp"
#include "rescue/recompiling.hpp"
#include "toolkit/cache.hpp"

namespace launchcheck {
namespace {

std::string outline_key(const Module& module, Capability gpu) {
  std::string key = "a plan for " + gpu.name();
  for (const Image& image : module.images) key += formatted(" {}", image.size);
  return key;
}

std::string plan_key(const Module& module, std::size_t content, Capability gpu) {
  return formatted("{}\n{:016x}", outline_key(module, gpu), content);
}

}  // namespace

bool may_have_plan(const Module& module, Capability gpu) {
  return cached(outline_key(module, gpu), CacheKind::kRescues).has_value();
}

RegisterCaps plan_for(const Module& module, std::size_t content, Capability gpu) {
  const std::string text = cached(plan_key(module, content, gpu), CacheKind::kRescues).value_or("");
  RegisterCaps caps;
  for (std::string_view line : words(text, "\n")) {
    const std::string symbol(take_piece(line, ' '));
    if (const auto cap = to_count(line)) caps[symbol] = *cap;
  }
  return caps;
}

void keep_plan(const Module& module, std::size_t content, Capability gpu, const RegisterCaps& caps) {
  // Another run may have added its own kernels since this one read the plan.
  const Descriptor turn(open(cache_folder(CacheKind::kRescues).c_str(), O_RDONLY | O_CLOEXEC));
  flock(turn.get(), LOCK_EX);
  RegisterCaps all = plan_for(module, content, gpu);
  for (const auto& [symbol, cap] : caps) all[symbol] = std::min(cap, all.try_emplace(symbol, cap).first->second);
  std::string text;
  for (const auto& [symbol, cap] : all) text += formatted("{} {}\n", symbol, cap);
  store_in_cache(plan_key(module, content, gpu), text, CacheKind::kRescues);
  store_in_cache(outline_key(module, gpu), "", CacheKind::kRescues);
  if (plan_for(module, content, gpu).empty()) fail("a plan for the next run needs the cache, which cannot be written");
}

}  // namespace launchcheck
