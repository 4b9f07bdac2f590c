#include "guest/common/isolation.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <new>

namespace launchcheck::guest {
namespace {

// It has no destructor to run, and is ready before any constructor has.
constinit std::recursive_mutex the_guest_lock;

__attribute__((constructor)) void hold_lock_across_fork() {
  // The child's thread has a new id, and so cannot unlock what its parent locked.
  pthread_atfork([] { the_guest_lock.lock(); }, [] { the_guest_lock.unlock(); },
                 [] { new (&the_guest_lock) std::recursive_mutex; });
}

}  // namespace

std::recursive_mutex& guest_lock() { return the_guest_lock; }

// glibc 2.28 has no gettid().
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace launchcheck::guest
