#include "read/binary/bytes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"

namespace launchcheck {
namespace {

constexpr std::uint64_t kSearchWindow = 128 << 10;

constexpr std::uint64_t kHugePage = 2 << 20;

/// Large buffers ask for huge pages: filling one then takes a page fault for each 2 MiB instead of each 4 KiB.
char* allocate_bytes(std::uint64_t size) {
  if (size < kHugePage) return static_cast<char*>(std::malloc(size));
  void* data = std::aligned_alloc(kHugePage, size);
  if (data != nullptr) madvise(data, size, MADV_HUGEPAGE);
  return static_cast<char*>(data);
}

/// Compares two of the needle's bytes at 64 places at a time, which is several times as fast as memmem().
std::size_t find_bytes(std::string_view text, std::string_view needle) {
  constexpr std::size_t kBlock = 64;
  const std::size_t other = needle.size() / 4;
  std::size_t at = 0;
  for (; at + kBlock + needle.size() <= text.size(); at += kBlock) {
    unsigned char hits = 0;
    for (std::size_t i = 0; i < kBlock; ++i) {
      hits |= static_cast<unsigned char>((text[at + i] == needle[0]) & (text[at + i + other] == needle[other]));
    }
    if (hits == 0) continue;
    const std::size_t found = text.substr(at, kBlock + needle.size() - 1).find(needle);
    if (found != text.npos) return at + found;
  }
  return text.find(needle, at);
}

template <typename Text>
class MemoryStore final : public ByteStore {
 public:
  explicit MemoryStore(Text bytes) : bytes_(std::move(bytes)) {}
  std::string_view read(std::uint64_t offset, std::uint64_t size, Buffer& /*buffer*/) const override {
    return std::string_view(bytes_).substr(offset, size);
  }

 private:
  Text bytes_;
};

}  // namespace

void fail_out_of_bounds(std::string_view what, std::uint64_t offset, std::uint64_t size, std::uint64_t available) {
  fail("truncated or damaged: {} needs {} bytes at offset {}, but the data ends at {}", what, size, offset, available);
}

std::string_view Bytes::c_string(std::uint64_t offset) const {
  const std::string_view rest = from(offset).text();
  const std::size_t end = rest.find('\0');
  if (end == rest.npos) fail("damaged: a name in {} has no end", what_);
  return rest.substr(0, end);
}

void Buffer::Free::operator()(char* data) const { std::free(data); }

char* Buffer::reserve(std::uint64_t size) {
  if (size > kLargestImage) fail("{} bytes are too many to read at once; the limit is 1 GiB", size);
  if (!data_ || size > capacity_) {
    data_.reset();
    // Room that is never written costs nothing, and spares a buffer that grows from starting afresh each time.
    capacity_ = std::bit_ceil(size);
    data_.reset(allocate_bytes(capacity_));
    if (!data_) fail("there is not enough memory for {} bytes", size);
  }
  return data_.get();
}

void Buffer::release_if_above(std::uint64_t size) {
  if (capacity_ > size) *this = {};
}

Region Region::owning(std::string bytes) {
  const std::uint64_t size = bytes.size();
  return {std::make_shared<MemoryStore<std::string>>(std::move(bytes)), size};
}

Region Region::borrowing(std::string_view bytes) {
  return {std::make_shared<MemoryStore<std::string_view>>(bytes), bytes.size()};
}

Region Region::slice(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  require_within(what, offset, size, size_);
  Region part(store_, size);
  part.offset_ = offset_ + offset;
  return part;
}

Bytes Region::read(std::uint64_t offset, std::uint64_t size, std::string_view what, Buffer& buffer) const {
  require_within(what, offset, size, size_);
  return {store_->read(offset_ + offset, size, buffer), what};
}

bool Region::starts_with(std::string_view magic) const {
  Buffer buffer;
  return size_ >= magic.size() && read(0, magic.size(), "the magic number", buffer).text() == magic;
}

std::optional<std::uint64_t> RegionSearch::find(std::string_view needle, std::uint64_t from) {
  while (from < region_.size() && needle.size() <= region_.size() - from) {
    if (from + needle.size() > window_start_ + window_.size()) {
      window_start_ = from;
      window_ = region_.read(from, std::min(kSearchWindow, region_.size() - from), "a section", buffer_).text();
    }
    const std::string_view rest = window_.substr(from - window_start_);
    if (const std::size_t found = find_bytes(rest, needle); found != rest.npos) return from + found;
    from += rest.size() - needle.size() + 1;
  }
  return std::nullopt;
}

}  // namespace launchcheck
