#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// "-" is standard input. Throws an Error that names the file and the cause.
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);
/// Returns 0, or the errno of the write that failed.
int write_all(int descriptor, std::string_view bytes);
/// An environment variable; empty if it is not set.
std::string environment(const char* name);

/// The entries of a variable such as PATH.
std::vector<std::string> folders_listed_in(const char* variable);

/// TMPDIR, or the system's folder for temporary files.
std::string scratch_folder(bool for_gigabytes);

/// A new, private folder.
std::string make_folder_in(const std::string& parent);

/// A private folder that is removed with all it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& parent = scratch_folder(false));
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string path(std::string_view name = "") const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace launchcheck
