#pragma once

#include <string>
#include <string_view>

namespace launchcheck {

/// "-" is standard input. Throws an Error that names the file and the cause.
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
/// Returns 0, or the errno of the write that failed.
int write_all(int descriptor, std::string_view bytes);
/// An environment variable; empty if it is not set.
std::string environment(const char* name);

/// A private folder that is removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string path(std::string_view name = "") const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace launchcheck
