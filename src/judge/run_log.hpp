#pragma once

#include <deque>
#include <functional>
#include <set>

#include "advice/memory.hpp"
#include "advice/wording.hpp"
#include "judge/rejected_configs.hpp"
#include "judge/run_report.hpp"
#include "locate/locator.hpp"
#include "protocol/channel.hpp"

namespace launchcheck {

/// How a run's verdicts are to be told.
struct Reporting {
  /// Good launches get their source lines only if this is set, as that reads debug information.
  bool locates_all = false;
  const Asker* asker = nullptr;  ///< null if each call is to tell
  /// Gets each failure, refused opt-in or disagreement when it is first seen.
  std::function<void(const Verdict&)> on_trouble;
  /// A failure in words, for a program that asks.
  std::function<std::string(const Verdict&)> describe;
};

/// Gathers the distinct calls of all of a program's processes.
class RunLog {
 public:
  RunLog(Reporting reporting, Locator& locator, const protocol::Ledger& ledger)
      : reporting_(std::move(reporting)), locator_(locator), ledger_(ledger) {}

  void add(const protocol::Notice& notice);
  void add(const protocol::Registration& registration) { result_.coverage.add(registration); }

  void add(const protocol::ReadBack& read);
  /// `error` is the one that the program got. There is no verdict where there is no GPU to judge by.
  void add(const protocol::Call& call, std::uint32_t id, int error, std::optional<Verdict> verdict);

  /// `gpu` is null if the guest could not tell it.
  void add(const protocol::RejectedConfig& config, GpuHandle gpu);

  void add_library(const std::string& name) { result_.libraries.insert(name); }

  void warn(const std::string& warning) { result_.warn(warning); }

  /// The program has been refused something that a GPU might have given it.
  void doubt(const std::string& why) { result_.shortcoming = result_.doubtful_failure = why; }

  /// Answers a FailureQuery. A process that never asks counts for whichever asks next, as a test's child does.
  std::string new_failures(int process);

  /// Starts afresh, for a run that is cut into parts.
  RunResult finish(bool program_failed, const MemoryAdvice& advice = {});

 private:
  /// Calls with one identity share a verdict.
  using Identity = std::tuple<std::string, std::string, std::optional<protocol::FileAddress>, std::string, int, Launch,
                              std::optional<std::int64_t>, std::optional<std::int64_t>, std::string>;
  /// A verdict as it was made, and what the rest of the run adds to it.
  struct Entry {
    const Verdict verdict;
    std::uint32_t first_id;
    const Identity* identity;
    std::int64_t count = 0;
    std::optional<int> graph_error;
    std::optional<bool> was_fetched;  ///< of a failed `<<<>>>` launch
    std::optional<bool> recovered;    ///< of a refused allocation

    Entry(Verdict made, std::uint32_t id, const Identity* key)
        : verdict(std::move(made)), first_id(id), identity(key) {}
    Verdict reported() const;
  };
  /// A call of one process, whose repeats the ledger counts under `id`.
  struct CountedCall {
    std::uint32_t id;
    int process;
    Entry* entry;  ///< null if it has no verdict
    protocol::Call::Kind kind;
    bool is_launch;
    bool failed;
    bool chevrons;
    std::uint64_t reported = 0;  ///< of its count, to a FailureQuery
  };

  static Identity identity_of(const protocol::Call& call, int error, const Verdict& verdict);
  void announce(const Verdict& verdict);
  void blame_graph_nodes(int process, int error);
  void add_other_grids();
  void count_calls(const MemoryAdvice& advice);
  RejectedConfigs::LaunchCount launch_count() const;
  void settle_configs(bool program_failed);
  void group_failures();

  Reporting reporting_;
  Locator& locator_;
  const protocol::Ledger& ledger_;
  std::set<int> asking_processes_;
  RejectedConfigs configs_;
  RunResult result_;
  std::deque<Entry> entries_;
  std::map<Identity, Entry*> entry_by_identity_;
  std::vector<CountedCall> calls_;
  std::uint64_t ids_finished_ = protocol::kFirstId;
  std::set<std::string> announced_;
  std::optional<protocol::CallSite> first_read_, last_read_, first_guess_;
};

}  // namespace launchcheck
