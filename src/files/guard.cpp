#include "files/guard.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "files/interceptor.hpp"
#include "files/settlement.hpp"

namespace launchcheck {
namespace {

std::string newest_folder;

template <typename Value>
bool send_value(int line, const Value& value) {
  return send(line, &value, sizeof value, MSG_NOSIGNAL) == sizeof value;
}

template <typename Value>
bool receive_value(int line, Value& value) {
  return TEMP_FAILURE_RETRY(recv(line, &value, sizeof value, MSG_WAITALL)) == sizeof value;
}

enum class Request : char { kSettleAll, kSettleCaches, kIsAnyLeft };

/// A traced process counts as a child, whoever its parent is.
bool traces_any_process() {
  siginfo_t ignored;
  return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 || errno != ECHILD;
}

/// The tracer's process.
class Tracer {
 public:
  Tracer(const std::string& folder, FileRules rules, protocol::ChangedFiles& changed, int line)
      : folder_(folder), line_(line), overlay_(folder, std::move(rules), changed), interceptor_(overlay_, tracing_) {}

  void run() {
    if (attach()) {
      const std::jthread answering([this] { answer_requests(); });
      while (const auto event = tracing_.next_event()) {
        const std::lock_guard held(lock_);
        interceptor_.handle(*event);
      }
    }
    tidy();
  }

 private:
  bool attach() {
    constexpr long kOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                              PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL;
    pid_t program = 0;
    if (!receive_value(line_, program)) return false;
    const int cause = ptrace(PTRACE_SEIZE, program, nullptr, kOptions) == 0 ? 0 : errno;
    send_value(line_, cause);
    return cause == 0;
  }

  void answer_requests() {
    for (Request request{}; receive_value(line_, request);) {
      if (request == Request::kIsAnyLeft) {
        send_value(line_, traces_any_process());
        continue;
      }
      const bool caches_only = request == Request::kSettleCaches;
      const std::lock_guard held(lock_);
      FileGuard::Settled settled{.trouble = overlay_.trouble()};
      if (settled.trouble.empty() && is_disk_full())
        settled.trouble =
            formatted("{} is full, and a dry run keeps the program's files there", parent_of(parent_of(folder_)));
      interceptor_.note_unfinished_files(true);
      KeptBack::Files let_through = Settlement(overlay_).release(caches_only);
      settled.state = Settlement(overlay_).state();
      if (!caches_only) settled.kept = Settlement(overlay_).count();
      settled.kept.let_through = std::move(let_through);
      if (settled.kept.made.count + settled.kept.changed.count > 0) settled.kept.folder = folder_;
      if (!caches_only && tracing_.threads.empty()) tidy();
      std::string bytes;
      protocol::encode(bytes, settled);
      if (send_value(line_, bytes.size())) write_all(line_, bytes);
    }
  }

  bool is_disk_full() const {
    constexpr std::uint64_t kLittle = 1 << 20;
    struct statvfs disk {};
    return statvfs(folder_.c_str(), &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < kLittle;
  }

  void tidy() {
    Settlement(overlay_).tidy();
    rmdir(parent_of(folder_).c_str());
  }

  std::string folder_;
  int line_;
  std::mutex lock_;
  Overlay overlay_;
  Tracing tracing_;
  Interceptor interceptor_;
};

/// Whoever waits for launchcheck's streams to close, or signals its process group, must not mean the tracer.
void leave_launchcheck_behind(const std::set<int>& kept) {
  setsid();
  prctl(PR_SET_NAME, "launchcheck-fs");
  for (const auto& entry : platform::entries_in("/proc/self/fd").value_or(std::vector<platform::FolderEntry>())) {
    if (const int number = static_cast<int>(to_count(entry.name).value_or(-1)); !kept.contains(number)) close(number);
  }
}

}  // namespace

FileGuard::FileGuard(const std::string& folder, FileRules rules)
    : folder_(folder), changed_files_(memfd_create("changed files", MFD_CLOEXEC)) {
  int ends[2];
  const bool is_ready = mkdir(folder.c_str(), S_IRWXU) == 0 && access("/proc/self/fd", R_OK) == 0 &&
                        ftruncate(changed_files_.get(), sizeof(protocol::ChangedFiles)) == 0 &&
                        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
  if (!is_ready) fail("your files cannot be protected, so nothing was run: {}: {}", folder, std::strerror(errno));
  line_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  newest_folder = folder;
  tracer_ = fork();
  if (tracer_ < 0) fail("your files cannot be protected, so nothing was run: {}", std::strerror(errno));
  if (tracer_ > 0) return;
  leave_launchcheck_behind({other_end.get(), changed_files_.get()});
  void* changed =
      mmap(nullptr, sizeof(protocol::ChangedFiles), PROT_READ | PROT_WRITE, MAP_SHARED, changed_files_.get(), 0);
  try {
    Tracer(folder, std::move(rules), *static_cast<protocol::ChangedFiles*>(changed), other_end.get()).run();
  } catch (...) {
    std::abort();  // this copy of launchcheck must not return into its caller
  }
  _exit(0);
}

FileGuard::~FileGuard() {
  line_ = Descriptor();
  waitpid(tracer_, nullptr, WNOHANG);
}

bool FileGuard::is_present() { return access(kGuardedPath, F_OK) == 0; }

int FileGuard::enter() const {
  prctl(PR_SET_PTRACER, tracer_);  // Yama otherwise admits only an ancestor
  int cause = EPIPE;
  if (send_value(line_.get(), getpid())) receive_value(line_.get(), cause);
  if (cause != 0) return cause;
  const sock_fprog program{static_cast<unsigned short>(filter_.size()), const_cast<sock_filter*>(filter_.data())};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    return errno;
  // The first call calibrates the tracer, and the second shows that it works.
  return access("/", F_OK) == 0 && is_present() ? 0 : ENOSYS;
}

void FileGuard::prepare(ProcessSetup& program) {
  program.before_exec = [this] { return enter(); };
  program.refusal =
      "your files cannot be protected here, so nothing was run: a dry run needs ptrace and seccomp, or `--allow-write "
      "/` "
      "to run on the real files";
  program.environment[protocol::kChangedFilesVariable] = formatted("/proc/{}/fd/{}", tracer_, changed_files_.get());
}

bool FileGuard::may_have_processes() {
  const std::lock_guard held(asking_);
  bool any = true;
  return !send_value(line_.get(), Request::kIsAnyLeft) || !receive_value(line_.get(), any) || any;
}

FileGuard::Settled FileGuard::settle(bool caches_only) {
  const std::lock_guard held(asking_);
  std::size_t size = 0;
  if (send_value(line_.get(), caches_only ? Request::kSettleCaches : Request::kSettleAll) &&
      receive_value(line_.get(), size)) {
    std::string bytes(size, '\0');
    if (TEMP_FAILURE_RETRY(recv(line_.get(), bytes.data(), size, MSG_WAITALL)) == static_cast<ssize_t>(size))
      return protocol::Decoder::whole<Settled>(bytes);
  }
  return {
      .trouble = formatted(
          "the process that protects your files was killed, and the program with it; what it wrote is in {}", folder_)};
}

std::string as_program_sees(const std::string& path) {
  std::error_code ignored;
  const std::string own = newest_folder + std::filesystem::weakly_canonical(path, ignored).string();
  return !newest_folder.empty() && std::filesystem::is_regular_file(own, ignored) ? own : path;
}

}  // namespace launchcheck
