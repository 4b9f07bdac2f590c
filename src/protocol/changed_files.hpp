#pragma once

// Lets a dry run's program look at unchanged files at full speed. The guard of its files stops it at each system call
// that names a path, and `import torch` alone asks for the status of 14,000. So the guest first asks the kernel with
// a call that is not stopped, and trusts the answer unless the file is in this set.

#include <cstdint>

namespace launchcheck::protocol {

/// Names the file that holds a ChangedFiles.
inline constexpr const char* kChangedFilesVariable = "LAUNCHCHECK_CHANGED_FILES";
/// In the upper half of newfstatat's flags, which the kernel ignores, it marks a call that is not to be stopped.
inline constexpr std::uint32_t kUnguardedCall = 0x6c63'7374;

/// The inodes for which the kernel's answer is not what the program should see. It may hold others too.
struct ChangedFiles {
  static constexpr std::uint64_t kSlots = 1 << 16;

  void add(std::uint64_t inode) { __atomic_store_n(&slots[inode % kSlots], true, __ATOMIC_RELEASE); }
  void add_all() { __atomic_store_n(&holds_all, true, __ATOMIC_RELEASE); }
  bool may_hold(std::uint64_t inode) const {
    return __atomic_load_n(&holds_all, __ATOMIC_ACQUIRE) || __atomic_load_n(&slots[inode % kSlots], __ATOMIC_ACQUIRE);
  }

  bool holds_all;
  bool slots[kSlots];
};

}  // namespace launchcheck::protocol
