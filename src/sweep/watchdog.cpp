#include "sweep/watchdog.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <map>

#include "base/format.hpp"
#include "base/glob.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

/// Empty if it is missing, as when its process has just ended.
std::string kernel_file(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

/// The number after `name` in a file such as /proc/meminfo.
std::optional<std::int64_t> figure_in(std::string_view text, std::string_view name) {
  const auto at = text.find(name);
  const auto rest = at == text.npos ? std::vector<std::string_view>() : words(text.substr(at + name.size(), 32));
  return rest.empty() ? std::nullopt : to_count(rest.front());
}

/// Forked processes share pages, which only the slow count divides among them. Page tables count too: reading a huge,
/// untouched tensor costs nothing else.
std::int64_t memory_of(const std::set<pid_t>& processes, bool divides_shared_pages) {
  std::int64_t kibibytes = 0;
  for (const pid_t process : processes) {
    const std::string whole = kernel_file(formatted("/proc/{}/status", process));
    const std::string parts = divides_shared_pages ? kernel_file(formatted("/proc/{}/smaps_rollup", process)) : "";
    kibibytes += figure_in(parts, "Pss_Anon:").value_or(figure_in(whole, "RssAnon:").value_or(0)) +
                 figure_in(parts, "Pss_Shmem:").value_or(figure_in(whole, "RssShmem:").value_or(0)) +
                 figure_in(whole, "VmPTE:").value_or(0);
  }
  return kibibytes << 10;
}

/// Python's exception, even where a launcher goes on to print its own; else the last line.
std::string telling_line(std::string_view output) {
  auto lines = words(output, "\r\n");
  std::reverse(lines.begin(), lines.end());
  for (std::string_view line : lines) {
    if (line.starts_with("[rank") && contains(line, "]: ")) line.remove_prefix(line.find("]: ") + 3);
    const std::string kind(line.substr(0, line.find(':')));
    if (!contains(kind, " ") && any_glob_matches("*Error|*Exception", kind) && !kind.ends_with("ChildFailedError"))
      return std::string(trim(line));
  }
  const auto last = std::ranges::find_if(lines, [](auto line) { return !trim(line).empty(); });
  return last == lines.end() ? "" : std::string(trim(*last));
}

}  // namespace

std::int64_t free_host_memory() {
  std::int64_t bytes = figure_in(kernel_file("/proc/meminfo"), "MemAvailable:").value_or(1 << 22) << 10;
  const std::string groups = kernel_file("/proc/self/cgroup");
  for (std::string_view line : words(groups, "\n")) {
    take_piece(line, ':');
    const std::string_view controller = take_piece(line, ':');
    if (!controller.empty() && controller != "memory") continue;
    for (std::string group(line);; group.erase(group.rfind('/'))) {
      const std::string file = controller.empty() ? formatted("/sys/fs/cgroup{}/memory.max", group)
                                                  : formatted("/sys/fs/cgroup/memory{}/memory.limit_in_bytes", group);
      bytes = std::min(bytes, figure_in(kernel_file(file), "").value_or(bytes));
      if (!contains(group, "/")) break;
    }
  }
  return bytes;
}

void Watchdog::Stream::drain() {
  constexpr std::size_t kKept = 1 << 16;
  char chunk[kKept];
  if (const ssize_t count = read(pipe.reading.get(), chunk, sizeof chunk); count > 0)
    tail.append(chunk, static_cast<std::size_t>(count));
  if (tail.size() > 2 * kKept) tail.erase(0, tail.size() - kKept);
}

Watchdog::Watchdog(int requests) : requests_(requests) {
  for (const auto& [stream, number] : {std::pair(&output_, STDOUT_FILENO), {&errors_, STDERR_FILENO}}) {
    fcntl(stream->pipe.reading.get(), F_SETFL, O_NONBLOCK);
    dup2(stream->pipe.writing.get(), number);
  }
}

std::set<pid_t> Watchdog::processes() const {
  std::multimap<std::int64_t, pid_t> children;
  for (const auto& entry : platform::entries_in("/proc").value_or(std::vector<platform::FolderEntry>())) {
    const auto process = to_count(entry.name);
    const std::string status = process ? kernel_file(formatted("/proc/{}/stat", *process)) : "";
    // The state and the parent follow the name, which may itself hold any sign.
    const auto fields = words(std::string_view(status).substr(status.rfind(')') + 1, 32));
    if (fields.size() > 1 && fields[0] != "Z" && !contains(status, "(launchcheck-fs)"))
      children.emplace(to_count(fields[1]).value_or(0), static_cast<pid_t>(process.value_or(0)));
  }
  std::set<pid_t> found;
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      if (found.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return found;
}

void Watchdog::end_all_but(const std::set<pid_t>& spared) const {
  for (const pid_t process : processes()) {
    if (!spared.contains(process)) kill(process, SIGKILL);
  }
}

TrialEnding Watchdog::watch(const TrialRequest& limits, const std::stop_token& ended, int answer,
                            const std::set<pid_t>& spared) {
  constexpr std::int64_t kMillisecondsBetweenLooks = 50;
  const auto start = std::chrono::steady_clock::now();
  const Descriptor bell(eventfd(0, EFD_CLOEXEC));
  const std::stop_callback ring(ended, [&] { eventfd_write(bell.get(), 1); });
  TrialEnding ending;
  bool is_abandoned = false;
  for (std::int64_t next_look = kMillisecondsBetweenLooks; !ending.was_answered && !ended.stop_requested();) {
    pollfd awaited[] = {{answer, POLLIN},
                        {is_abandoned ? -1 : requests_, POLLRDHUP},
                        {bell.get(), POLLIN},
                        {output_.pipe.reading.get(), POLLIN},
                        {errors_.pipe.reading.get(), POLLIN}};
    poll(awaited, std::size(awaited), static_cast<int>(next_look - ending.milliseconds));
    ending.was_answered = awaited[0].revents != 0;
    is_abandoned |= awaited[1].revents != 0;
    output_.drain();
    errors_.drain();
    ending.milliseconds = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    if (ending.was_answered || ended.stop_requested() || ending.milliseconds < next_look) continue;
    next_look = ending.milliseconds + kMillisecondsBetweenLooks;

    const std::set<pid_t> running = processes();
    std::int64_t memory = memory_of(running, false);
    if (memory > limits.most_host_memory) memory = memory_of(running, true);
    ending.host_memory = std::max(ending.host_memory, memory);
    if (ending.cutoff == Cutoff::kNone && memory > limits.most_host_memory) {
      ending.cutoff = Cutoff::kHostMemory;
      ending.excess =
          formatted("it took over {} MiB of this machine's memory (--host-memory)", limits.most_host_memory >> 20);
    } else if (ending.cutoff == Cutoff::kNone && ending.milliseconds > limits.most_milliseconds) {
      ending.cutoff = Cutoff::kTime;
      ending.excess =
          formatted("it ran for over {:.1f} s (--timeout)", static_cast<double>(limits.most_milliseconds) / 1000);
    }
    if (is_abandoned || ending.cutoff != Cutoff::kNone) end_all_but(is_abandoned ? std::set<pid_t>() : spared);
  }
  output_.drain();
  errors_.drain();
  ending.strain = static_cast<int>(std::max(100 * ending.milliseconds / limits.most_milliseconds,
                                            100 * ending.host_memory / limits.most_host_memory));
  ending.last_words = shortened(printable(telling_line(trim(errors_.tail).empty() ? output_.tail : errors_.tail)), 300);
  output_.tail = errors_.tail = "";
  return ending;
}

}  // namespace launchcheck
