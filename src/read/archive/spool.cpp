#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <system_error>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/archive/reader.hpp"
#include "read/binary/file.hpp"

namespace launchcheck {
namespace {

/// All members share one file, so that any number of archives takes one descriptor.
struct Spool {
  Spool() {
    if (descriptor < 0) fail_to_write();
  }
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { close(descriptor); }

  static std::shared_ptr<Spool> in_use() {
    static std::mutex lock;
    static std::weak_ptr<Spool> latest;
    const std::lock_guard held(lock);
    std::shared_ptr<Spool> spool = latest.lock();
    if (!spool) latest = spool = std::make_shared<Spool>();
    return spool;
  }

  [[noreturn]] void fail_to_write() const {
    const std::string cause = lower(std::generic_category().message(errno));
    fail("cannot be unpacked in {}: {}; set TMPDIR to a folder with room", folder, cause);
  }

  std::string folder = scratch_folder(true);
  int descriptor = platform::open_nameless_file(folder);
  std::atomic<std::uint64_t> end = 0;
};

class SpooledMember final : public ByteStore {
 public:
  explicit SpooledMember(std::uint64_t size) : size_(size), start_(spool_->end.fetch_add(size)) {}
  SpooledMember(const SpooledMember&) = delete;
  SpooledMember& operator=(const SpooledMember&) = delete;
  ~SpooledMember() override { platform::discard(spool_->descriptor, start_, size_); }

  void write(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      const std::int64_t count = platform::write_at(spool_->descriptor, start_ + offset, bytes);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) spool_->fail_to_write();
      offset += static_cast<std::uint64_t>(count);
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  std::string_view read(std::uint64_t offset, std::uint64_t size, Buffer& buffer) const override {
    return read_at(spool_->descriptor, start_ + offset, size, buffer);
  }

 private:
  std::shared_ptr<Spool> spool_ = Spool::in_use();
  std::uint64_t size_;
  std::uint64_t start_;
};

}  // namespace

Region spooled(std::uint64_t size, const Pieces& next_piece) {
  const auto member = std::make_shared<SpooledMember>(size);
  std::uint64_t written = 0;
  for (std::string_view piece; !(piece = next_piece()).empty(); written += piece.size()) {
    if (piece.size() > size - written) fail("damaged: it unpacks to more bytes than the archive says");
    member->write(written, piece);
  }
  if (written < size) fail("damaged: it unpacks to fewer bytes than the archive says");
  return {member, size};
}

}  // namespace launchcheck
