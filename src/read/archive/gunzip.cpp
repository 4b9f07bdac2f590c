// libarchive does not look at gzip's checksum, so zlib unpacks that format.

#include <zlib.h>

#include <memory>

#include "base/error.hpp"
#include "read/archive/reader.hpp"

namespace launchcheck {
namespace {

class Gunzip {
 public:
  explicit Gunzip(Pieces packed) : packed_(std::move(packed)) {
    constexpr int kWithGzipWrapper = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, kWithGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  std::string_view next() {
    constexpr uInt kPiece = 64 << 10;
    char* start = buffer_.reserve(kPiece);
    stream_.next_out = reinterpret_cast<Bytef*>(start);
    stream_.avail_out = kPiece;
    while (stream_.avail_out == kPiece) {
      if (stream_.avail_in == 0) {
        const std::string_view piece = packed_();
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
        stream_.avail_in = static_cast<uInt>(piece.size());
      }
      // One file may hold several streams, and padding after the last.
      if (is_between_streams_ && (stream_.avail_in == 0 || *stream_.next_in != 0x1F)) break;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) fail("truncated gzip input");
      if (status != Z_OK && status != Z_STREAM_END) fail("gzip: {}", stream_.msg != nullptr ? stream_.msg : "bad data");
      is_between_streams_ = status == Z_STREAM_END;
      if (is_between_streams_) inflateReset(&stream_);
    }
    return {start, kPiece - stream_.avail_out};
  }

 private:
  Pieces packed_;
  z_stream stream_{};
  Buffer buffer_;
  bool is_between_streams_ = false;
};

}  // namespace

Pieces gunzipped(Pieces packed) {
  return [inflater = std::make_shared<Gunzip>(std::move(packed))] { return inflater->next(); };
}

}  // namespace launchcheck
