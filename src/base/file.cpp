#include "base/file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"
#include "base/unfinished.hpp"
#include "protocol/descriptor.hpp"

namespace launchcheck {

std::string read_file(const std::string& path) {
  if (path == "-") return in_context("standard input", [] { return read_stream(STDIN_FILENO); });
  const Descriptor file(platform::open_file(path, platform::Opening::kRead));
  if (!file) fail("{}: {}", path, std::strerror(errno));
  return in_context(path, [&] { return read_stream(file.get()); });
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
  const int descriptor = platform::open_file(path, platform::Opening::kOverwrite);
  if (descriptor < 0) fail("{}: {}", path, std::strerror(errno));
  int cause = write_all(descriptor, bytes);
  if (close(descriptor) != 0 && cause == 0) cause = errno;
  if (cause != 0) fail("{}: {}", path, std::strerror(cause));
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> folders_listed_in(const char* variable) {
  const std::string list = environment(variable);
  std::vector<std::string> folders;
  for (const auto folder : words(list, platform::kHere.path_list_separator))
    folders.push_back(std::filesystem::path(folder).generic_string());
  return folders;
}

std::string scratch_folder(bool for_gigabytes) {
  const std::string chosen = environment("TMPDIR");
  return chosen.empty() ? platform::temporary_folder(for_gigabytes)
                        : std::filesystem::absolute(chosen).generic_string();
}

std::string make_folder_in(const std::string& parent) {
  std::string path = parent + "/launchcheck-XXXXXX";
  if (!platform::make_unique_folder(path)) fail("cannot make a folder in {}: {}", parent, std::strerror(errno));
  return path;
}

TemporaryFolder::TemporaryFolder(const std::string& parent) : path_(make_folder_in(parent)) {
  remove_on_interrupt(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  spare_on_interrupt(path_);
}

}  // namespace launchcheck
