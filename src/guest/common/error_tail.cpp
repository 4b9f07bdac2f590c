// Copies what the program writes to standard error, and passes every call on as it is. Python and Rust call write();
// the C library's streams do not call it by name, so the functions that C and C++ print with are replaced too.
// Signal handlers write as well, so nothing here allocates or locks.

#include "protocol/error_tail.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace launchcheck::guest {

// The C library's second names for its functions. They serve the constructors that run before ours, since a call of
// dlsym there would free the text of dlerror() that the program may be printing.
ssize_t libc_write(int, const void*, std::size_t) asm("__write");
std::size_t libc_fwrite(const void*, std::size_t, std::size_t, FILE*) asm("_IO_fwrite");
int libc_fputs(const char*, FILE*) asm("_IO_fputs");
int libc_putc(int, FILE*) asm("_IO_putc");
int libc_vfprintf(FILE*, const char*, va_list) asm("_IO_vfprintf");

namespace {

int vfprintf_unchecked(FILE* stream, int /*level*/, const char* format, va_list values) {
  return libc_vfprintf(stream, format, values);
}

auto next_write = &libc_write;
auto next_fwrite = &libc_fwrite;
auto next_fputs = &libc_fputs;
auto next_putc = &libc_putc;
auto next_fputc = &libc_putc;
auto next_vfprintf = &libc_vfprintf;
auto next_vfprintf_chk = &vfprintf_unchecked;
char tail_path[PATH_MAX];

/// The next in line may be another tool's, such as a sanitizer's.
__attribute__((constructor)) void find_next_writers() {
  const auto find = []<typename Function>(Function& function, const char* name) {
    if (void* found = dlsym(RTLD_NEXT, name)) function = reinterpret_cast<Function>(found);
  };
  find(next_write, "write");
  find(next_fwrite, "fwrite");
  find(next_fputs, "fputs");
  find(next_putc, "putc");
  find(next_fputc, "fputc");
  find(next_vfprintf, "vfprintf");
  find(next_vfprintf_chk, "__vfprintf_chk");
  if (const char* path = std::getenv(protocol::kErrorTailVariable)) std::strncpy(tail_path, path, sizeof tail_path - 1);
}

/// Null if there is none. It is mapped at the first write, which most processes never make.
protocol::ErrorTail* mapped_tail() {
  static std::atomic<void*> mapped = nullptr;
  if (mapped == nullptr && tail_path[0] != '\0') {
    const int saved = errno;
    // Unlike open() and close(), these are no cancellation points.
    const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, tail_path, O_RDWR | O_CLOEXEC));
    mapped = mmap(nullptr, sizeof(protocol::ErrorTail), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0) syscall(SYS_close, file);
    errno = saved;
  }
  void* const memory = mapped;
  return memory != MAP_FAILED ? static_cast<protocol::ErrorTail*>(memory) : nullptr;
}

void copy_to_tail(std::string_view text) {
  constexpr auto kSize = protocol::ErrorTail::kSize;
  protocol::ErrorTail* tail = mapped_tail();
  if (tail == nullptr) return;
  text.remove_prefix(text.size() - std::min(text.size(), kSize));
  const auto at = tail->count.fetch_add(text.size()) % kSize;
  const auto fitting = text.copy(tail->ring + at, kSize - at);
  text.substr(fitting).copy(tail->ring, kSize);
}

/// Apart, so that printing to other streams takes no more stack than it did.
__attribute__((noinline, format(printf, 1, 0))) void format_to_tail(const char* format, va_list values) {
  char text[2048];
  const int saved = errno;
  va_list copy;
  va_copy(copy, values);
  const int length = std::vsnprintf(text, sizeof text, format, copy);
  va_end(copy);
  errno = saved;
  if (length > 0) copy_to_tail({text, std::min(static_cast<std::size_t>(length), sizeof text - 1)});
}

int put_and_copy(decltype(next_putc) next, int code, FILE* stream) {
  const auto byte = static_cast<char>(code);
  if (stream == stderr) copy_to_tail({&byte, 1});
  return next(code, stream);
}

}  // namespace

#define LAUNCHCHECK_WRITER(name) asm(name) __attribute__((visibility("default")))
ssize_t hooked_write(int file, const void* bytes, std::size_t size) LAUNCHCHECK_WRITER("write");
std::size_t hooked_fwrite(const void* items, std::size_t size, std::size_t count, FILE* stream)
    LAUNCHCHECK_WRITER("fwrite");
int hooked_fputs(const char* text, FILE* stream) LAUNCHCHECK_WRITER("fputs");
int hooked_putc(int code, FILE* stream) LAUNCHCHECK_WRITER("putc");
int hooked_fputc(int code, FILE* stream) LAUNCHCHECK_WRITER("fputc");
int hooked_vfprintf(FILE* stream, const char* format, va_list values) LAUNCHCHECK_WRITER("vfprintf")
    __attribute__((format(printf, 2, 0)));
int hooked_fprintf(FILE* stream, const char* format, ...) LAUNCHCHECK_WRITER("fprintf")
    __attribute__((format(printf, 2, 3)));
// What those two become in a program that is built with _FORTIFY_SOURCE.
int hooked_vfprintf_chk(FILE* stream, int level, const char* format, va_list values)
    LAUNCHCHECK_WRITER("__vfprintf_chk") __attribute__((format(printf, 3, 0)));
int hooked_fprintf_chk(FILE* stream, int level, const char* format, ...) LAUNCHCHECK_WRITER("__fprintf_chk")
    __attribute__((format(printf, 3, 4)));

ssize_t hooked_write(int file, const void* bytes, std::size_t size) {
  // Only what the kernel took is known to be readable.
  const ssize_t written = next_write(file, bytes, size);
  if (file == STDERR_FILENO && written > 0)
    copy_to_tail({static_cast<const char*>(bytes), static_cast<std::size_t>(written)});
  return written;
}

std::size_t hooked_fwrite(const void* items, std::size_t size, std::size_t count, FILE* stream) {
  const std::size_t written = next_fwrite(items, size, count, stream);
  if (stream == stderr) copy_to_tail({static_cast<const char*>(items), size * written});
  return written;
}

int hooked_fputs(const char* text, FILE* stream) {
  if (stream == stderr) copy_to_tail(text);
  return next_fputs(text, stream);
}

int hooked_putc(int code, FILE* stream) { return put_and_copy(next_putc, code, stream); }
int hooked_fputc(int code, FILE* stream) { return put_and_copy(next_fputc, code, stream); }

int hooked_vfprintf(FILE* stream, const char* format, va_list values) {
  if (stream == stderr) format_to_tail(format, values);
  return next_vfprintf(stream, format, values);
}

int hooked_fprintf(FILE* stream, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int result = hooked_vfprintf(stream, format, values);
  va_end(values);
  return result;
}

int hooked_vfprintf_chk(FILE* stream, int level, const char* format, va_list values) {
  if (stream == stderr) format_to_tail(format, values);
  return next_vfprintf_chk(stream, level, format, values);
}

int hooked_fprintf_chk(FILE* stream, int level, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int result = hooked_vfprintf_chk(stream, level, format, values);
  va_end(values);
  return result;
}

}  // namespace launchcheck::guest
