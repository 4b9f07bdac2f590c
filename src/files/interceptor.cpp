#include "files/interceptor.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <cstring>
#include <filesystem>

#include "base/format.hpp"
#include "base/text.hpp"
#include "protocol/channel.hpp"

namespace launchcheck {

/// One system call, from its stop to the moment that its thread goes on.
class Interceptor::Call {
 public:
  Call(Interceptor& owner, Tracee& tracee, const FileCall& kind)
      : owner_(owner),
        overlay_(owner.overlay_),
        open_files_(owner.open_files_),
        tracee_(tracee),
        kind_(kind),
        flags_(kind.flags != FileCall::kNone ? tracee.number_argument(kind.flags) : kind.implied_flags) {}

  void carry_out() {
    using enum FileCall::Action;
    open_files_.catch_up(tracee_);
    switch (kind_.action) {
      case kLook:
        return look();
      case kStat:
        return get_status();
      case kReadLink:
        return read_link();
      case kOpen:
        return open();
      case kMake:
        return make();
      case kLink:
        return link();
      case kUnlink:
        return unlink();
      case kRename:
        return rename();
      case kTruncate:
        return change(true);
      case kSetAttribute:
        return change(false);
      case kList:
        return list();
      case kGetFolder:
        return get_folder();
      case kBind:
      case kConnect:
        return name_socket();
      case kEnterNamespace:
        return (flags_ & CLONE_NEWNS) != 0 || flags_ == 0 ? refuse_new_root() : tracee_.pass();
      case kChangeRoot:
        return refuse_new_root();
      case kWrite:
        return open_files_.on_write(tracee_, tracee_.number_argument(kind_.operand.descriptor));
      case kMap:
        return open_files_.on_map(tracee_);
      case kControl:
        return open_files_.on_control(tracee_);
    }
  }

 private:
  using Amendment = std::function<long(Tracee&, long)>;

  std::string text_of(FileCall::Operand operand) const {
    if (operand.path == FileCall::kNone) return {};
    const bool may_be_null = operand.descriptor != FileCall::kNone;  // as in futimens
    return may_be_null && tracee_.argument(operand.path) == 0 ? "" : tracee_.read_text(tracee_.argument(operand.path));
  }

  /// The link in /proc from which a relative path starts.
  std::string start_of(FileCall::Operand operand) const {
    const int descriptor =
        operand.descriptor == FileCall::kNone ? AT_FDCWD : tracee_.number_argument(operand.descriptor);
    return tracee_.proc_path(descriptor == AT_FDCWD ? "cwd" : formatted("fd/{}", descriptor));
  }

  /// An empty `text` means the descriptor itself.
  Place resolve(FileCall::Operand operand, const std::string& text, bool follows_link) const {
    if (text.starts_with('/')) return overlay_.resolve(text, follows_link, tracee_.id());
    if (text.empty()) return overlay_.resolve(start_of(operand), true, tracee_.id());
    return overlay_.resolve(start_of(operand) + '/' + text, follows_link, tracee_.id());
  }

  Place resolve(FileCall::Operand operand, bool follows_link) const {
    const std::string text = text_of(operand);
    if (text.empty()) throw SystemError{ENOENT};
    return resolve(operand, text, follows_link);
  }

  bool follows_link() const { return kind_.follows_link && (flags_ & AT_SYMLINK_NOFOLLOW) == 0; }

  SystemCall with_path(const std::string& real) {
    SystemCall call = tracee_.call();
    call.arguments.at(static_cast<std::size_t>(kind_.operand.path)) = tracee_.lend(real);
    return call;
  }

  /// Lets the call work on `real`, which is what its path leads to.
  void go_to(const Place& place, const std::string& real, Amendment amend = {}) {
    if (real != place.real || place.is_diverted) return tracee_.divert(with_path(real), std::move(amend));
    amend ? tracee_.divert(tracee_.call(), std::move(amend)) : tracee_.pass();
  }

  void read(const Place& place, Amendment amend = {}) {
    if (place.error != 0 && place.is_diverted) throw SystemError{place.error};
    go_to(place, place.real, std::move(amend));
  }

