#pragma once

// The one Device of this process, and what all fronts do around a call of it. Everything here needs guest_lock().

#include <cerrno>
#include <mutex>
#include <string_view>

#include "guest/common/isolation.hpp"
#include "guest/device/device.hpp"

namespace launchcheck::dry {

/// Releases, as CUDART_VERSION numbers them.
inline constexpr int kCuda11 = 11000;
inline constexpr int kCuda12 = 12000;
inline constexpr int kCuda13 = 13000;
inline constexpr int kCuda14 = 14000;

/// The runtime or the driver API.
struct Api {
  bool is_driver;
  int (*code_of)(Fault);
  /// Makes ready for a call that needs CUDA to have started.
  Status (*begin)();
  /// Hears of each call that fails.
  void (*failed)(int code);
};

/// The API that this thread is calling; null in any other call.
inline constinit thread_local const Api* calling_api = nullptr;

/// The newest runtime that the program has loaded, as CUDART_VERSION numbers it.
inline constinit int runtime_version = 0;
/// True once the runtime has been called at all. It may then have started the driver.
inline constinit bool runtime_was_called = false;

/// It is never destroyed, since programs call CUDA from their exit handlers.
inline constinit Device* the_device = nullptr;
Device& make_device();
inline Device& device() { return the_device != nullptr ? *the_device : make_device(); }

inline const protocol::EmulatedGpu& emulated() { return device().kind; }
inline Contexts& contexts() { return device().contexts; }
inline Memory& memory() { return device().memory; }
inline Budget& budget() { return memory().budget; }
inline Arrays& arrays() { return device().arrays; }
inline Modules& modules() { return device().modules; }
inline Graphs& graphs() { return device().graphs; }
inline Streams& streams() { return device().streams; }
inline Status check_gpu(int gpu) { return contexts().check(gpu); }
inline bool is_gpu(int gpu) { return !check_gpu(gpu); }

/// The fault that every call has if this GPU, its driver and the calling API cannot start together.
Status check_usable();
/// Starts CUDA, and gives a thread that has no context the first GPU's, as the runtime and the libraries do.
Status start_with_context();

/// Ends a call of `function` that returns `code`. It tells launchcheck, before the program can act on it, of a read
/// from the device, and of a refusal that has a reason or broke a capture. Other threads may make calls meanwhile.
void end_call(std::string_view function, Status status, int code);

/// These two are for what computes values.
void report_guessed_shape();
void report_device_assert(const std::string& message);

/// An allocation that was refused counts as recovered from if the program gets other memory before it launches, having
/// fetched the error or tried again.
void memory_error_was_fetched();
void memory_was_granted(const void* destination, std::size_t bytes);

/// Every call holds the guest's lock, and leaves errno alone.
class CallScope {
 public:
  ~CallScope() { errno = errno_; }

 private:
  std::lock_guard<std::recursive_mutex> held_{guest::guest_lock()};
  int errno_ = errno;
};

/// Runs what may wait for a thread that is calling CUDA: the program's own code, or the loader's.
template <typename Work>
void without_lock(const Work& work) {
  struct Relock {
    ~Relock() { guest::guest_lock().lock(); }
  } const relock;
  guest::guest_lock().unlock();
  work();
}

/// Answers through a pointer that the program must give.
template <typename Value>
Status hand_back(Value* out, const std::type_identity_t<Value>& value) {
  if (out == nullptr) return kBadValue;
  *out = value;
  return kOk;
}

/// Answers through a pointer that the program may leave null.
template <typename Value>
void hand_back_if_asked(Value* out, const std::type_identity_t<Value>& value) {
  if (out != nullptr) *out = value;
}

using guest::lasting_state;

}  // namespace launchcheck::dry
