// Python's `stat` and `lstat`. They take the quick way that protocol/changed_files.hpp describes, and find the driver's
// device file, without which JAX leaves CUDA alone.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "protocol/changed_files.hpp"
#include "protocol/descriptor.hpp"

namespace launchcheck::guest {
namespace {

constinit const protocol::ChangedFiles* changed_files = nullptr;

__attribute__((constructor)) void map_changed_files() {
  const char* path = std::getenv(protocol::kChangedFilesVariable);
  if (path == nullptr) return;
  const int saved = errno;
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
  void* memory = mmap(nullptr, sizeof *changed_files, PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory != MAP_FAILED) changed_files = static_cast<protocol::ChangedFiles*>(memory);
  errno = saved;
}

/// By a system call, since the C library's own function has other names in its older releases.
int status_of_file(const char* path, void* status, std::uint64_t flags) {
  const auto ask = [&](const char* name, std::uint64_t mark) {
    return static_cast<int>(syscall(SYS_newfstatat, AT_FDCWD, name, status, flags | mark << 32));
  };
  const int saved = errno;
  if (changed_files != nullptr && ask(path, protocol::kUnguardedCall) == 0 &&
      !changed_files->may_hold(static_cast<struct stat*>(status)->st_ino))
    return 0;
  errno = saved;
  const int result = ask(path, 0);
  return result != 0 && errno == ENOENT && std::strcmp(path, "/dev/nvidiactl") == 0 ? ask("/dev/null", 0) : result;
}

}  // namespace

#define LAUNCHCHECK_STAT_EXPORT(name) asm(name) __attribute__((visibility("default")))
int get_status(const char* path, void* status) LAUNCHCHECK_STAT_EXPORT("stat64");
int get_link_status(const char* path, void* status) LAUNCHCHECK_STAT_EXPORT("lstat64");
// The same, for a Python that was built with a glibc before 2.33.
int get_status(int version, const char* path, void* status) LAUNCHCHECK_STAT_EXPORT("__xstat64");
int get_link_status(int version, const char* path, void* status) LAUNCHCHECK_STAT_EXPORT("__lxstat64");

int get_status(const char* path, void* status) { return status_of_file(path, status, 0); }
int get_link_status(const char* path, void* status) { return status_of_file(path, status, AT_SYMLINK_NOFOLLOW); }
int get_status(int /*version*/, const char* path, void* status) { return get_status(path, status); }
int get_link_status(int /*version*/, const char* path, void* status) { return get_link_status(path, status); }

}  // namespace launchcheck::guest