  void look() {
    const std::string text = text_of(kind_.operand);
    if (text == kGuardedPath) return tracee_.answer(0);
    if (text == protocol::kFirstReadPath && !overlay_.device_was_read()) {
      overlay_.note_device_read();
      owner_.note_unfinished_files(false);
    }
    text.empty() ? tracee_.pass() : read(resolve(kind_.operand, text, follows_link()));
  }

  void get_status() {
    const std::string text = text_of(kind_.operand);
    const Place place = text.empty() ? Place() : resolve(kind_.operand, text, follows_link());
    // A changed folder keeps its identity, which `rm -r` checks. But Python finds a new module only by a new time.
    std::optional<struct stat> ours;
    if (place.is_touched) stat(overlay_.own_path(place.path).c_str(), &ours.emplace());
    const bool keeps_identity = tracee_.event_message() == kHoldsLargeFile && open_files_.has_copied_late();
    if (!ours && !keeps_identity) return read(place);
    read(place, [ours, keeps_identity, &files = open_files_, address = tracee_.argument(kind_.buffer),
                 is_extended = kind_.number == SYS_statx](Tracee& tracee, long result) {
      struct stat status {};
      struct statx extended {};
      is_extended ? tracee.read(address, &extended, sizeof extended) : tracee.read(address, &status, sizeof status);
      if (is_extended)
        status = {.st_dev = makedev(extended.stx_dev_major, extended.stx_dev_minor), .st_ino = extended.stx_ino};
      if (keeps_identity) std::tie(status.st_dev, status.st_ino) = files.seen_identity(identity_of(status));
      extended.stx_dev_major = major(status.st_dev);
      extended.stx_dev_minor = minor(status.st_dev);
      extended.stx_ino = status.st_ino;
      if (ours) {
        status.st_mode = extended.stx_mode = static_cast<std::uint16_t>(ours->st_mode);
        status.st_mtim = ours->st_mtim;
        extended.stx_mtime = {ours->st_mtim.tv_sec, static_cast<std::uint32_t>(ours->st_mtim.tv_nsec)};
      }
      is_extended ? tracee.write(address, &extended, sizeof extended) : tracee.write(address, &status, sizeof status);
      return result;
    });
  }

  /// Answers with the program's name for what a link of /proc leads to, if that is not the kernel's.
  bool gives_seen_path(const std::string& link, bool closes_text) {
    std::error_code ignored;
    const std::string target = std::filesystem::read_symlink(link, ignored);
    const std::string seen = overlay_.seen_path(target);
    if (seen == target) return false;
    const std::size_t room = static_cast<unsigned>(tracee_.number_argument(kind_.buffer + 1));
    if (closes_text && seen.size() >= room) throw SystemError{ERANGE};
    const std::size_t bytes = std::min(seen.size() + (closes_text ? 1 : 0), room);
    tracee_.write(tracee_.argument(kind_.buffer), seen.c_str(), bytes);
    tracee_.answer(static_cast<long>(bytes));
    return true;
  }

  void read_link() {
    const std::string text = text_of(kind_.operand);
    if (text.empty()) return tracee_.pass();
    const Place place = resolve(kind_.operand, text, false);
    if (!place.real.starts_with("/proc/") || !gives_seen_path(place.real, false)) read(place);
  }

  void get_folder() {
    if (!gives_seen_path(tracee_.proc_path("cwd"), true)) tracee_.pass();
  }

  void open() {
    const int flags = (flags_ & O_PATH) != 0 ? flags_ & O_NOFOLLOW : flags_;
    const bool must_be_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
    const Place place = resolve(kind_.operand, (flags & O_NOFOLLOW) == 0 && !must_be_new);
    if ((flags & O_TMPFILE) == O_TMPFILE) return go_to(place, overlay_.prepare_for_nameless_file(place));
    if (must_be_new || (place.error != 0 && (flags & O_CREAT) != 0))
      return go_to(place, overlay_.prepare_to_make(place));
    if (writes && place.error != 0) throw SystemError{place.error};
    if (!writes || !place.is_file()) {
      if (place.is_file() && place.kind == Place::Kind::kOriginal) open_files_.note_opened(place);
      return read(place);
    }
    if (int changed = flags; open_files_.defers_copy(tracee_, place, changed)) {
      SystemCall call = with_path(place.real);
      call.arguments.at(static_cast<std::size_t>(kind_.flags)) = static_cast<unsigned>(changed);
      return tracee_.divert(call);
    }
    const std::string real = open_files_.prepare_to_change(place, true, (flags & O_TRUNC) == 0);
    open_files_.catch_up(tracee_);
    go_to(place, real);
  }

