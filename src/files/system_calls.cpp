#include "files/system_calls.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "files/registers.hpp"
#include "protocol/changed_files.hpp"

namespace launchcheck {
namespace {

using enum FileCall::Action;
constexpr int kNone = FileCall::kNone;

// From 424 on, all CPUs share their numbers. The headers of an old system lack these.
constexpr long kIoUringSetup = 425, kMoveMount = 429, kOpenat2 = 437, kFaccessat2 = 439, kMountSetattr = 442,
               kFchmodat2 = 452, kFirstUnknown = 463;

constexpr FileCall::Operand path(int index) { return {kNone, index}; }
constexpr FileCall::Operand at(int index) { return {index, index + 1}; }
constexpr FileCall::Operand descriptor(int index) { return {index, kNone}; }

/// The commonest come first, as a kernel before 5.11 tests them in order.
constexpr FileCall kFileCalls[] = {
    {SYS_newfstatat, kStat, at(0), true, 3, 2},
    {SYS_openat, kOpen, at(0), true, 2},
    {SYS_statx, kStat, at(0), true, 2, 4},
    {SYS_faccessat, kLook, at(0)},
    {kFaccessat2, kLook, at(0), true, 3},
    {SYS_readlinkat, kReadLink, at(0), false, kNone, 2},
    {SYS_getdents64, kList, descriptor(0), true, kNone, 1},
    {SYS_getcwd, kGetFolder, {}, true, kNone, 0},
    {SYS_chdir, kLook, path(0)},
    {SYS_execve, kLook, path(0)},
    {SYS_execveat, kLook, at(0), true, 4},
    {SYS_statfs, kLook, path(0)},
    {SYS_getxattr, kLook, path(0)},
    {SYS_lgetxattr, kLook, path(0), false},
    {SYS_listxattr, kLook, path(0)},
    {SYS_llistxattr, kLook, path(0), false},
    {SYS_inotify_add_watch, kLook, path(1)},
    {SYS_mkdirat, kMake, at(0), false},
    {SYS_mknodat, kMake, at(0), false},
    {SYS_symlinkat, kMake, at(1), false},
    {SYS_linkat, kLink, at(0), false, 4, kNone, at(2)},
    {SYS_unlinkat, kUnlink, at(0), false, 2},
    {SYS_renameat, kRename, at(0), false, kNone, kNone, at(2)},
    {SYS_renameat2, kRename, at(0), false, 4, kNone, at(2)},
    {SYS_truncate, kTruncate, path(0)},
    {SYS_fchmodat, kSetAttribute, at(0)},
    {kFchmodat2, kSetAttribute, at(0), true, 3},
    {SYS_fchownat, kSetAttribute, at(0), true, 4},
    {SYS_utimensat, kSetAttribute, at(0), true, 3},
    {SYS_setxattr, kSetAttribute, path(0)},
    {SYS_lsetxattr, kSetAttribute, path(0), false},
    {SYS_removexattr, kSetAttribute, path(0)},
    {SYS_lremovexattr, kSetAttribute, path(0), false},
    {SYS_fchmod, kSetAttribute, descriptor(0)},
    {SYS_fchown, kSetAttribute, descriptor(0)},
    {SYS_fsetxattr, kSetAttribute, descriptor(0)},
    {SYS_fremovexattr, kSetAttribute, descriptor(0)},
    {SYS_ioctl, kSetAttribute, descriptor(0)},
    {SYS_bind, kBind, {}, false, kNone, 1},
    {SYS_connect, kConnect, {}, true, kNone, 1},
    {SYS_unshare, kEnterNamespace, {}, true, 0},
    {SYS_setns, kEnterNamespace, {}, true, 1},
    {SYS_mount, kChangeRoot},
    {SYS_umount2, kChangeRoot},
    {kMoveMount, kChangeRoot},
    {kMountSetattr, kChangeRoot},
    {SYS_chroot, kChangeRoot},
    {SYS_pivot_root, kChangeRoot},
#ifdef SYS_open  // AArch64 has none of the older forms
    {SYS_open, kOpen, path(0), true, 1},
    {SYS_creat, kOpen, path(0), true, kNone, kNone, {}, O_CREAT | O_WRONLY | O_TRUNC},
    {SYS_stat, kStat, path(0), true, kNone, 1},
    {SYS_lstat, kStat, path(0), false, kNone, 1},
    {SYS_access, kLook, path(0)},
    {SYS_readlink, kReadLink, path(0), false, kNone, 1},
    {SYS_getdents, kList, descriptor(0), true, kNone, 1},
    {SYS_mkdir, kMake, path(0), false},
    {SYS_mknod, kMake, path(0), false},
    {SYS_symlink, kMake, path(1), false},
    {SYS_link, kLink, path(0), false, kNone, kNone, path(1)},
    {SYS_unlink, kUnlink, path(0), false},
    {SYS_rmdir, kUnlink, path(0), false, kNone, kNone, {}, AT_REMOVEDIR},
    {SYS_rename, kRename, path(0), false, kNone, kNone, path(1)},
    {SYS_chmod, kSetAttribute, path(0)},
    {SYS_chown, kSetAttribute, path(0)},
    {SYS_lchown, kSetAttribute, path(0), false},
    {SYS_utime, kSetAttribute, path(0)},
    {SYS_utimes, kSetAttribute, path(0)},
    {SYS_futimesat, kSetAttribute, at(0)},
#endif
    {SYS_fstat, kStat, descriptor(0), true, kNone, 1},
    {SYS_write, kWrite, descriptor(0)},
    {SYS_pwrite64, kWrite, descriptor(0)},
    {SYS_writev, kWrite, descriptor(0)},
    {SYS_pwritev, kWrite, descriptor(0)},
    {SYS_pwritev2, kWrite, descriptor(0)},
    {SYS_ftruncate, kWrite, descriptor(0)},
    {SYS_fallocate, kWrite, descriptor(0)},
    {SYS_sendfile, kWrite, descriptor(0)},
    {SYS_splice, kWrite, descriptor(2)},
    {SYS_copy_file_range, kWrite, descriptor(2)},
    {SYS_mmap, kMap, descriptor(4), true, 3},
    {SYS_fcntl, kControl, descriptor(0)},
};

/// Writes the rules of a filter. The first that fits a call decides.
class FilterWriter {
 public:
  void load(std::size_t offset) { code_.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(offset))); }
  void load_number() { load(offsetof(seccomp_data, nr)); }
  void give(unsigned action) { code_.push_back(BPF_STMT(BPF_RET | BPF_K, action)); }

