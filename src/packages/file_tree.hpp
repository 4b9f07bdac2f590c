#pragma once

#include <map>
#include <string>
#include <vector>

#include "read/collected_file.hpp"

namespace launchcheck {

/// This machine's files, or once something is mounted, only those that came out of archives. Paths are absolute.
class FileTree {
 public:
  void mount(const std::string& folder, Collection files);
  bool is_packed() const { return is_packed_; }

  /// Sorted; none if there is no such folder.
  std::vector<std::string> names_in(const std::string& folder) const;
  /// Files and links at any depth. Tells `trouble` of a folder that cannot be read.
  std::vector<std::string> files_below(const std::string& folder, Input& trouble) const;
  /// With every link followed; empty if it leads nowhere.
  std::string resolved(const std::string& path) const;
  bool has(const std::string& path) const { return !resolved(path).empty(); }
  /// True also for a link that leads nowhere.
  bool lists(const std::string& path) const;
  bool is_folder(const std::string& path) const;

  /// 0 for anything but a file.
  std::uint64_t size(const std::string& path) const;
  /// None for a folder, an empty file, or a member that was not unpacked. Throws Error if it cannot be opened,
  /// or was damaged in its archive.
  std::optional<Region> open(const std::string& path) const;
  /// Empty if there is no such file.
  std::string text(const std::string& path) const;
  /// As the user knows it.
  std::string shown(const std::string& path) const;

 private:
  bool is_packed_ = false;
  std::map<std::string, CollectedFile> packed_;
};

inline std::string parent_of(const std::string& path) { return path.substr(0, std::min(path.rfind('/'), path.size())); }
inline std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace launchcheck
