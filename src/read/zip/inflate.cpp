#include "read/zip/inflate.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "base/parallel.hpp"

namespace launchcheck {
namespace {

constexpr std::uint64_t kInflateBlock = 256 << 10;
/// A checkpoint takes 40 KiB, so those of one member take at most 10 MiB.
constexpr std::uint64_t kMostCheckpoints = 256;
constexpr std::uint64_t kFewestBlocksPerCheckpoint = 4;
constexpr std::uint64_t kCachedBlocksPerThread = 32;

/// A place in a deflate stream. A copy goes on from the same place.
class Inflater {
 public:
  Inflater() { require_memory(inflateInit2(&stream_, -MAX_WBITS)); }
  Inflater(const Inflater& other) : consumed_(other.consumed_), ended_(other.ended_) {
    require_memory(inflateCopy(&stream_, &other.stream_));
  }
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Gives fewer than `size` bytes only at the end of the stream.
  std::uint64_t unpack(const Region& packed, char* output, std::uint64_t size) {
    constexpr std::uint64_t kLargestRead = 64 << 10;
    constexpr std::uint64_t kSmallestRead = 4 << 10;
    Buffer buffer;
    stream_.next_out = reinterpret_cast<Bytef*>(output);
    stream_.avail_out = static_cast<uInt>(size);
    while (stream_.avail_out > 0 && !ended_) {
      const std::uint64_t count = std::min(std::clamp(size, kSmallestRead, kLargestRead), packed.size() - consumed_);
      const std::string_view input = packed.read(consumed_, count, "the compressed data", buffer).text();
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
      stream_.avail_in = static_cast<uInt>(count);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      consumed_ += count - stream_.avail_in;
      ended_ = status == Z_STREAM_END;
      if (status == Z_OK || ended_) continue;
      fail("damaged: it cannot be unpacked ({})", stream_.msg != nullptr ? stream_.msg : "the data ends early");
    }
    return size - stream_.avail_out;
  }

  std::string_view take(const Region& packed, std::uint64_t size, Buffer& buffer) {
    char* output = buffer.reserve(size);
    if (unpack(packed, output, size) != size) fail("damaged: it unpacks to fewer bytes than the archive says");
    return {output, size};
  }

 private:
  static void require_memory(int status) {
    if (status != Z_OK) fail("there is not enough memory for zlib");
  }

  mutable z_stream stream_{};  // inflateCopy only reads its source, but does not declare so
  std::uint64_t consumed_ = 0;
  bool ended_ = false;
};

struct InflatedBlock {
  InflatedBlock(std::uint64_t store_id, std::uint64_t number, const Inflater& start)
      : store(store_id), index(number), end(start) {}

  std::uint64_t store;
  std::uint64_t index;
  Inflater end;
  Buffer buffer;
  std::string_view bytes;
};
using BlockHandle = std::shared_ptr<const InflatedBlock>;

/// The blocks used last. All members share it, so that memory does not grow with their number.
class BlockCache {
 public:
  static BlockCache& shared() {
    static BlockCache cache;
    return cache;
  }

  /// The highest block of `store` from `first` to `last`, or null.
  BlockHandle nearest(std::uint64_t store, std::uint64_t first, std::uint64_t last) {
    const std::lock_guard held(lock_);
    auto best = blocks_.end();
    for (auto each = blocks_.begin(); each != blocks_.end() && first <= last; ++each) {
      if ((*each)->store != store || (*each)->index < first || (*each)->index > last) continue;
      best = each;
      first = (*each)->index + 1;
    }
    if (best == blocks_.end()) return nullptr;
    blocks_.splice(blocks_.begin(), blocks_, best);
    return blocks_.front();
  }

  void add(BlockHandle block) {
    const std::lock_guard held(lock_);
    blocks_.push_front(std::move(block));
    if (blocks_.size() > capacity_) blocks_.pop_back();
  }

 private:
  std::mutex lock_;
  std::list<BlockHandle> blocks_;
  std::size_t capacity_ = kCachedBlocksPerThread * std::clamp<std::size_t>(thread_count(), 2, 8);
};

class InflateStore final : public ByteStore {
 public:
  InflateStore(Region packed, std::uint64_t size, const std::function<void(std::string_view)>& inspect)
      : packed_(std::move(packed)),
        size_(size),
        span_(std::max(kFewestBlocksPerCheckpoint, size / kInflateBlock / kMostCheckpoints + 1)) {
    const Inflater start;
    BlockHandle block;
    for (std::uint64_t index = 0; index * kInflateBlock < size; ++index) {
      const Inflater& place = block ? block->end : start;
      if (index % span_ == 0) checkpoints_.push_back(std::make_unique<Inflater>(place));
      block = unpack_block(index, place);
      inspect(block->bytes);
      if (index < kCachedBlocksPerThread) BlockCache::shared().add(block);
    }
    char extra = 0;
    if (Inflater(block ? block->end : start).unpack(packed_, &extra, 1) != 0) {
      fail("damaged: it unpacks to more bytes than the archive says");
    }
  }

  std::string_view read(std::uint64_t offset, std::uint64_t size, Buffer& buffer) const override {
    char* output = buffer.reserve(size);
    for (std::uint64_t done = 0; done < size;) {
      const BlockHandle block = block_at((offset + done) / kInflateBlock);
      done += block->bytes.copy(output + done, size - done, (offset + done) % kInflateBlock);
    }
    return {output, size};
  }

 private:
  BlockHandle unpack_block(std::uint64_t index, const Inflater& start) const {
    auto block = std::make_shared<InflatedBlock>(id_, index, start);
    block->bytes = block->end.take(packed_, std::min(kInflateBlock, size_ - index * kInflateBlock), block->buffer);
    return block;
  }

  BlockHandle block_at(std::uint64_t index) const {
    BlockCache& cache = BlockCache::shared();
    if (BlockHandle cached = cache.nearest(id_, index, index)) return cached;
    // Threads that need the same stretch take turns, so that it is unpacked once.
    const std::uint64_t checkpoint = index / span_;
    const std::lock_guard held(span_locks_[checkpoint % span_locks_.size()]);
    BlockHandle block = cache.nearest(id_, checkpoint * span_, index);
    while (!block || block->index < index) {
      block = block ? unpack_block(block->index + 1, block->end)
                    : unpack_block(checkpoint * span_, *checkpoints_[checkpoint]);
      cache.add(block);
    }
    return block;
  }

  static inline std::atomic<std::uint64_t> last_id_ = 0;
  std::uint64_t id_ = ++last_id_;
  Region packed_;
  std::uint64_t size_;
  std::uint64_t span_;  ///< blocks from one checkpoint to the next
  std::vector<std::unique_ptr<Inflater>> checkpoints_;
  mutable std::array<std::mutex, 8> span_locks_;
};

}  // namespace

std::string inflate_start(const Region& packed, std::uint64_t size) {
  Buffer buffer;
  return std::string(Inflater().take(packed, size, buffer));
}

Region inflated_region(const Region& packed, std::uint64_t size, const std::function<void(std::string_view)>& inspect) {
  return {std::make_shared<InflateStore>(packed, size, inspect), size};
}

}  // namespace launchcheck
