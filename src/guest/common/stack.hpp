#pragma once

#include <cstdint>
#include <string>

#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// As faulthandler writes them; empty where there is none.
struct PythonStacks {
  std::string own;
  std::string of_all_threads;  ///< unless the caller is the main thread, since it may work for one that waits
};

/// Other threads, and in most Pythons the caller's own, can be seen only with the GIL.
PythonStacks python_stacks(bool may_wait_for_gil);

/// The calling thread's stack. Taking it costs microseconds, so a repeated good launch must not.
/// It looks for Python through the loader, so guest_lock() must not be held.
class Stack {
 public:
  /// `kernel_stub` is the kernel's host function, if known. Frames up to it are nvcc's, and are left out.
  Stack(const void* kernel_stub, bool may_wait_for_gil);

  /// True if the launch came through the kernel's host function, as a `<<<>>>` launch does.
  bool passed_stub() const { return passed_stub_; }
  std::uint64_t hash() const;
  protocol::CallSite site() const;
  const void* kernel_stub() const { return kernel_stub_; }

 private:
  static constexpr int kMostFrames = 160;  // enough to pass through PyTorch's dispatcher, and our kernels in it

  const void* kernel_stub_;
  bool passed_stub_ = false;
  int depth_ = 0;
  std::uintptr_t frames_[kMostFrames] = {};
  PythonStacks python_;
};

/// Tells the variables of one function's activations apart, which may lie at one address: a hash of the calls that led
/// to the frame that holds `variable`. 0 if it is not on this thread's stack.
std::uint64_t callers_of_owner(const void* variable);

}  // namespace launchcheck::guest