  void make() {
    const Place place = resolve(kind_.operand, false);
    go_to(place, overlay_.prepare_to_make(place));
  }

  void link() {
    const std::string text = text_of(kind_.operand);
    if (text.empty() && (flags_ & AT_EMPTY_PATH) == 0) throw SystemError{ENOENT};
    overlay_.link(resolve(kind_.operand, text, (flags_ & AT_SYMLINK_FOLLOW) != 0), resolve(kind_.target, false));
    tracee_.answer(0);
  }

  /// For a call that takes a name out of its folder.
  Place resolve_entry(FileCall::Operand operand) const {
    std::string text = text_of(operand);
    while (text.size() > 1 && text.ends_with('/')) text.pop_back();
    const std::string name = text.substr(text.rfind('/') + 1);
    if (name.empty() || name == "." || name == "..") throw SystemError{text.empty() ? ENOENT : EINVAL};
    return resolve(operand, text, false);
  }

  void unlink() {
    overlay_.remove(resolve_entry(kind_.operand), (flags_ & AT_REMOVEDIR) != 0);
    tracee_.answer(0);
  }

  void rename() {
    const Place from = resolve_entry(kind_.operand);
    const Place to = resolve_entry(kind_.target);
    if ((flags_ & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) != 0) throw SystemError{EINVAL};
    if ((flags_ & RENAME_NOREPLACE) != 0 && from.error == 0 && to.error == 0) throw SystemError{EEXIST};
    (flags_ & RENAME_EXCHANGE) != 0 ? overlay_.exchange(from, to) : overlay_.rename(from, to);
    tracee_.answer(0);
  }

  void change(bool truncates) {
    const std::string text = text_of(kind_.operand);
    const bool has_path = kind_.operand.path != FileCall::kNone && tracee_.argument(kind_.operand.path) != 0;
    if (text.empty() && has_path && (flags_ & AT_EMPTY_PATH) == 0) throw SystemError{ENOENT};
    if (text.empty()) return change_open_file();
    const Place place = resolve(kind_.operand, text, follows_link());
    go_to(place, open_files_.prepare_to_change(place, truncates, !truncates || tracee_.argument(1) != 0));
  }

  /// A descriptor that only reads is enough to change an original's mode, so the call is made on one for the copy.
  void change_open_file() {
    const std::string link = start_of(kind_.operand);
    const Place place = resolve(kind_.operand, "", true);
    struct stat held {};
    if (stat(link.c_str(), &held) != 0) throw SystemError{EBADF};
    const bool is_same = place.error == 0 && identity_of(held) == identity_of(place.status);
    if (is_same && place.kind != Place::Kind::kOriginal) return tracee_.pass();
    if (!is_same) return tracee_.answer(0);  // an original that the program has removed or replaced
    const std::string real = open_files_.prepare_to_change(place, false);
    if (real == place.real) return tracee_.pass();
    const auto here = static_cast<std::uint64_t>(AT_FDCWD);
    const long opened = tracee_.make_call({SYS_openat, {here, tracee_.lend(real), O_RDONLY | O_NOFOLLOW | O_CLOEXEC}});
    if (opened < 0) return tracee_.answer(opened);
    SystemCall call = tracee_.call();
    call.arguments.at(static_cast<std::size_t>(kind_.operand.descriptor)) = static_cast<std::uint64_t>(opened);
    const long result = tracee_.make_call(call);
    tracee_.make_call({SYS_close, {static_cast<std::uint64_t>(opened)}});
    tracee_.answer(result);
  }

