#pragma once

// What keeps a guest from disturbing the program that it is loaded into.

#include <pthread.h>

#include <cerrno>
#include <exception>
#include <mutex>

namespace launchcheck::guest {

/// Guards all of a guest's state, and is held across fork, so that a child finds that state whole. It is never held
/// across a call that may load a library, since a library's constructors call us under the loader's lock.
std::recursive_mutex& guest_lock();

/// State that is never destroyed, since programs call CUDA from their exit handlers. Needs guest_lock().
template <typename State>
State& lasting_state() {
  static State& state = *new State;
  return state;
}

/// Counts a record that launchcheck will never get.
void note_loss();

/// Runs `work` so that the program sees no trace of it: no exception, no cancellation point, and errno as it was.
template <typename Work>
void isolated(Work work) noexcept {
  const int saved = errno;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  try {
    work();
  } catch (const std::exception&) {  // out of memory: losing a record beats crashing the program
    note_loss();
  }
  pthread_setcancelstate(cancellation, &cancellation);
  errno = saved;
}

bool is_main_thread();

}  // namespace launchcheck::guest
