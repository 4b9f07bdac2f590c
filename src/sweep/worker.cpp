#include "sweep/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "sweep/measure.hpp"
#include "sweep/watchdog.hpp"

namespace launchcheck {
namespace {

void read_nothing() { dup2(Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO); }

/// Returns the line on which the requests come.
Line become_worker() {
  Line line(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  read_nothing();
  // The closing of the line ends a worker, and not a signal, so that it always tidies up.
  prctl(PR_SET_PDEATHSIG, 0);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a trial's orphans stay within the watchdog's sight
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // If memory runs out after all, a trial goes before the user's work.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  return line;
}

RunResult run_trials(const DryRuns& runs, std::size_t gpu, const std::vector<std::string>& command,
                     std::function<void(std::stop_token, RunParts&)> beside) {
  Watch watch = runs.watch;
  watch.command = command;
  watch.timeout_seconds.reset();
  watch.locates_all = watch.discards_files = true;
  watch.on_trouble = [](const Verdict& /*verdict*/) {};
  watch.describe = [&](const Verdict& verdict) {
    Failure failure;
    runs.print(verdict, failure);
    return failure.diagnostic;
  };
  watch.beside = std::move(beside);
  RunResult result = std::move(run_dry(watch, {runs.gpus.at(gpu)}, runs.driver).front());
  while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  return result;
}

/// The trials of functions in one process of Python's.
class FunctionTrials {
 public:
  FunctionTrials(const DryRuns& runs, Line& requests, Watchdog& watchdog, std::optional<TrialRequest>& request)
      : runs_(runs), requests_(requests), watchdog_(watchdog), request_(request) {}

  /// Returns with `request` still set if it is for another process to answer.
  void serve() {
    auto [python, its_end] = Line::pair();
    dup2(its_end.get(), STDIN_FILENO);
    const RunResult run =
        run_trials(runs_, 0, runs_.watch.command, [&, &line = python](const std::stop_token& ended, RunParts& parts) {
          while (request_ && !ended.stop_requested() && answer(line, ended, parts)) continue;
          watchdog_.end_all_but({});
        });
    read_nothing();
    if (!ending_ && has_answered_) return;
    Trial trial = trial_of(run, ending_.value_or(TrialEnding{}), runs_);
    if (is_loading_ && !trial.failure) trial.error = "the function cannot be loaded: " + trial.reason;
    requests_.send(trial);
    request_ = requests_.receive<TrialRequest>();
  }

 private:
  /// Has Python load the function or fork for a trial. Empty if Python itself has ended.
  std::optional<int> order(const std::string& words, Line& python, const std::stop_token& ended,
                           const std::set<pid_t>& spared, TrialEnding& ending) {
    python.send_bytes(words);
    TrialRequest limits = *request_;
    // Imports are no part of a trial's time.
    if (is_loading_) limits.most_milliseconds = std::max(limits.most_milliseconds, kLongestTrialMilliseconds);
    ending = watchdog_.watch(limits, ended, python.get(), spared);
    const auto status = ending.was_answered ? to_count(python.receive_bytes().value_or("")) : std::nullopt;
    if (!status) ending_ = ending;
    return status ? std::optional(static_cast<int>(*status)) : std::nullopt;
  }

  /// False if this process of Python's can serve no further trial.
  bool answer(Line& python, const std::stop_token& ended, RunParts& parts) {
    TrialEnding ending;
    is_loading_ = true;
    auto status = order("load " + request_->command.at(0), python, ended, {}, ending);
    if (!status) return false;
    is_loading_ = false;
    RunResult part = parts.take(*status, false);
    const std::size_t files = parts.state_of_files();
    // A failure while the function is loaded counts for every size, so the next trial must meet it again.
    const bool is_loaded = *status == 0 && part.failures.empty();
    if (is_loaded) {
      const std::set<pid_t> spared = watchdog_.processes();
      status = order("run " + request_->command.at(1), python, ended, spared, ending);
      if (!status) return false;
      watchdog_.end_all_but(spared);
      if (!read_by_imports_) read_by_imports_ = part.first_read;
      part = parts.take(*status, true);
      if (read_by_imports_) part.first_read = read_by_imports_;
    }
    Trial trial = trial_of(part, ending, runs_);
    if (!is_loaded && part.failures.empty()) trial.error = "the function cannot be loaded: " + ending.last_words;
    if (!part.obstacle.empty() && part.launches == 0) trial.error = part.obstacle;
    // No trial may see another's files, and those of a running process cannot be taken back.
    const bool is_unspoilt = is_loaded && parts.state_of_files() == files;
    requests_.send(trial);
    has_answered_ = true;
    request_ = requests_.receive<TrialRequest>();
    return is_unspoilt;
  }

  const DryRuns& runs_;
  Line& requests_;
  Watchdog& watchdog_;
  std::optional<TrialRequest>& request_;
  std::optional<TrialEnding> ending_;  ///< of Python itself, before it answered
  std::optional<SourceLocation> read_by_imports_;
  bool is_loading_ = true;
  bool has_answered_ = false;
};

}  // namespace

std::pair<Line, Line> Line::pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail("cannot open a local socket for a trial: {}", std::strerror(errno));
  return {Line(ends[0]), Line(ends[1])};
}

void Line::send_bytes(std::string_view bytes) const {
  const std::uint64_t size = bytes.size();
  write_all(get(), std::string(reinterpret_cast<const char*>(&size), sizeof size).append(bytes));
}

std::optional<std::string> Line::receive_bytes() const {
  const auto fill = [&](void* place, std::size_t size) {
    return TEMP_FAILURE_RETRY(recv(get(), place, size, MSG_WAITALL)) == static_cast<ssize_t>(size);
  };
  std::uint64_t size = 0;
  if (!fill(&size, sizeof size)) return std::nullopt;
  std::string bytes(size, '\0');
  return fill(bytes.data(), size) ? std::optional(std::move(bytes)) : std::nullopt;
}

void serve_command_trials(const DryRuns& runs) {
  Line requests = become_worker();
  Watchdog watchdog(requests.get());
  while (const auto request = requests.receive<TrialRequest>()) {
    try {
      TrialEnding ending;
      const RunResult run =
          run_trials(runs, request->gpu, request->command, [&](const std::stop_token& ended, RunParts& /*parts*/) {
            ending = watchdog.watch(*request, ended, -1, {});
            watchdog.end_all_but({});
          });
      requests.send(trial_of(run, ending, runs));
    } catch (const Error& error) {
      requests.send(Trial{.error = error.what()});
    }
  }
}

void serve_function_trials(const DryRuns& runs) {
  Line requests = become_worker();
  Watchdog watchdog(requests.get());
  for (auto request = requests.receive<TrialRequest>(); request;) {
    try {
      FunctionTrials(runs, requests, watchdog, request).serve();
    } catch (const Error& error) {
      requests.send(Trial{.error = error.what()});
      request = requests.receive<TrialRequest>();
    }
  }
}

}  // namespace launchcheck
