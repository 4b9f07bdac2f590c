// A program with no CUDA that prints what a preloaded library could disturb.

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <initializer_list>

int main() {
  std::printf("errno %d\n", errno);
  std::printf("pending dlerror %d\n", dlerror() != nullptr);
  for (const char* name : {"cuLaunchKernel", "cuGetProcAddress_v2", "cudaLaunchKernel", "cudaGetLastError", "puts"}) {
    for (void* handle : {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW)}) {
      const bool found = dlsym(handle, name) != nullptr;
      std::printf("%s found %d, dlerror %d\n", name, found, dlerror() != nullptr);
    }
  }
  std::printf("driver loaded %d\n", dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr);
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    std::printf("signal %d default %d, blocked %d\n", number, action.sa_handler == SIG_DFL,
                sigismember(&blocked, number));
  }
  std::printf("page size %d\n", getpagesize());
}
