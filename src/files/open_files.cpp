#include "files/open_files.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/format.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "files/system_calls.hpp"

namespace launchcheck {
namespace {

/// A smaller file is copied sooner than its process could be prepared.
constexpr off_t kLargeFile = 1 << 20;
constexpr int kDeferredMark = O_DSYNC;

template <typename... Values>
SystemCall system_call(long number, Values... arguments) {
  return {number, {static_cast<std::uint64_t>(arguments)...}};
}

struct DescriptorState {
  std::int64_t position = 0;
  int flags = 0;

  DescriptorState(const Tracee& tracee, int descriptor) {
    std::ifstream text(tracee.proc_path(formatted("fdinfo/{}", descriptor)));
    for (std::string name; text >> name;) {
      if (name == "pos:") text >> std::dec >> position;
      if (name == "flags:") text >> std::oct >> flags;
    }
  }

  bool is_marked() const { return (flags & (O_ACCMODE | kDeferredMark)) == (O_RDONLY | kDeferredMark); }
};

int flags_as_asked(int marked) { return (marked & ~kDeferredMark) | O_RDWR; }

struct SharedMapping {
  std::uint64_t start = 0, end = 0, offset = 0;
  bool is_writable = false;
  std::string file;
};

std::vector<SharedMapping> shared_mappings(pid_t process) {
  std::vector<SharedMapping> found;
  std::ifstream maps(formatted("/proc/{}/maps", process));
  for (std::string line, rights; std::getline(maps, line);) {
    if (line[line.find(' ') + 4] != 's' || !contains(line, " /")) continue;
    SharedMapping& mapping = found.emplace_back();
    char dash = 0;
    std::istringstream(line) >> std::hex >> mapping.start >> dash >> mapping.end >> rights >> mapping.offset;
    mapping.is_writable = rights[1] == 'w';
    mapping.file = line.substr(line.find(" /") + 1);
  }
  return found;
}

/// Their numbers, and their links in /proc.
std::vector<std::pair<int, std::string>> descriptors_of(pid_t process) {
  std::vector<std::pair<int, std::string>> found;
  const std::string folder = formatted("/proc/{}/fd/", process);
  for (const auto& entry : platform::entries_in(folder).value_or(std::vector<platform::FolderEntry>()))
    found.emplace_back(static_cast<int>(to_count(entry.name).value_or(-1)), folder + entry.name);
  return found;
}

FileIdentity identity_at(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return identity_of(status);
}

std::string target_of(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

}  // namespace

std::vector<std::string> OpenFiles::written_by(pid_t process) {
  std::vector<std::string> files;
  for (const auto& [number, link] : descriptors_of(process)) {
    if (struct stat status{}; lstat(link.c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0)
      files.push_back(target_of(link));
  }
  for (const SharedMapping& mapping : shared_mappings(process)) {
    if (mapping.is_writable) files.push_back(mapping.file);
  }
  return files;
}

std::string OpenFiles::prepare_to_change(const Place& place, bool writes, bool keeps_content) {
  std::string real = overlay_.prepare_to_change(place, writes, keeps_content);
  const FileIdentity original = identity_of(place.status);
  if (real == place.real || !place.is_file() || !opened_.contains(original)) return real;
  copies_.try_emplace(original, Copy{real, identity_at(real)});
  if (deferred_.contains(original)) originals_[identity_at(real)] = original;
  if (place.status.st_size >= kLargeFile) copies_at_last_large_ = copies_.size();
  return real;
}

void OpenFiles::catch_up(Tracee& tracee) {
  const std::size_t seen = tracee.state().copies_seen;
  if (seen == copies_.size()) return;
  tracee.reserve_scratch();
  tracee.state().copies_seen = copies_.size();
  move_descriptors(tracee, 0);
  if (seen < copies_at_last_large_) move_mappings(tracee, 0);  // listing them takes a millisecond
  if (tracee.has_made_calls()) throw Tracee::Retry{};
}

const std::string* OpenFiles::copy_of(const std::string& original) const {
  const auto copy = copies_.find(identity_at(original));
  return copy != copies_.end() && identity_at(copy->second.real) == copy->second.identity ? &copy->second.real
                                                                                          : nullptr;
}

void OpenFiles::move_descriptors(Tracee& tracee, std::uint64_t site) {
  for (const auto& [number, link] : descriptors_of(tracee.id())) {
    const std::string* copy = copy_of(link);
    if (copy == nullptr) continue;
    const DescriptorState old(tracee, number);
    if ((old.flags & O_ACCMODE) != O_RDONLY) continue;  // inherited, and so exempt
    const int flags = old.is_marked() ? flags_as_asked(old.flags) : old.flags;
    const long opened =
        tracee.make_call(system_call(SYS_openat, AT_FDCWD, tracee.lend(*copy), flags | O_CLOEXEC), site);
    if (opened < 0) continue;
    tracee.make_call(system_call(SYS_lseek, opened, old.position, SEEK_SET), site);
    tracee.make_call(system_call(SYS_dup3, opened, number, flags & O_CLOEXEC), site);
    tracee.make_call(system_call(SYS_close, opened), site);
  }
}

void OpenFiles::move_mappings(Tracee& tracee, std::uint64_t site) {
  for (const SharedMapping& mapping : shared_mappings(tracee.id())) {
    const std::string* copy = mapping.is_writable ? nullptr : copy_of(mapping.file);
    if (copy == nullptr) continue;
    const bool writes = guarded_at(mapping.start, mapping.file) != nullptr;
    const long opened = tracee.make_call(
        system_call(SYS_openat, AT_FDCWD, tracee.lend(*copy), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC), site);
    if (opened < 0) continue;
    tracee.make_call(system_call(SYS_mmap, mapping.start, mapping.end - mapping.start,
                                 PROT_READ | (writes ? PROT_WRITE : 0), MAP_SHARED | MAP_FIXED, opened, mapping.offset),
                     site);
    tracee.make_call(system_call(SYS_close, opened), site);
  }
}

bool OpenFiles::defers_copy(Tracee& tracee, const Place& place, int& flags) {
  if ((flags & (O_ACCMODE | O_TRUNC)) != O_RDWR || place.kind != Place::Kind::kOriginal ||
      place.status.st_size < kLargeFile || access(place.real.c_str(), W_OK) != 0)
    return false;
  if (tracee.event_message() != kHoldsLargeFile) {
    const Filter filter = descriptor_filter();
    const std::uint64_t code =
        tracee.lend({reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]});
    const sock_fprog program{static_cast<unsigned short>(filter.size()), reinterpret_cast<sock_filter*>(code)};
    const std::uint64_t address = tracee.lend({reinterpret_cast<const char*>(&program), sizeof program});
    if (tracee.make_call(system_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, address)) != 0)
      prepare_to_change(place, true);
    throw Tracee::Retry{};
  }
  note_opened(place);
  deferred_.insert(identity_of(place.status));
  flags = (flags & ~(O_ACCMODE | O_CREAT)) | O_RDONLY | kDeferredMark;
  return true;
}

bool OpenFiles::is_deferred(const Tracee& tracee, int descriptor) const {
  return deferred_.contains(identity_at(tracee.proc_path(formatted("fd/{}", descriptor)))) &&
         DescriptorState(tracee, descriptor).is_marked();
}

void OpenFiles::copy_now(const std::string& real) {
  if (copy_of(real) != nullptr) return;
  const Place place = overlay_.resolve(overlay_.seen_path(real), false);
  if (place.real != real) throw SystemError{ESTALE};  // the program has since removed or replaced it
  prepare_to_change(place, true);
}

void OpenFiles::on_write(Tracee& tracee, int descriptor) {
  if (is_deferred(tracee, descriptor)) {
    copy_now(target_of(tracee.proc_path(formatted("fd/{}", descriptor))));
    catch_up(tracee);
  }
  tracee.pass();
}

void OpenFiles::on_control(Tracee& tracee) {
  const int descriptor = tracee.number_argument(0);
  const int command = tracee.number_argument(1);
  if (command == F_GETFL && is_deferred(tracee, descriptor))
    return tracee.answer(flags_as_asked(DescriptorState(tracee, descriptor).flags & ~O_CLOEXEC));
  struct flock lock {};
  if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW)
    tracee.read(tracee.argument(2), &lock, sizeof lock);
  lock.l_type == F_WRLCK ? on_write(tracee, descriptor) : tracee.pass();
}