  /// The descriptor's position says which listing it is in, so that this survives dup, fork and rewinddir.
  void list() {
    constexpr long kFinished = 0x6c63'0000'00;  // far from any position that a file system is likely to give
    const Place folder = resolve(kind_.operand, "", true);
    if (!folder.is_folder() || (folder.kind != Place::Kind::kOwn && !folder.is_touched)) return tracee_.pass();
    const std::uint64_t descriptor = tracee_.argument(0);
    long position = tracee_.make_call({SYS_lseek, {descriptor, 0, SEEK_CUR}});
    if (position == kFinished) return tracee_.answer(0);
    if (position == 0) {
      position = kFinished + ++owner_.last_listing_;
      std::ranges::move(overlay_.list(folder).value(), std::back_inserter(owner_.listings_[position]));
    }
    const auto listing = owner_.listings_.find(position);
    // One that began before the first change goes on as the kernel has it.
    if (listing == owner_.listings_.end()) return tracee_.answer(tracee_.make_call(tracee_.call()));
    const std::string records = take_records(listing->second, position);
    if (records.empty() && !listing->second.empty()) throw SystemError{EINVAL};
    if (listing->second.empty()) {
      owner_.listings_.erase(listing);
      position = kFinished;
    }
    tracee_.write(tracee_.argument(kind_.buffer), records.data(), records.size());
    tracee_.make_call({SYS_lseek, {descriptor, static_cast<std::uint64_t>(position), SEEK_SET}});
    tracee_.answer(static_cast<long>(records.size()));
  }

  std::string take_records(std::deque<Overlay::Entry>& entries, long position) const {
    constexpr std::size_t kName = offsetof(dirent64, d_name);
    std::string records;
    for (; !entries.empty(); entries.pop_front()) {
      const auto& [name, inode, type] = entries.front();
      const auto bytes = static_cast<unsigned short>((kName + name.size() + alignof(dirent64)) & -alignof(dirent64));
      if (records.size() + bytes > static_cast<unsigned>(tracee_.number_argument(kind_.buffer + 1))) break;
      const dirent64 head{inode, position, bytes, type};
      // The older call has the type at the end.
      const bool is_old = kind_.number != SYS_getdents64;
      std::string record = std::string(reinterpret_cast<const char*>(&head), kName - (is_old ? 1 : 0)) + name;
      record.resize(bytes);
      if (is_old) record.back() = static_cast<char>(type);
      records += record;
    }
    return records;
  }

  void name_socket() {
    constexpr std::size_t kName = offsetof(sockaddr_un, sun_path);
    sockaddr_un address{};
    const std::size_t size = std::min<std::size_t>(static_cast<unsigned>(tracee_.number_argument(2)), sizeof address);
    tracee_.read(tracee_.argument(1), &address, size);
    const std::string text(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
    if (address.sun_family != AF_UNIX || text.empty()) return tracee_.pass();
    const Place place = resolve({}, text, kind_.follows_link);
    const bool binds = kind_.action == FileCall::Action::kBind;
    if (binds && place.error == 0) throw SystemError{EADDRINUSE};
    if (!binds && place.error != 0) throw SystemError{place.error};
    std::string real = binds ? overlay_.prepare_to_make(place) : place.real;
    if (real == place.real && !place.is_diverted) return tracee_.pass();
    if (real.size() >= sizeof address.sun_path) {
      // It stays open, since the program may ask the socket for its name and hand that on.
      Descriptor& folder = owner_.socket_folders_[parent_of(real)];
      if (struct stat held{}; fstat(folder.get(), &held) != 0 || held.st_nlink == 0)
        folder = Descriptor(::open(parent_of(real).c_str(), O_PATH | O_CLOEXEC));
      real = formatted("/proc/{}/fd/{}{}", getpid(), folder.get(), real.substr(real.rfind('/')));
    }
    const std::string bytes = std::string(reinterpret_cast<const char*>(&address), kName) + real;
    tracee_.divert({kind_.number, {tracee_.argument(0), tracee_.lend(bytes), bytes.size()}});
  }

  /// Under another root, a path would mean one file to the program and another to us.
  void refuse_new_root() {
    overlay_.note_trouble(
        "the program tried to change its mounts or its root, where files cannot be protected; run launchcheck inside "
        "the container");
    throw SystemError{EPERM};
  }

  Interceptor& owner_;
  Overlay& overlay_;
  OpenFiles& open_files_;
  Tracee& tracee_;
  const FileCall& kind_;
  int flags_;
};

void Interceptor::on_call(Tracee& tracee) {
  const FileCall* kind = find_file_call(tracee.call().number);
  try {
    kind != nullptr ? Call(*this, tracee, *kind).carry_out() : tracee.answer(-ENOSYS);
  } catch (const SystemError& error) {
    tracee.answer(-error.code);
  } catch (const Tracee::Retry&) {
    tracee.retry();
  }
}

}  // namespace launchcheck
