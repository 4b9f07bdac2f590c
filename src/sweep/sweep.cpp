#include "sweep/sweep.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/platform/linux/process.hpp"
#include "base/platform/linux/signals.hpp"
#include "base/text.hpp"
#include "sweep/watchdog.hpp"
#include "sweep/worker.hpp"

namespace launchcheck {
namespace {

std::vector<std::string> with_size(std::vector<std::string> command, std::int64_t size) {
  const std::string digits = std::to_string(size);
  for (std::string& word : command) {
    for (auto at = word.find("{}"); at != word.npos; at = word.find("{}", at)) word.replace(at, 2, digits);
  }
  return command;
}

/// An empty input needs no launch. Only another size can show that the program's launches are seen at all.
void accept_empty_input(std::vector<Trial>& trials) {
  Trial& first = trials.front();
  if (first.size == 0 && first.had_no_work && trials.back().outcome == Outcome::kPasses) {
    first.outcome = Outcome::kPasses;
    first.causes.clear();
  }
}

std::string advice_on_steps(const GpuSweep& sweep, const Sizes& sizes) {
  std::int64_t step = 0;
  for (const Range& range : ranges_of(sizes, sweep.trials)) {
    if (range.outcome() == Outcome::kPasses) step = range.from == range.to ? std::gcd(step, range.from) : 1;
  }
  return step > sizes.step ? formatted("only multiples of {0} passed, so the search stopped; give --step {0}", step)
                           : "the search stopped where failing and passing sizes keep taking turns; --from goes on";
}

/// Our end of a worker.
struct Worker {
  Line line;
  pid_t process = 0;  ///< 0 for one that Python keeps
};

class Sweeper {
 public:
  Sweeper(const SweepPlan& plan, const std::function<void(const Gpu&, const Trial&)>& on_trial)
      : plan_(plan), on_trial_(on_trial), host_memory_(plan.host_memory.value_or(free_host_memory() / 2)) {
    report_.sizes = plan.sizes;
    for (const GpuHandle& gpu : plan.gpus) report_.gpus.push_back({gpu});
    const std::string kept = environment(kKeptWorkersVariable);
    for (const std::string_view number : words(kept, ","))
      workers_.push_back({Line(static_cast<int>(to_count(number).value_or(-1)))});
    has_kept_workers_ = !workers_.empty();
    if (has_kept_workers_ && workers_.size() != plan.gpus.size())
      fail("--gpu: the sweep of a function takes each GPU once, and by its own name");
  }

  /// A worker ends its trial and removes that trial's files when its line closes.
  ~Sweeper() {
    for (Worker& worker : workers_) {
      worker.line = Line(-1);
      if (worker.process != 0) waitpid(worker.process, nullptr, 0);
    }
  }

  SweepReport run() {
    const SignalListener listener([this](int signal, int /*sender*/) {
      if (!is_heeded(signal)) return;
      const std::lock_guard held(lock_);
      interruption_ = signal;
      for (const Worker& worker : workers_) worker.line.hang_up();
    });
    while (interruption_ == 0) {
      std::vector<Job> jobs;
      for (std::size_t gpu = 0; gpu < report_.gpus.size(); ++gpu) {
        for (const auto size : next_sizes(plan_.sizes, report_.gpus[gpu].trials)) jobs.push_back({gpu, size});
      }
      if (jobs.empty()) break;
      run_side_by_side(run_side_by_side(jobs, std::min(jobs.size(), room_for_trials())), 1);
    }
    report_.interruption = interruption_;
    for (const GpuSweep& sweep : report_.gpus) {
      if (is_patchy(plan_.sizes, sweep.trials)) warn(advice_on_steps(sweep, plan_.sizes));
      if (sweep.trials.size() == kMostTrials) warn(formatted("the search stopped after {} runs", kMostTrials));
    }
    return std::move(report_);
  }

 private:
  struct Job {
    std::size_t gpu;
    std::int64_t size;
    std::vector<std::string> causes_beside_others;
  };

  void warn(const std::string& warning) {
    if (std::ranges::count(report_.warnings, warning) == 0) report_.warnings.push_back(warning);
  }

  std::size_t room_for_trials() const {
    if (has_kept_workers_ || trials_collide_ || most_taken_ == 0) return 1;
    return std::clamp(static_cast<std::size_t>(host_memory_ / (2 * most_taken_)), std::size_t{1}, thread_count());
  }

