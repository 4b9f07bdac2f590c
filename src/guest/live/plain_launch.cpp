// cuLaunchKernel, which most launches pass. One that has succeeded before is found from its arguments alone, in far
// less code than the CallTable needs.

#include "guest/live/hooks.hpp"
#include "guest/live/launching.hpp"

namespace launchcheck::guest::hooks {
namespace {

/// Holds the last repeated launch with these numbers, or one that shares the place. Null at first.
Shortcut& shortcut_for(const void* function, unsigned grid_x) {
  constexpr int kBits = 10;
  static constinit Shortcut shortcuts[1 << kBits];
  const auto key = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(function)) + grid_x;
  return shortcuts[key * 0x9E3779B1 >> (32 - kBits)];
}

using PlainLaunch =
    Real<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**>;

auto call_of(PlainLaunch real, const abi::KernelLaunch& key, void* stream, void** arguments, void** extra) {
  return [=, grid = key.grid, block = key.block, smem = static_cast<unsigned>(key.dynamic_smem)](void* chosen) {
    return real(chosen, grid.x, grid.y, grid.z, block.x, block.y, block.z, smem, stream, arguments, extra);
  };
}

__attribute__((noinline)) int launch_without_shortcut(void* function, unsigned gx, unsigned gy, unsigned gz,
                                                      unsigned bx, unsigned by, unsigned bz, unsigned smem,
                                                      void* stream, void** arguments, void** extra, PlainLaunch real) {
  const abi::KernelLaunch key{.function = function, .dynamic_smem = smem, .grid = {gx, gy, gz}, .block = {bx, by, bz}};
  const auto launch = call_of(real, key, stream, arguments, extra);
  return launched(CallKey(key), extra, stream, launch, extra == nullptr ? &shortcut_for(function, gx) : nullptr);
}

/// The launch failed this time, or its handle has another meaning by now.
__attribute__((cold, noinline)) int shortcut_misled(const CallKey& known, PlainLaunch real, void* stream,
                                                    void** arguments, int result) {
  CallKey key = known;
  stamp(key);
  shortcut_for(key.function, key.grid.x) = nullptr;
  return launched_at_length(key, stream, call_of(real, key, stream, arguments, nullptr), result);
}

}  // namespace

int launch(PlainLaunch real, void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
           unsigned bz, unsigned smem, void* stream, void** arguments, void** extra) {
  const auto* known = shortcut_for(function, gx).load(std::memory_order_acquire);
  const auto is_same = [&](const CallKey& seen) {
    return seen.function == function && seen.grid.x == gx && seen.grid.y == gy && seen.grid.z == gz &&
           seen.block.x == bx && seen.block.y == by && seen.block.z == bz && seen.dynamic_smem == smem;
  };
  if (extra != nullptr || !needs_no_rescue(known) || !is_same(known->key)) [[unlikely]]
    return launch_without_shortcut(function, gx, gy, gz, bx, by, bz, smem, stream, arguments, extra, real);
  const int result = real(function, gx, gy, gz, bx, by, bz, smem, stream, arguments, nullptr);
  if (result != kSuccess || !has_current_stamp(known->key))
    return shortcut_misled(known->key, real, stream, arguments, result);
  count_success(*known);
  return result;
}

}  // namespace launchcheck::guest::hooks