  void give_if(unsigned short test, long value, unsigned action, bool holds = true) {
    code_.push_back({static_cast<unsigned short>(BPF_JMP | test | BPF_K), !holds, holds, static_cast<unsigned>(value)});
    give(action);
  }

  /// For a call whose argument, in its lower or `upper` half, passes `test`.
  void give_if_argument(long number, int index, unsigned short test, long value, unsigned action, bool upper = false) {
    code_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(number), 0, 4));
    load(offsetof(seccomp_data, args) + static_cast<std::size_t>(index) * sizeof(std::uint64_t) + (upper ? 4 : 0));
    give_if(test, value, action);
    load_number();
  }

  Filter finish() {
    give(SECCOMP_RET_ALLOW);
    return std::move(code_);
  }

 private:
  Filter code_;
};

}  // namespace

const FileCall* find_file_call(long number) {
  const auto* found = std::ranges::find(kFileCalls, number, &FileCall::number);
  return found != std::end(kFileCalls) ? found : nullptr;
}

Filter path_filter() {
  constexpr unsigned kAbsent = SECCOMP_RET_ERRNO | ENOSYS;
  FilterWriter filter;
  filter.load(offsetof(seccomp_data, arch));
  filter.give_if(BPF_JEQ, Registers::kArchitecture, kAbsent, false);
  filter.load_number();
  // Programs do without these, as on an older kernel. Any call that is newer than this table might change a file.
  filter.give_if(BPF_JGE, kFirstUnknown, kAbsent);
  for (const long number : {kIoUringSetup, kOpenat2, long{SYS_open_by_handle_at}})
    filter.give_if(BPF_JEQ, number, kAbsent);
  // A process that is not dumpable would hide its paths from us.
  filter.give_if_argument(SYS_prctl, 0, BPF_JEQ, PR_SET_DUMPABLE, SECCOMP_RET_ERRNO);
  filter.give_if_argument(SYS_newfstatat, 3, BPF_JEQ, protocol::kUnguardedCall, SECCOMP_RET_ALLOW, true);
  filter.give_if_argument(SYS_newfstatat, 3, BPF_JEQ, AT_EMPTY_PATH, SECCOMP_RET_ALLOW);  // glibc's fstat
  for (const long request : {long{FS_IOC_SETFLAGS}, long{FS_IOC_FSSETXATTR}})
    filter.give_if_argument(SYS_ioctl, 1, BPF_JEQ, request, SECCOMP_RET_TRACE);
  for (const FileCall& call : kFileCalls) {
    if (call.action < kWrite && call.number != SYS_fstat && call.number != SYS_ioctl)
      filter.give_if(BPF_JEQ, call.number, SECCOMP_RET_TRACE);
  }
  return filter.finish();
}

Filter descriptor_filter() {
  constexpr unsigned kStop = SECCOMP_RET_TRACE | kHoldsLargeFile;
  FilterWriter filter;
  filter.load_number();
  filter.give_if_argument(SYS_mmap, 3, BPF_JSET, MAP_SHARED, kStop);
  for (const FileCall& call : kFileCalls) {
    if (call.action == kWrite || call.action == kControl || call.action == kStat || call.action == kOpen)
      filter.give_if(BPF_JEQ, call.number, kStop);
  }
  return filter.finish();
}

}  // namespace launchcheck
