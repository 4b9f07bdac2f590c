#pragma once

// The files as a dry run's program sees them: the originals, with its own changes laid over them.
//
// Whatever the program makes or changes lies in one folder of ours, under its full path, so that a person can find it
// there even after a crash. A tree in memory records which paths those are, and which originals count as removed or
// renamed. No function here changes an original, so neither a kill nor a full disk can lose one.

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "files/rules.hpp"
#include "protocol/changed_files.hpp"

namespace launchcheck {

/// Thrown with the errno that the program's system call is to give.
struct SystemError {
  int code;
};

/// What a path of the program leads to.
struct Place {
  enum class Kind : char { kOriginal, kOwn, kExempt };
  std::string path;  ///< as the program sees it, without links
  std::string real;  ///< where it lies
  Kind kind = Kind::kOriginal;
  struct stat status {};
  int error = 0;             ///< why there is nothing
  bool can_be_made = false;  ///< only its last name is missing
  bool is_diverted = false;  ///< given the program's own path, the kernel might come to something else
  bool is_touched = false;   ///< an original folder whose times and mode are those of ours by its name

  bool is_folder() const { return error == 0 && S_ISDIR(status.st_mode); }
  bool is_file() const { return error == 0 && S_ISREG(status.st_mode); }
};

using FileIdentity = std::pair<dev_t, ino_t>;
inline FileIdentity identity_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

class Overlay {
 public:
  /// `folder` is empty, and has no links in its path. Originals that are no longer as seen are noted in `changed`.
  Overlay(std::string folder, FileRules rules, protocol::ChangedFiles& changed);

  /// `path` is absolute. `thread` is the one that /proc/self means.
  Place resolve(std::string_view path, bool follows_last_link, pid_t thread = 0);
  /// The program's name for a path that the kernel gives, as for a descriptor.
  std::string seen_path(const std::string& real) const;
  std::string own_path(const std::string& path) const { return folder_ + path; }

  struct Entry {
    std::string name;
    ino_t inode;
    unsigned char type;
  };
  /// Empty if the kernel's listing of the real folder is right.
  std::optional<std::vector<Entry>> list(const Place& folder);

  // These throw SystemError. The first three give the real path on which the program's call is to work.

  std::string prepare_to_make(const Place& place);
  /// For a change of content, or if `writes` is false of the mode, owner or times. Copies an original.
  std::string prepare_to_change(const Place& place, bool writes, bool keeps_content = true);
  std::string prepare_for_nameless_file(const Place& folder);
  void remove(const Place& place, bool as_folder);
  void rename(const Place& from, const Place& to);
  void exchange(const Place& one, const Place& other);
  void link(const Place& from, const Place& to);

  /// From now on, whatever is made or changed may hold values that were not computed.
  void note_device_read();
  bool device_was_read() const { return early_files_.has_value(); }
  /// A file of ours that a process is still writing. If that was `killed`, not even a cache may have it.
  void note_unfinished(const std::string& real, bool killed);

  /// Why a call failed that would have worked on the real files; empty if none did.
  const std::string& trouble() const { return trouble_; }
  void note_trouble(std::string cause) { trouble_ = std::move(cause); }

 private:
  friend class Settlement;

  struct Node {
    /// kInherited is as its parent has it: in a folder of the program's own it is own, and else an original.
    enum class State : char { kInherited, kOwn, kRemoved, kRenamed } state = State::kInherited;
    bool has_folder = false;  ///< ours by this name exists
    bool is_touched = false;
    std::string original;  ///< of kRenamed
    std::map<std::string, Node, std::less<>> children;
  };
  struct Step;
  class Walk;

  Node& node_at(std::string_view path);
  /// Makes our folder by that name, and those above it.
  void make_folders(const std::string& path);
  void touch(const Place& folder);
  /// Checks that the program may add or remove names beside `place`.
  void prepare_parent(const Place& place);
  void move_within(const Place& from, const std::string& to);
  void forget(const Place& place);
  void note_change(const Place& place);
  void copy_original(const Place& place, const std::string& to, bool keeps_content);

  std::string folder_;
  FileRules rules_;
  protocol::ChangedFiles& changed_;
  Node root_;
  std::map<std::string, std::string> renamed_;     ///< originals, and the program's names for them
  std::unordered_set<std::string> plain_folders_;  ///< originals that are known to be no links
  std::optional<std::set<ino_t>> early_files_;  ///< those of ours that were finished at the first read, and still are
  std::set<ino_t> cut_short_;
  std::string trouble_;
};

inline std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

/// Renames, or between file systems copies, so that `to` appears whole. Throws SystemError.
void move_file(const std::string& from, const std::string& to, bool replaces);

}  // namespace launchcheck
