#include "read/archive/reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/single_file.hpp"

namespace launchcheck {
namespace {

constexpr std::string_view kForeignHeader =
    "truncated or damaged: its header is not that of an archive or a compressed file";

std::string complaint_of(archive* handle) {
  const char* message = archive_error_string(handle);
  return message != nullptr ? lower(trim(message)) : "it cannot be unpacked";
}

la_ssize_t hand_over(archive* handle, const Pieces& pieces, std::string& failure, const void** bytes) {
  try {
    const std::string_view piece = pieces();
    *bytes = piece.data();
    return std::ssize(piece);
  } catch (const std::exception& error) {
    if (failure.empty()) failure = error.what();
    archive_set_error(handle, EIO, "%s", error.what());
    return ARCHIVE_FATAL;
  }
}

}  // namespace

/// A region, as libarchive's callbacks. A compressed one is unpacked apart from the archive in it, so that it can be
/// read on to the checksum at its end.
struct ArchiveReader::Source {
  Region region;
  std::uint64_t block_size;
  la_int64_t position = 0;
  Buffer buffer;
  Pieces stored = [this] {
    const auto at = std::min(static_cast<std::uint64_t>(position), region.size());
    const std::string_view block = region.read(at, std::min(block_size, region.size() - at), "a block", buffer).text();
    position += std::ssize(block);
    return block;
  };
  Pieces unpacked;      ///< set if it is compressed
  std::string failure;  ///< libarchive replaces a callback's message with its own

  static la_ssize_t read(archive* handle, void* self, const void** bytes) {
    auto& source = *static_cast<Source*>(self);
    return hand_over(handle, source.unpacked ? source.unpacked : source.stored, source.failure, bytes);
  }

  Pieces decompressed() {
    if (region.starts_with("\x1F\x8B")) return gunzipped(stored);
    const std::shared_ptr<archive> filter(archive_read_new(), archive_read_free);
    for (const auto support :
         {archive_read_support_format_raw, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_filter_lz4})
      support(filter.get());
    const auto read_stored = [](archive* handle, void* self, const void** bytes) {
      return hand_over(handle, static_cast<Source*>(self)->stored, static_cast<Source*>(self)->failure, bytes);
    };
    archive_entry* entry = nullptr;
    if (archive_read_open(filter.get(), this, nullptr, read_stored, nullptr) != ARCHIVE_OK ||
        archive_read_next_header(filter.get(), &entry) != ARCHIVE_OK)
      fail("damaged: {}", complaint_of(filter.get()));
    if (archive_filter_code(filter.get(), 0) == ARCHIVE_FILTER_NONE) fail("{}", kForeignHeader);
    return [filter] {
      const void* bytes = nullptr;
      std::size_t size = 0;
      la_int64_t offset = 0;
      const int status = archive_read_data_block(filter.get(), &bytes, &size, &offset);
      if (status < ARCHIVE_OK) fail("{}", complaint_of(filter.get()));
      return std::string_view(static_cast<const char*>(bytes), status == ARCHIVE_EOF ? 0 : size);
    };
  }

  static la_int64_t seek(archive* /*handle*/, void* self, la_int64_t offset, int whence) {
    auto& source = *static_cast<Source*>(self);
    const auto size = static_cast<la_int64_t>(source.region.size());
    const la_int64_t from = whence == SEEK_SET ? 0 : whence == SEEK_END ? size : source.position;
    return source.position = from + std::clamp(offset, -from, size - from);
  }

