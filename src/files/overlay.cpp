// Overlay's changing half.

#include "files/overlay.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "protocol/descriptor.hpp"

namespace launchcheck {
namespace {

using enum Place::Kind;

void must(bool succeeded) {
  if (!succeeded) throw SystemError{errno};
}

void refuse_if(bool is_wrong, int code) {
  if (is_wrong) throw SystemError{code};
}

/// The program gets the error that the original would give, as on a read-only disk.
void require_access(const Place& place, int rights) {
  must(faccessat(AT_FDCWD, place.real.c_str(), rights, AT_EACCESS) == 0);
}

/// Shares the blocks where the file system can, and else keeps the holes of a sparse file.
void copy_content(int from, int to, off_t size) {
  if (ioctl(to, FICLONE, from) == 0) return;
  for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t hole = lseek(from, at, SEEK_HOLE);
    must(hole >= 0 && lseek(to, at, SEEK_SET) == at);
    while (at < hole) must(sendfile(to, from, &at, static_cast<std::size_t>(hole - at)) > 0);
  }
  must(errno == ENXIO && ftruncate(to, size) == 0);
}

void copy_file(const std::string& from, const struct stat& status, const std::string& to, bool keeps_content) {
  if (S_ISLNK(status.st_mode)) {
    std::error_code error;
    std::filesystem::copy_symlink(from, to, error);
    return refuse_if(static_cast<bool>(error), error.value());
  }
  const Descriptor copy(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  must(static_cast<bool>(copy));
  if (keeps_content) {
    const Descriptor source(open(from.c_str(), O_RDONLY | O_CLOEXEC));
    must(static_cast<bool>(source));
    copy_content(source.get(), copy.get(), status.st_size);
  }
  // The copy of another user's file is ours, so the rights that we had as a member of its group must be the owner's.
  const bool keeps_owner = fchown(copy.get(), status.st_uid, status.st_gid) == 0 || status.st_uid == geteuid();
  fchmod(copy.get(), (status.st_mode & ALLPERMS) | (keeps_owner ? 0 : S_IRUSR | S_IWUSR));
  const timespec times[] = {status.st_atim, status.st_mtim};
  futimens(copy.get(), times);
}

void rename_real(const std::string& from, const std::string& to, bool replaces) {
  if (!replaces) {
    // NFS has no RENAME_NOREPLACE.
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
    must(errno == EINVAL || errno == ENOSYS);
    struct stat there {};
    refuse_if(lstat(to.c_str(), &there) == 0, EEXIST);
  }
  must(std::rename(from.c_str(), to.c_str()) == 0);
}

/// So that `to` appears whole or not at all.
void copy_into_place(const std::string& from, const std::string& to, bool replaces) {
  struct stat status {};
  must(lstat(from.c_str(), &status) == 0);
  refuse_if(!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode), EXDEV);
  const std::string part = formatted("{}/.launchcheck-{}.part", parent_of(to), getpid());
  try {
    copy_file(from, status, part, true);
    rename_real(part, to, replaces);
  } catch (const SystemError&) {
    unlink(part.c_str());
    throw;
  }
}

template <typename Visit>
void for_each_inode_below(const std::string& folder, Visit visit) {
  namespace fs = std::filesystem;
  std::error_code ended;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, ended), end;
       entry != end; entry.increment(ended)) {
    if (struct stat status{}; lstat(entry->path().c_str(), &status) == 0) visit(status.st_ino);
  }
}

}  // namespace

void move_file(const std::string& from, const std::string& to, bool replaces) {
  try {
    rename_real(from, to, replaces);
  } catch (const SystemError& error) {
    if (error.code != EXDEV) throw;
    copy_into_place(from, to, replaces);
    unlink(from.c_str());
  }
}

Overlay::Overlay(std::string folder, FileRules rules, protocol::ChangedFiles& changed)
    : folder_(std::move(folder)), rules_(std::move(rules)), changed_(changed), root_{.has_folder = true} {}

Overlay::Node& Overlay::node_at(std::string_view path) {
  Node* node = &root_;
  for (const std::string_view name : words(path, "/")) {
    const auto found = node->children.find(name);
    node = found != node->children.end() ? &found->second : &node->children[std::string(name)];
  }
  return *node;
}

