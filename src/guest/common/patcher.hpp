#pragma once

// Redirects functions by rewriting their code in memory.
//
// Preloading replaces only what the loader binds by name. nvcc links the runtime statically by default, so its
// functions are called directly, and a library that is opened with dlopen is asked for its own symbols. So a guest
// finds a function in the object's symbol table and writes a jump over its first bytes, before the object's
// constructors run. The file on disk is never changed.
//
// The jump leads to a relay in an area that is mapped near the object where possible, since a short function has room
// only for a short jump. The relay may set one argument, which tells a shared replacement who was called, and then
// jumps on. Where the original must still run, the instructions that the jump covers are first moved to the area; a
// function whose start cannot be moved is left alone. machine_code.hpp has all that differs between processors.

#include <bit>
#include <map>
#include <set>
#include <span>

#include "guest/common/loaded_object.hpp"
#include "guest/common/machine_code.hpp"

namespace launchcheck::guest {

/// Redirects functions of one loaded object, in memory. No thread may be running in that object yet.
class Patcher {
 public:
  explicit Patcher(const LoadedObject& object) : object_(object) {}
  ~Patcher();
  Patcher(const Patcher&) = delete;
  Patcher& operator=(const Patcher&) = delete;

  static bool is_redirected(std::span<const unsigned char> function);

  /// An entry that still runs `function` after it is redirected. Null unless it begins with instructions that can
  /// be moved.
  void* keep_original(std::span<const unsigned char> function);
  /// Makes every call of `function` go to `replacement`, with `first_argument` in place of its own if that is given.
  bool redirect(std::span<unsigned char> function, const void* replacement, const void* first_argument = nullptr);

  /// Pages stay so until the patcher ends. Opening a stretch of code first spares a system call for each of its pages.
  bool make_writable(unsigned char* start, unsigned char* end);

  struct Tagged {
    std::span<unsigned char> function;
    const void* tag;
  };
  /// Sends many functions to one replacement, which gets each one's tag as its eighth floating-point argument.
  bool redirect_all(std::span<const Tagged> functions, const void* replacement);
  static const void* tag_in(double argument) { return std::bit_cast<const void*>(argument); }

 private:
  /// Null if no memory can be mapped.
  unsigned char* next_free();
  /// Writes `code` and then a jump to `next`.
  unsigned char* emit(cpu::Code code, const void* next);

  const LoadedObject& object_;
  unsigned char* area_ = nullptr;
  std::size_t used_ = 0;
  std::set<const unsigned char*> kept_;
  std::map<unsigned char*, unsigned char*> writable_;  ///< the start and end of each run of pages
};

}  // namespace launchcheck::guest
