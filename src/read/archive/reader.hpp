#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "read/binary/bytes.hpp"

struct archive;

namespace launchcheck {

// Each judges by a file's first 512 bytes.
bool starts_like_zip(std::string_view start);
bool starts_like_tar(std::string_view start);
bool starts_compressed(std::string_view start);

/// Gives the next bytes with each call, and none at the end. Throws Error if they are damaged.
using Pieces = std::function<std::string_view()>;

Pieces gunzipped(Pieces packed);

/// Walks a zip archive, a tar archive or a compressed file from front to back with libarchive. Each thread needs its
/// own.
class ArchiveReader {
 public:
  struct Member {
    std::string name;
    std::uint64_t size = 0;
    bool is_file = true;
    std::string link;  ///< where it leads; that of a hard link starts at the archive's root, with a slash
    bool is_hard_link = false;
  };

  /// libarchive unpacks all of each block, so one who only looks at the members' starts wants small ones.
  explicit ArchiveReader(Region packed, std::uint64_t block_size = 32 << 10);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;
  ~ArchiveReader();

  /// None after the last. Throws Error if the rest of the archive cannot be read.
  std::optional<Member> next();
  /// The member's next bytes, fewer than `size` only at its end. Throws Error if it is damaged or encrypted.
  std::string_view read(std::uint64_t size, Buffer& buffer);

  /// After the last member: false for a tar archive that stops between two members.
  bool is_whole() const { return is_whole_; }
  /// How far the packed bytes have been read.
  std::uint64_t position() const;
  /// Where the member's bytes start, until some are read, in an archive that is not compressed as a whole.
  std::uint64_t start_of_member() const;
  /// True for a compressed file that is no archive. Its one member has no name, and its size is not known.
  bool is_lone_file() const;
  /// The member's bytes, where they lie unchanged in the archive, as in a plain tar file.
  const std::optional<Region>& in_place() const { return in_place_; }

 private:
  struct Source;

  std::string complaint() const;

  std::unique_ptr<Source> source_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
  std::string header_damage_;
  bool is_whole_ = true;
  std::optional<Region> in_place_;
};

/// The size of piece that is worth a write.
inline constexpr std::uint64_t kSpooledPiece = 256 << 10;

/// Gives random access to an archive's member of `size` bytes, which `next_piece` yields until it gives none.
/// The bytes lie in a temporary file that has no name, so nothing outlives the process, however that ends.
/// Throws Error if the member has another size, or there is no room.
Region spooled(std::uint64_t size, const Pieces& next_piece);

}  // namespace launchcheck
