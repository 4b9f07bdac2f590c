#include "base/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/unfinished.hpp"

namespace launchcheck {

Output::Output(std::string path, int standard_descriptor, Kind kind) : path_(std::move(path)) {
  if (path_.empty() || path_ == "-" || path_ == "/dev/stdout" || path_ == "/dev/stderr") {
    descriptor_ = path_.empty() ? standard_descriptor : path_ == "/dev/stderr" ? STDERR_FILENO : STDOUT_FILENO;
    path_ = descriptor_ == STDERR_FILENO ? "standard error" : "standard output";
    return;
  }
  const auto old = platform::status_of(path_);
  // A job's log may be our own stream too, and replacing it would lose what the program has printed there.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    const auto open = platform::status_of(stream);
    if (old && open && old->kind == platform::FileStatus::Kind::kFile && open->identity == old->identity) {
      descriptor_ = stream;
      return;
    }
  }
  const bool replaces_content = old && old->size > 0;
  if ((kind == Kind::kRunning && !replaces_content) || (old && old->kind != platform::FileStatus::Kind::kFile)) {
    descriptor_ = platform::open_file(path_, platform::Opening::kOverwrite);
  } else if (!old || access(path_.c_str(), W_OK) == 0) {
    open_replacement();
    if (std::error_code ignored; old && descriptor_ >= 0) {
      const auto rights = std::filesystem::status(path_, ignored).permissions() & std::filesystem::perms::all;
      std::filesystem::permissions(unfinished_path_, rights, ignored);
    }
  }
  if (descriptor_ < 0) fail("cannot write {}: {}", path_, std::strerror(errno));
  owns_descriptor_ = true;
}

void Output::open_replacement() {
  std::error_code unresolved;
  destination_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path_), unresolved).string();
  if (unresolved) fail("cannot write {}: {}", path_, unresolved.message());
  // Other machines may write beside us on a shared disk, so a process id alone is not unique.
  for (int attempt = 0; descriptor_ < 0 && (attempt == 0 || errno == EEXIST); ++attempt) {
    unfinished_path_ = formatted("{}.{}-{}.part", destination_, getpid(), attempt);
    descriptor_ = platform::open_file(unfinished_path_, platform::Opening::kNew);
  }
  if (descriptor_ >= 0) remove_on_interrupt(unfinished_path_);
}

Output::~Output() {
  if (owns_descriptor_) close(descriptor_);
  if (unfinished_path_.empty()) return;
  unlink(unfinished_path_.c_str());
  spare_on_interrupt(unfinished_path_);
}

void Output::write(std::string_view text) {
  constexpr std::size_t kBufferBytes = 1 << 16;
  buffer_ += text;
  if (buffer_.size() >= kBufferBytes) flush();
}

void Output::flush() {
  const int cause = write_all(descriptor_, buffer_);
  buffer_.clear();
  if (platform::means_closed_pipe(cause)) throw ClosedPipe{};
  if (cause != 0) fail("cannot write {}: {}", path_, std::strerror(cause));
}

void Output::finish() {
  flush();
  if (unfinished_path_.empty()) return;
  owns_descriptor_ = false;
  if (close(descriptor_) != 0) fail("cannot write {}: {}", path_, std::strerror(errno));
  std::error_code refused;
  std::filesystem::rename(unfinished_path_, destination_, refused);
  if (refused) fail("cannot write {}: {}", path_, refused.message());
  spare_on_interrupt(unfinished_path_);
  unfinished_path_.clear();
}

bool Output::wants_colour() const {
  return platform::terminal_columns(descriptor_) && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
}

}  // namespace launchcheck
