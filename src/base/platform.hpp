#pragma once

// All that differs between Linux, Windows and the browser. The folders of base/platform/ implement it.
// A function that returns a negative number, false or nothing has set errno, unless it says otherwise.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace launchcheck::platform {

struct Conventions {
  std::string_view name;
  std::string_view path_list_separator = ":";
  std::string_view program_suffix;
  std::string_view active_in_quotes = "$`\"\\\n\r";  ///< what the shell acts on between double quotes
  bool is_windows = false;
  bool has_threads = true;
};
extern const Conventions kHere;

// Files. Descriptors are binary, and no child inherits them.

enum class Opening : char { kRead, kOverwrite, kNew };
int open_file(const std::string& path, Opening how);
/// For reading and writing. It goes with the process, however that ends.
int open_nameless_file(const std::string& folder);
/// Both are safe from several threads, and may do less than is asked.
std::int64_t read_at(int descriptor, std::uint64_t offset, char* data, std::uint64_t size);
std::int64_t write_at(int descriptor, std::uint64_t offset, std::string_view bytes);
/// True for the errno of a write whose reader has gone.
bool means_closed_pipe(int error);
/// Gives the room of a range back, where the system can.
void discard(int descriptor, std::uint64_t offset, std::uint64_t size);

struct FileStatus {
  enum class Kind : char { kFile, kFolder, kLink, kOther };
  using Identity = std::pair<std::uint64_t, std::uint64_t>;
  Kind kind = Kind::kOther;
  std::uint64_t size = 0;
  Identity identity;
  std::int64_t modified = 0;
};
std::optional<FileStatus> status_of(int descriptor);
std::optional<FileStatus> status_of(const std::string& path, bool follows_link = true);
struct FolderEntry {
  std::string name;
  FileStatus::Kind kind;
};
/// In no order, and without `.` and `..`.
std::optional<std::vector<FolderEntry>> entries_in(const std::string& folder);
bool is_program(const std::string& path);

/// Replaces the XXXXXX at the end of `path`, and makes that folder for this user alone.
bool make_unique_folder(std::string& path);
/// False if the folder is another user's.
bool make_private(const std::string& folder);
/// Makes `link` a way to read `target`. Throws std::filesystem::filesystem_error.
void link_file(const std::string& target, const std::string& link);

/// Unless TMPDIR names one. That `for_gigabytes` is not in memory.
std::string temporary_folder(bool for_gigabytes);
/// Unless XDG_CACHE_HOME names one. Empty if there is none.
std::string user_cache_folder();
/// Empty if it is not known.
std::string own_program();
/// What a word of the command line stands for, with forward slashes, where no shell has expanded it.
std::vector<std::string> files_meant(const std::string& word);

// Text.

/// None if the system lacks that character set. What is no character becomes U+FFFD.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset);
/// Runs a C library's function that gives text in the locale's encoding.
int in_utf8_locale(const std::function<int()>& call);
/// None if it is no terminal; 0 if its width is not known.
std::optional<std::size_t> terminal_columns(int descriptor);

// This process.

/// For main(), before any other thread starts. A closed pipe and a limit on file size then fail the write instead of
/// ending the process, and an interrupt removes unfinished files.
void prepare_process();
std::size_t core_count();
/// Memory that is not cleared, in place of `old`, which may be null and is given up. Null if there is not enough.
char* allocate(std::uint64_t size, char* old, std::uint64_t old_size);
void deallocate(char* data, std::uint64_t size);

/// A library that stays loaded; null if there is none.
void* load_library(const std::string& path);
void* find_function(void* library, const char* name);
void* load_cuda_driver();
/// As its file states it, such as "580.65.06"; may be any other text.
std::string release_of_cuda_driver(void* driver);

struct ProcessResult {
  int status = 0;
  std::string output;  ///< standard output and standard error
};
/// Runs a tool to its end, with no shell, in `directory` if one is given. It does not outlive us. Throws Error if it
/// cannot be started.
ProcessResult run_process(const std::vector<std::string>& command, const std::string& directory = "",
                          const std::map<std::string, std::string>& environment = {});

}  // namespace launchcheck::platform
