#include "guest/common/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>

namespace launchcheck::guest {
namespace {

struct Journal {
  std::mutex lock;
  std::string name;  ///< empty until the first record
  std::string caveats;
  int attachments = 0;
};

/// Never destroyed: programs launch kernels from their own exit handlers.
Journal*& journal() {
  static auto* state = new Journal;
  return state;
}

const std::string& records_folder() {
  static const auto* folder = [] {
    const char* value = std::getenv(protocol::kRecordsVariable);
    return new std::string(value != nullptr ? value : "");
  }();
  return *folder;
}

std::string path_of(const std::string& name) { return records_folder() + "/" + name; }

/// A write past RLIMIT_FSIZE would kill the program with SIGXFSZ.
bool may_grow(int descriptor, std::size_t bytes) {
  rlimit limit{};
  struct stat status {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && fstat(descriptor, &status) == 0 &&
         static_cast<rlim_t>(status.st_size) + bytes <= limit.rlim_cur;
}

/// No descriptor stays open, since the program may close it and reuse its number.
bool append_to_file(const std::string& name, std::string_view bytes, int flags = 0) {
  const int descriptor = open(path_of(name).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | flags, 0600);
  if (descriptor < 0) return false;
  const bool allowed = may_grow(descriptor, bytes.size());
  while (allowed && !bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  close(descriptor);
  return bytes.empty();
}

/// A process id comes back after exec, and in another container, so a name is claimed rather than assumed.
const std::string& claimed_name(Journal& state) {
  if (!state.name.empty()) return state.name;
  const std::string head = Record("process").add("format", protocol::kFormat).add("pid", getpid()).text() + "\n";
  for (int attempt = 0; attempt == 0 || errno == EEXIST; ++attempt) {
    state.name = std::to_string(getpid()) + "-" + std::to_string(attempt);
    errno = 0;
    if (append_to_file(state.name + ".log", head + state.caveats, O_EXCL)) break;
  }
  return state.name;
}

}  // namespace

Record& Record::add(std::string_view key, std::string_view value) {
  text_.append("\t").append(key).append("=");
  for (const char c : value) {
    if (c == '\t' || c == '\n' || c == '\\') text_ += '\\';
    text_ += c == '\t' ? 't' : c == '\n' ? 'n' : c;
  }
  return *this;
}

bool is_watched() { return !records_folder().empty(); }

void append_to_log(const Record& record) {
  if (!is_watched()) return;
  const std::lock_guard held(journal()->lock);
  append_to_file(claimed_name(*journal()) + ".log", record.text() + "\n");
}

void add_caveat(std::string_view text) {
  const std::string line = Record("caveat").add("text", text).text() + "\n";
  const std::lock_guard held(journal()->lock);
  if (journal()->caveats.find(line) != std::string::npos) return;
  journal()->caveats += line;
  if (!journal()->name.empty()) append_to_file(journal()->name + ".log", line);
}

void report_caveat(std::string_view text) {
  add_caveat(text);
  const std::lock_guard held(journal()->lock);
  if (is_watched()) claimed_name(*journal());
}

std::string save_attachment(std::string_view bytes) {
  constexpr int kMostAttachments = 16;
  const std::lock_guard held(journal()->lock);
  if (!is_watched() || journal()->attachments == kMostAttachments) return {};
  const std::string name = claimed_name(*journal()) + "." + std::to_string(journal()->attachments++) + ".image";
  return append_to_file(name, bytes) ? name : "";
}

protocol::Counter* open_counters() {
  constexpr std::size_t kBytes = (protocol::kFirstId + protocol::kMostRecords) * sizeof(protocol::Counter);
  const std::lock_guard held(journal()->lock);
  const int descriptor =
      is_watched() ? open(path_of(claimed_name(*journal()) + ".counts").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
  // The space is taken now, because a full disk under a mapping would raise SIGBUS later.
  const bool on_disk = descriptor >= 0 && may_grow(descriptor, kBytes) && posix_fallocate(descriptor, 0, kBytes) == 0;
  void* memory = on_disk ? mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
  if (descriptor >= 0) close(descriptor);
  if (memory == MAP_FAILED) memory = std::calloc(1, kBytes);
  return static_cast<protocol::Counter*>(memory);
}

void reset_journal_after_fork() {
  auto* fresh = new Journal;
  // Another thread may have been changing the old one at the fork.
  if (journal()->lock.try_lock()) fresh->caveats = journal()->caveats;
  journal() = fresh;
}

}  // namespace launchcheck::guest
