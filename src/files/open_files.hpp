#pragma once

// Originals that the program holds open or mapped when a copy takes their place.
//
// NumPy's memmap and SQLite open a file for writing even to read it. Copying a data set for that would fill the disk,
// so such a call gets a large original read-only, marked by a flag that means nothing to a reader. Its process then
// also stops at writes, and a shared mapping of it faults at the first store. Only then is the file copied, and the
// descriptors and mappings are moved over to the copy.

#include "files/overlay.hpp"
#include "files/tracee.hpp"

namespace launchcheck {

class OpenFiles {
 public:
  explicit OpenFiles(Overlay& overlay) : overlay_(overlay) {}

  void note_opened(const Place& original) { opened_.insert(identity_of(original.status)); }
  /// Overlay::prepare_to_change, after which catch_up() moves whatever is open on the original.
  std::string prepare_to_change(const Place& place, bool writes, bool keeps_content = true);
  /// Moves the process over to the copies that were made since its last stop. Throws Tracee::Retry if there were any.
  void catch_up(Tracee& tracee);

  /// Whether opening with `flags` should not copy yet. If so, prepares the process and changes `flags`.
  bool defers_copy(Tracee& tracee, const Place& place, int& flags);

  // The calls of such a process.
  void on_write(Tracee& tracee, int descriptor);
  void on_control(Tracee& tracee);
  void on_map(Tracee& tracee);
  /// False if the fault is the program's own.
  bool on_fault(Tracee& tracee, std::uint64_t address);
  /// To such a process a file keeps its identity when it is copied, since SQLite checks that.
  FileIdentity seen_identity(FileIdentity real) const;
  bool has_copied_late() const { return !originals_.empty(); }

  /// The real paths of all that a process can write to through a descriptor or a mapping.
  static std::vector<std::string> written_by(pid_t process);

 private:
  struct Copy {
    std::string real;
    FileIdentity identity;
  };
  /// A shared mapping that was asked for as writable.
  struct GuardedMapping {
    std::uint64_t start, end;
    std::string file;
    std::uint64_t site;
  };

  bool is_deferred(const Tracee& tracee, int descriptor) const;
  void copy_now(const std::string& real);
  void move_descriptors(Tracee& tracee, std::uint64_t site);
  void move_mappings(Tracee& tracee, std::uint64_t site);
  const GuardedMapping* guarded_at(std::uint64_t address, const std::string& file) const;
  /// Null unless there is one, and it still has its name.
  const std::string* copy_of(const std::string& original) const;

  Overlay& overlay_;
  std::set<FileIdentity> opened_, deferred_;
  std::map<FileIdentity, Copy> copies_;             ///< by their originals
  std::map<FileIdentity, FileIdentity> originals_;  ///< of the copies that were deferred
  std::size_t copies_at_last_large_ = 0;
  std::vector<GuardedMapping> guarded_;
};

}  // namespace launchcheck
