#pragma once

// Keeps a dry run's program from changing the user's files. Its results are made up, so a checkpoint that it saves
// would replace a week of training by zeros.
//
// A seccomp filter stops the program at each system call that names a file, and a process of ours traces it and points
// the call into an Overlay. That needs no privilege, holds for every descendant whatever its language or environment,
// and fails safe: if the tracer dies, the kernel kills the program. The tracer lives as long as any descendant does.
//
// The other ways each fall short:
// - overlayfs needs a user namespace, which containers and many clusters forbid.
// - Wrapping libc misses static programs, a child with a cleared environment, and the direct system calls of Go and of
//   Rust, with which safetensors saves a model.
// - Landlock can only refuse a write, and the program would then fail for a reason of ours.
// - Copying old files aside and putting them back shows others the damage meanwhile, and a kill leaves it there.
// - seccomp's user notification cannot point exec or chdir elsewhere, lets a signal interrupt `stat`, and is missing
//   from older kernels and from gVisor.
//
// The price is that nothing else can trace the program: a debugger needs `--allow-write /`.

#include <mutex>

#include "base/platform/linux/process.hpp"
#include "files/kept_back.hpp"
#include "files/rules.hpp"
#include "files/system_calls.hpp"

namespace launchcheck {

class FileGuard {
 public:
  /// Starts the tracer. It makes `folder`, and in the end removes it and its parent if they are empty.
  FileGuard(const std::string& folder, FileRules rules);
  ~FileGuard();

  /// True within a dry run, whose guard then serves one that is started there too.
  static bool is_present();

  /// Has `program` start under this guard.
  void prepare(ProcessSetup& program);
  pid_t tracer() const { return tracer_; }
  /// False once the program and all its descendants have ended.
  bool may_have_processes();

  struct Settled {
    KeptBack kept;
    std::string trouble;    ///< why the program may have failed by our doing
    std::size_t state = 0;  ///< a hash of the program's changes outside the caches
    LAUNCHCHECK_MEMBERS(kept, trouble, state)
  };
  /// For when the program has ended. Moves the new files that may stay to their real places.
  Settled settle(bool caches_only);

 private:
  int enter() const;

  std::string folder_;
  Filter filter_ = path_filter();
  std::mutex asking_;
  Descriptor line_;
  Descriptor changed_files_;
  pid_t tracer_ = 0;
};

/// Where launchcheck can read a file as the program under the newest guard has it, such as a kernel that it built.
std::string as_program_sees(const std::string& path);

}  // namespace launchcheck
