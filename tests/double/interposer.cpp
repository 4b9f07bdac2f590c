// A user's own preloaded library. Each wrapper finds the next definition, and would call itself for ever if dlsym
// mistook who was asking.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

extern "C" int getpagesize() { return reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "getpagesize"))() + 1; }

#ifdef WRAP_LAUNCHES
CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** arguments, void** extra) {
  std::puts("wrapped");
  const auto next = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(RTLD_NEXT, "cuLaunchKernel"));
  return next(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
}
#endif
