#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "read/binary/bytes.hpp"
#include "read/file_kind.hpp"
#include "read/input.hpp"

namespace launchcheck {

/// One file of a directory or an archive.
struct CollectedFile {
  std::string name;  ///< as it is shown
  std::string path;  ///< on disk, or within its archive
  std::uint64_t size = 0;
  FileKind kind = FileKind::kOther;
  std::string link;  ///< for a link in an archive, where it leads
  std::optional<Region> unpacked;
  Input found;
  std::string inode;  ///< the same for the hard links of one file in an archive; empty for a file with one name

  bool is_read() const { return kind == FileKind::kCode || kind == FileKind::kArchive; }

  /// A file that cannot be read costs only itself.
  template <typename Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      found.warnings.push_back(formatted("{}: {}", name, error.what()));
      // Checkpoints, arrays and logs are packed too, and one may be half written.
      found.incomplete = kind != FileKind::kArchive || is_named_as_package(path);
      kind = FileKind::kOther;
    }
  }
};

using Collection = std::vector<CollectedFile>;

}  // namespace launchcheck