void Overlay::make_folders(const std::string& path) {
  Node& node = node_at(path);
  if (node.has_folder) return;
  make_folders(parent_of(path));
  must(mkdir(own_path(path).c_str(), S_IRWXU) == 0 || errno == EEXIST);
  node.has_folder = true;
  if (struct stat status{}; stat(own_path(path).c_str(), &status) == 0) changed_.add(status.st_ino);
}

void Overlay::touch(const Place& folder) {
  if (folder.kind != kOriginal || folder.is_touched) return;
  make_folders(folder.path);
  chmod(own_path(folder.path).c_str(), (folder.status.st_mode & ALLPERMS) | S_IRWXU);
  node_at(folder.path).is_touched = true;
  changed_.add(folder.status.st_ino);
}

void Overlay::prepare_parent(const Place& place) {
  refuse_if(place.path == "/", EBUSY);
  const Place parent = resolve(parent_of(place.path), true);
  if (place.kind == kExempt) {
    // The program may have made the folders above an exempt path, which then exist only in ours.
    if (std::error_code ignored; parent.kind == kOwn) std::filesystem::create_directories(parent.path, ignored);
    return;
  }
  require_access(parent, W_OK | X_OK);
  touch(parent);
}

void Overlay::note_change(const Place& place) {
  if (place.error != 0) return;
  if (place.kind == kOriginal) changed_.add(place.status.st_ino);
  if (place.kind == kOwn && early_files_) early_files_->erase(place.status.st_ino);
}

void Overlay::copy_original(const Place& place, const std::string& to, bool keeps_content) {
  try {
    copy_file(place.real, place.status, to, keeps_content);
  } catch (const SystemError& error) {
    unlink(to.c_str());
    trouble_ = formatted("{} could not be copied to {} for the program to change: {}", place.path, parent_of(folder_),
                         std::strerror(error.code));
    throw;
  }
}

std::string Overlay::prepare_to_make(const Place& place) {
  refuse_if(!place.can_be_made, place.error != 0 ? place.error : EEXIST);
  prepare_parent(place);
  if (place.kind == kExempt) return place.real;
  node_at(place.path).state = Node::State::kOwn;
  return own_path(place.path);
}

std::string Overlay::prepare_to_change(const Place& place, bool writes, bool keeps_content) {
  refuse_if(place.error != 0, place.error);
  const bool is_special = !place.is_file() && !place.is_folder() && !S_ISLNK(place.status.st_mode);
  if (place.kind == kOwn && writes) note_change(place);
  if (place.kind != kOriginal || is_special) return place.real;
  if (writes) require_access(place, W_OK);
  if (place.is_folder()) {
    touch(place);
  } else {
    make_folders(parent_of(place.path));
    copy_original(place, own_path(place.path), keeps_content);
    note_change(place);
    if (S_ISLNK(place.status.st_mode)) changed_.add_all();
    node_at(place.path).state = Node::State::kOwn;
  }
  return own_path(place.path);
}

std::string Overlay::prepare_for_nameless_file(const Place& folder) {
  refuse_if(!folder.is_folder(), folder.error != 0 ? folder.error : ENOTDIR);
  if (folder.kind == kOriginal) require_access(folder, W_OK | X_OK);
  return folder.kind == kOriginal ? folder_ : folder.real;
}

void Overlay::forget(const Place& place) {
  note_change(place);
  // Any path may lead through a link or a folder, and a result alone does not show that it did.
  if (place.kind == kOriginal && place.error == 0 && !place.is_file()) changed_.add_all();
  const Place parent = resolve(parent_of(place.path), true);
  const std::string name = place.path.substr(place.path.rfind('/') + 1);
  struct stat original {};
  if (parent.kind == kOriginal && lstat((parent.real + '/' + name).c_str(), &original) == 0) {
    node_at(place.path) = {.state = Node::State::kRemoved};
  } else {
    node_at(parent.path).children.erase(name);
  }
  if (place.kind == kOriginal) utimensat(AT_FDCWD, own_path(parent.path).c_str(), nullptr, 0);
}

void Overlay::remove(const Place& place, bool as_folder) {
  refuse_if(place.error != 0, place.error);
  refuse_if(as_folder != place.is_folder(), as_folder ? ENOTDIR : EISDIR);
  prepare_parent(place);
  if (place.kind == kExempt) return must(std::remove(place.real.c_str()) == 0);
  if (as_folder) {
    std::error_code ignored;
    const auto entries = list(place);
    refuse_if(entries ? entries->size() > 2 : !std::filesystem::is_empty(place.real, ignored), ENOTEMPTY);
  }
  must(std::remove(own_path(place.path).c_str()) == 0 || place.kind == kOriginal);
  forget(place);
}