void OpenFiles::on_map(Tracee& tracee) {
  const int descriptor = tracee.number_argument(4);
  if ((tracee.argument(2) & PROT_WRITE) == 0 || !is_deferred(tracee, descriptor)) return tracee.pass();
  SystemCall call = tracee.call();
  call.arguments[2] = PROT_READ;
  const std::string file = target_of(tracee.proc_path(formatted("fd/{}", descriptor)));
  tracee.divert(call, [this, bytes = tracee.argument(1), file](Tracee& mapped, long address) {
    const auto start = static_cast<std::uint64_t>(address);
    guarded_.push_back({start, start + bytes, file, mapped.site()});
    return address;
  });
}

const OpenFiles::GuardedMapping* OpenFiles::guarded_at(std::uint64_t address, const std::string& file) const {
  const auto found = std::find_if(guarded_.rbegin(), guarded_.rend(), [&](const GuardedMapping& mapping) {
    return mapping.start <= address && address < mapping.end && mapping.file == file;
  });
  return found != guarded_.rend() ? &*found : nullptr;
}

bool OpenFiles::on_fault(Tracee& tracee, std::uint64_t address) {
  if (guarded_.empty()) return false;
  for (const SharedMapping& mapping : shared_mappings(tracee.id())) {
    if (address < mapping.start || address >= mapping.end) continue;
    // Another thread has faulted at the same time, and its stop has mended the mapping.
    if (mapping.is_writable) return originals_.contains(identity_at(mapping.file));
    const GuardedMapping* guarded = guarded_at(address, mapping.file);
    if (guarded == nullptr) return false;
    copy_now(mapping.file);
    tracee.reserve_scratch(guarded->site);
    move_descriptors(tracee, guarded->site);
    move_mappings(tracee, guarded->site);
    return true;
  }
  return false;
}

FileIdentity OpenFiles::seen_identity(FileIdentity real) const {
  const auto found = originals_.find(real);
  return found != originals_.end() ? found->second : real;
}

}  // namespace launchcheck