  static la_int64_t skip(archive* handle, void* self, la_int64_t count) {
    const la_int64_t before = static_cast<Source*>(self)->position;
    return seek(handle, self, count, SEEK_CUR) - before;
  }
};

bool starts_like_zip(std::string_view start) { return start.starts_with("PK\3\4") || start.starts_with("PK\5\6"); }

bool starts_like_tar(std::string_view start) {
  constexpr std::size_t kMagicOffset = 257;
  return start.size() > kMagicOffset && start.substr(kMagicOffset).starts_with("ustar");
}

bool starts_compressed(std::string_view start) {
  const bool is_bzip2 = start.starts_with("BZh") && start.size() > 10 && start.substr(4).starts_with("1AY&SY");
  return is_bzip2 || start.starts_with("\x1F\x8B\x08") || start.starts_with("\x28\xB5\x2F\xFD") ||
         start.starts_with("\3757zXZ") || start.starts_with("\x04\x22\x4D\x18");
}

ArchiveReader::ArchiveReader(Region packed, std::uint64_t block_size)
    : source_(new Source{std::move(packed), block_size}), handle_(archive_read_new(), archive_read_free) {
  if (!handle_) throw std::bad_alloc();
  if (source_->region.starts_with("PK\3\4")) {
    archive_read_support_format_zip_seekable(handle_.get());
  } else {
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_raw(handle_.get());
  }
  const bool is_compressed = starts_compressed(start_of(source_->region, 512));
  if (is_compressed) source_->unpacked = source_->decompressed();
  if (!is_compressed) archive_read_set_seek_callback(handle_.get(), Source::seek);
  if (archive_read_open2(handle_.get(), source_.get(), nullptr, Source::read, is_compressed ? nullptr : Source::skip,
                         nullptr) != ARCHIVE_OK)
    fail("{}", complaint());
}

ArchiveReader::~ArchiveReader() = default;

std::string ArchiveReader::complaint() const {
  return "damaged: " + (source_->failure.empty() ? complaint_of(handle_.get()) : source_->failure);
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const bool is_first = archive_file_count(handle_.get()) == 0;
  const auto is_tar = [&] { return (archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR; };
  if (!is_first && is_tar() && archive_read_data_skip(handle_.get()) == ARCHIVE_FATAL) fail("{}", complaint());
  const la_int64_t read_up_to = archive_filter_bytes(handle_.get(), 0);
  // libarchive gives names in the locale's encoding, and the "C" locale has none beyond ASCII.
  const int status = platform::in_utf8_locale([&] { return archive_read_next_header(handle_.get(), &entry); });
  if (status == ARCHIVE_EOF) {
    if (!is_tar()) return std::nullopt;
    is_whole_ = archive_filter_bytes(handle_.get(), 0) > read_up_to;
    // Only padding lies between a tar archive's end and the checksum.
    constexpr int kMostPieces = 256;
    in_context("damaged", [&] {
      for (int count = 0; source_->unpacked && count < kMostPieces; ++count) {
        if (source_->unpacked().empty()) break;
      }
    });
    return std::nullopt;
  }
  if (status == ARCHIVE_FATAL || status == ARCHIVE_RETRY) fail("{}", complaint());
  if (is_lone_file() && !source_->unpacked) fail("{}", kForeignHeader);
  // Members that share their bytes could each make us read the whole archive.
  if (!is_first && archive_filter_bytes(handle_.get(), 0) < read_up_to) fail("damaged: its members overlap");
  // A name that cannot be shown does no harm to the content.
  header_damage_ = status == ARCHIVE_OK || contains(complaint(), "cannot be converted") ? "" : complaint();
  if (archive_entry_is_encrypted(entry) != 0) header_damage_ = "is encrypted";
  const char* name = archive_entry_pathname(entry);
  Member member{name != nullptr ? name : formatted("member {}", archive_file_count(handle_.get())),
                static_cast<std::uint64_t>(archive_entry_size(entry)), archive_entry_filetype(entry) == AE_IFREG};
  if (const char* target = archive_entry_symlink(entry)) member.link = target;
  if (const char* target = archive_entry_hardlink(entry)) member.link = std::string("/") + target;
  member.is_hard_link = archive_entry_hardlink(entry) != nullptr;
  member.is_file &= member.link.empty();
  in_place_.reset();
  if (is_tar() && !source_->unpacked && member.is_file && archive_entry_sparse_count(entry) == 0)
    in_place_ = source_->region.slice(start_of_member(), member.size, "a member");
  return member;
}

std::uint64_t ArchiveReader::position() const { return static_cast<std::uint64_t>(source_->position); }

std::uint64_t ArchiveReader::start_of_member() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(handle_.get(), 0));
}

bool ArchiveReader::is_lone_file() const { return archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW; }

std::string_view ArchiveReader::read(std::uint64_t size, Buffer& buffer) {
  if (!header_damage_.empty()) fail("{}", header_damage_);
  char* bytes = buffer.reserve(size);
  const la_ssize_t count = archive_read_data(handle_.get(), bytes, size);
  if (count < 0) fail("{}", complaint());
  return {bytes, static_cast<std::size_t>(count)};
}

}  // namespace launchcheck
