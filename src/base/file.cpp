#include "base/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"

namespace launchcheck {

std::string read_file(const std::string& path) {
  constexpr std::size_t kLargestFile = std::size_t{1} << 30;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("{}: {}", path, std::strerror(errno));
  std::string bytes;
  char chunk[1 << 16];
  ssize_t count = 0;
  while (bytes.size() <= kLargestFile && (count = read(descriptor, chunk, sizeof chunk)) != 0) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.append(chunk, static_cast<std::size_t>(count));
  }
  const int cause = errno;
  close(descriptor);
  if (count < 0) fail("{}: {}", path, std::strerror(cause));
  if (bytes.size() > kLargestFile) fail("{}: larger than the limit of 1 GiB for a file read whole", path);
  return bytes;
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return 0;
}

void write_file(const std::string& path, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("{}: {}", path, std::strerror(errno));
  int cause = write_all(descriptor, bytes);
  if (close(descriptor) != 0 && cause == 0) cause = errno;
  if (cause != 0) fail("{}: {}", path, std::strerror(cause));
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

TemporaryFolder::TemporaryFolder() {
  const std::string parent =
      environment("TMPDIR").empty() ? "/tmp" : std::filesystem::absolute(environment("TMPDIR")).string();
  path_ = parent + "/launchcheck-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) fail("cannot make a folder in {}: {}", parent, std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace launchcheck