  std::int64_t patience_for(const GpuSweep& sweep) const {
    constexpr std::int64_t kLeast = 30'000;
    constexpr std::int64_t kMost = kLongestTrialMilliseconds;
    if (plan_.timeout_seconds) return static_cast<std::int64_t>(std::min(*plan_.timeout_seconds, 1e9) * 1000) + 1;
    // A size that is rejected at once says nothing of the time that the others need.
    const auto first = std::ranges::find(sweep.trials, Outcome::kPasses, &Trial::outcome);
    return first == sweep.trials.end() ? kMost : std::clamp(10 * first->milliseconds, kLeast, kMost);
  }

  void start_worker() {
    auto [ours, theirs] = Line::pair();
    const pid_t process =
        start_process({.command = plan_.worker, .environment = {{kWorkerVariable, "command"}}, .input = theirs.get()});
    const std::lock_guard held(lock_);
    workers_.push_back({std::move(ours), process});
  }

  /// A trial has only a share of the memory, and may want a port that another holds, as torchrun does.
  bool may_blame_neighbours(const Trial& trial) const {
    return trial.cutoff == Cutoff::kHostMemory ||
           (trial.outcome != Outcome::kPasses && !trial.failure && !seen_alone_.contains(trial.causes));
  }

  /// Returns the jobs that must be run again, alone.
  std::vector<Job> run_side_by_side(const std::vector<Job>& jobs, std::size_t at_once) {
    while (workers_.size() < at_once) start_worker();
    std::vector<Job> crowded;
    std::string error;
    std::size_t taken = 0;
    const auto work = [&](std::size_t own_worker) {
      std::unique_lock held(lock_);
      while (taken < jobs.size() && interruption_ == 0 && error.empty()) {
        const Job& job = jobs[taken++];
        GpuSweep& sweep = report_.gpus[job.gpu];
        const TrialRequest request{has_kept_workers_ ? 0 : job.gpu, with_size(plan_.command, job.size),
                                   patience_for(sweep), host_memory_ / static_cast<std::int64_t>(at_once)};
        Line& line = workers_[has_kept_workers_ ? job.gpu : own_worker].line;
        held.unlock();
        line.send(request);
        auto trial = line.receive<Trial>();
        held.lock();
        if (!trial || !trial->error.empty()) {
          error = trial ? trial->error : formatted("the process that ran size {} was killed", job.size);
          return;
        }
        most_taken_ = std::max({most_taken_, trial->host_memory, std::int64_t{1}});
        if (at_once > 1 && may_blame_neighbours(*trial)) {
          crowded.push_back({job.gpu, job.size, trial->causes});
          continue;
        }
        if (at_once == 1) seen_alone_.insert(trial->causes);
        trials_collide_ |= !job.causes_beside_others.empty() && job.causes_beside_others != trial->causes;
        trial->size = job.size;
        for (const std::string& warning : trial->warnings) warn(warning);
        sweep.trials.push_back(std::move(*trial));
        accept_empty_input(sweep.trials);
        try {
          on_trial_(*sweep.gpu, sweep.trials.back());
        } catch (...) {
          continue;  // progress that cannot be shown is no reason to lose the report
        }
      }
    };
    {
      std::vector<std::jthread> threads;
      threads.reserve(at_once);
      for (std::size_t worker = 0; worker < at_once; ++worker) threads.emplace_back(work, worker);
    }
    if (!error.empty() && interruption_ == 0) fail("{}", error);
    return crowded;
  }

  const SweepPlan& plan_;
  const std::function<void(const Gpu&, const Trial&)>& on_trial_;
  std::int64_t host_memory_;
  std::int64_t most_taken_ = 0;                    ///< of it, by one trial
  std::set<std::vector<std::string>> seen_alone_;  ///< the causes of trials that ran alone
  bool trials_collide_ = false;
  SweepReport report_;
  std::mutex lock_;
  std::deque<Worker> workers_;
  bool has_kept_workers_ = false;
  std::atomic<int> interruption_ = 0;
};

}  // namespace

std::optional<std::int64_t> GpuSweep::largest(const Sizes& sizes) const {
  for (const Range& range : ranges_of(sizes, trials)) {
    if (range.outcome() == Outcome::kPasses) return range.to;
  }
  return std::nullopt;
}

Outcome GpuSweep::outcome(const Sizes& sizes) const {
  if (sizes.is_open && largest(sizes)) return Outcome::kPasses;
  Outcome worst = Outcome::kPasses;
  for (const Range& range : ranges_of(sizes, trials)) worst = std::max(worst, range.outcome());
  return worst;
}

SweepReport sweep(const SweepPlan& plan, const std::function<void(const Gpu&, const Trial&)>& on_trial) {
  return Sweeper(plan, on_trial).run();
}

}  // namespace launchcheck
