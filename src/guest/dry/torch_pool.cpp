// PyTorch cuts its tensors from large allocations, and tells its profiler of each through one exported function.
// Listening in gives their bounds, so that a kernel overwrites only its own tensors and a new one never holds old
// bytes. It also tells what is needed from what is only cached.

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

#include "guest/fronts/shared/process.hpp"

// c10::reportMemoryUsageToProfiler. The last argument is a c10::Device, whose first byte is its type.
#define LAUNCHCHECK_TORCH_REPORT _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
#define LAUNCHCHECK_QUOTED(name) #name
#define LAUNCHCHECK_NAME_OF(name) LAUNCHCHECK_QUOTED(name)

extern "C" __attribute__((visibility("default"))) void LAUNCHCHECK_TORCH_REPORT(char* start, std::int64_t change,
                                                                                std::size_t allocated,
                                                                                std::size_t reserved,
                                                                                std::uint16_t device) {
  using namespace launchcheck::dry;
  static constinit std::atomic<decltype(&LAUNCHCHECK_TORCH_REPORT)> real = nullptr;
  launchcheck::guest::isolated([&] {
    if (real == nullptr) {
      void* library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
      real = reinterpret_cast<decltype(real.load())>(
          dlsym(library != nullptr ? library : RTLD_NEXT, LAUNCHCHECK_NAME_OF(LAUNCHCHECK_TORCH_REPORT)));
    }
    constexpr std::uint8_t kCuda = 1;
    if (static_cast<std::uint8_t>(device) != kCuda) return;
    const CallScope scope;
    if (change < 0) return memory().end_tensor(start, static_cast<std::size_t>(-change));
    memory().begin_tensor(start, static_cast<std::size_t>(change));
    memory_was_granted(nullptr, static_cast<std::size_t>(change));
  });
  if (const auto report = real.load()) report(start, change, allocated, reserved, device);
}
