#include "read/binary/file.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/per_thread.hpp"
#include "base/platform.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

[[noreturn]] void fail_with_errno(std::string_view action) {
  fail("cannot {}: {}", action, lower(std::generic_category().message(errno)));
}

class ReadDescriptor {
 public:
  ReadDescriptor() = default;
  explicit ReadDescriptor(const std::string& path) : number_(platform::open_file(path, platform::Opening::kRead)) {
    if (number_ < 0) fail_with_errno("open");
  }
  ReadDescriptor(ReadDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ReadDescriptor& operator=(ReadDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~ReadDescriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }
  platform::FileStatus status() const {
    const auto result = platform::status_of(number_);
    if (!result) fail_with_errno("read");
    return *result;
  }

 private:
  int number_ = -1;
};

/// Reads with pread: mapped pages would count as resident, and a file that shrinks would raise SIGBUS.
class FileStore final : public ByteStore {
 public:
  FileStore(std::string path, const platform::FileStatus& status) : path_(std::move(path)), status_(status) {}

  std::string_view read(std::uint64_t offset, std::uint64_t size, Buffer& buffer) const override {
    OpenFile& open = opened();
    if (size > kReadAhead / 4) return read_at(open.file.number(), offset, size, buffer);
    if (offset < open.start || offset + size > open.start + open.ahead.size()) {
      open.ahead = {};  // in case the read fails halfway
      open.ahead = read_at(open.file.number(), offset, std::min(kReadAhead, status_.size - offset), open.buffer);
      open.start = offset;
    }
    char* copy = buffer.reserve(size);
    return {copy, open.ahead.copy(copy, size, offset - open.start)};
  }

 private:
  /// A fat binary's headers take several reads of a few bytes, and cuFFT has 24,000 fat binaries.
  static constexpr std::uint64_t kReadAhead = 1024;

  struct OpenFile {
    std::uint64_t id = 0;
    ReadDescriptor file;
    Buffer buffer;
    std::string_view ahead;  ///< the bytes from `start` on
    std::uint64_t start = 0;
  };

  // Each thread keeps only its latest file open, so that thousands of inputs stay within the descriptor limit.
  OpenFile& opened() const {
    auto& open = of_this_thread<OpenFile>();
    if (open.id != id_) {
      ReadDescriptor file(path_);
      const auto now = file.status();
      if (now.identity.second != status_.identity.second || now.size < status_.size) {
        fail("the file was replaced while it was being read");
      }
      open.file = std::move(file);
      open.id = id_;
      open.ahead = {};
    }
    return open;
  }

  static inline std::atomic<std::uint64_t> last_id_ = 0;
  std::uint64_t id_ = ++last_id_;
  std::string path_;
  platform::FileStatus status_;
};

}  // namespace

std::string_view read_at(int descriptor, std::uint64_t offset, std::uint64_t size, Buffer& buffer) {
  char* data = buffer.reserve(size);
  for (std::uint64_t done = 0; done < size;) {
    const std::int64_t count = platform::read_at(descriptor, offset + done, data + done, size - done);
    if (count == 0) fail("the file became shorter while it was being read");
    if (count < 0 && errno != EINTR) fail_with_errno("read");
    if (count > 0) done += static_cast<std::uint64_t>(count);
  }
  return {data, static_cast<std::size_t>(size)};
}

Region open_region(const std::string& path, bool (*is_binary)(std::string_view start)) {
  if (path == "-") return Region::owning(read_stream(STDIN_FILENO, is_binary));
  const ReadDescriptor file(path);
  const auto status = file.status();
  using enum platform::FileStatus::Kind;
  if (status.kind == kFolder) fail("is a directory; name the files in it");
  // Files under /proc claim a size of 0.
  if (status.kind != kFile || status.size == 0) return Region::owning(read_stream(file.number(), is_binary));
  return {std::make_shared<FileStore>(path, status), status.size};
}

}  // namespace launchcheck
