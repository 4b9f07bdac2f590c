// Takes the place of libcuda.so.1 or libnvidia-ml.so.1 in a dry run, so that a program that needs one starts and no
// real GPU is touched. The dry guest redirects these functions as the library loads; without it, they refuse.
// Each starts with room for the longest jump.

#define LAUNCHCHECK_EXPORT(name)                                                               \
  extern "C" __attribute__((visibility("default"), patchable_function_entry(16))) int name() { \
    return LAUNCHCHECK_REFUSAL;                                                                \
  }

#include "names.inc"