void Overlay::move_within(const Place& from, const std::string& to) {
  must(std::rename(own_path(from.path).c_str(), own_path(to).c_str()) == 0 ||
       (errno == ENOENT && from.kind == kOriginal));
  Node moved = std::move(node_at(from.path));
  forget(from);
  moved.state = from.kind == kOwn ? Node::State::kOwn : Node::State::kRenamed;
  moved.original = from.kind == kOwn ? "" : from.real;
  node_at(to) = std::move(moved);
  if (from.kind == kOriginal) renamed_[from.real] = to;
  if (!from.is_folder()) return;
  for (auto& [original, name] : renamed_) {
    if (name.starts_with(from.path + '/')) name.replace(0, from.path.size(), to);
  }
  if (early_files_) for_each_inode_below(own_path(to), [&](ino_t inode) { early_files_->erase(inode); });
}

void Overlay::rename(const Place& from, const Place& to) {
  refuse_if(from.error != 0, from.error);
  refuse_if(to.error != 0 && !to.can_be_made, to.error);
  if (to.error == 0 && identity_of(from.status) == identity_of(to.status)) return;
  refuse_if(to.path.starts_with(from.path + '/'), EINVAL);
  prepare_parent(from);
  prepare_parent(to);
  if (from.kind == kExempt && to.kind == kExempt) return rename_real(from.real, to.real, true);
  // A folder that holds originals cannot leave the overlay. Programs take this error as a call to copy.
  const auto leads_into = [&](const auto& entry) { return entry.second.starts_with(from.path + '/'); };
  refuse_if(
      to.kind == kExempt && from.is_folder() && (from.kind == kOriginal || std::ranges::any_of(renamed_, leads_into)),
      EXDEV);
  if (to.kind == kExempt) {
    from.kind == kOwn ? move_file(from.real, to.real, true) : copy_into_place(from.real, to.real, true);
    return forget(from);
  }
  if (to.error == 0) remove(to, from.is_folder());
  if (from.kind != kExempt) return move_within(from, to.path);
  move_file(from.real, own_path(to.path), true);
  node_at(to.path) = {.state = Node::State::kOwn};
}

void Overlay::exchange(const Place& one, const Place& other) {
  refuse_if(one.error != 0 || other.error != 0, ENOENT);
  if (one.kind == kExempt && other.kind == kExempt)
    return must(renameat2(AT_FDCWD, one.real.c_str(), AT_FDCWD, other.real.c_str(), RENAME_EXCHANGE) == 0);
  refuse_if(one.kind == kExempt || other.kind == kExempt, EXDEV);
  refuse_if(one.path.starts_with(other.path + '/') || other.path.starts_with(one.path + '/'), EINVAL);
  if (one.path == other.path) return;
  prepare_parent(one);
  prepare_parent(other);
  const std::string aside = parent_of(one.path) + "/.launchcheck-exchange";
  move_within(one, aside);
  move_within(other, one.path);
  move_within(resolve(aside, false), other.path);
}

void Overlay::link(const Place& from, const Place& to) {
  refuse_if(from.error != 0, from.error);
  refuse_if(!to.can_be_made, to.error != 0 ? to.error : EEXIST);
  refuse_if(from.is_folder(), EPERM);
  // A second name for an original would be a way to write to it.
  const std::string source = prepare_to_change(from, false);
  const std::string target = prepare_to_make(to);
  const int flags = source.starts_with("/proc/") ? AT_SYMLINK_FOLLOW : 0;
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), flags) == 0) return note_change(from);
  must(errno == EXDEV && from.is_file());
  copy_file(source, from.status, target, true);
}

void Overlay::note_device_read() {
  early_files_.emplace();
  for_each_inode_below(folder_, [&](ino_t inode) { early_files_->insert(inode); });
}

void Overlay::note_unfinished(const std::string& real, bool killed) {
  struct stat status {};
  if (!real.starts_with(folder_) || stat(real.c_str(), &status) != 0) return;
  if (early_files_) early_files_->erase(status.st_ino);
  if (killed) cut_short_.insert(status.st_ino);
}

}  // namespace launchcheck
