#pragma once

#include <functional>
#include <set>

#include "advice/wording.hpp"
#include "protocol/channel.hpp"
#include "locate/call_site.hpp"
#include "judge/rejected_configs.hpp"
#include "judge/run_report.hpp"

namespace launchcheck {

/// Gathers the distinct calls of all of a program's processes.
class RunLog {
 public:
  /// The parameters are as in Watch.
  RunLog(bool locates_all, std::function<void(const Verdict&)> on_trouble,
         std::function<std::string(const Verdict&)> describe)
      : locates_all_(locates_all), on_trouble_(std::move(on_trouble)), describe_(std::move(describe)) {}

  void set_asker(const Asker* asker) { asker_ = asker; }

  void add(const protocol::Notice& notice);
  void add(const protocol::Registration& registration) { result_.coverage.add(registration); }

  void add(const protocol::ReadBack& read);
  /// `error` is the one that the program got. There is no verdict where there is no GPU to judge by.
  void add(const protocol::Call& call, std::uint32_t id, int error, std::optional<Verdict> verdict);

  /// `gpu` is null if the guest could not tell it.
  void add(const protocol::RejectedConfig& config, GpuHandle gpu, const protocol::Ledger& ledger);

  void add_library(const std::string& name) { result_.libraries.insert(name); }

  void warn(const std::string& warning) { result_.warn(warning); }

  /// Answers a FailureQuery. A process that never asks counts for whichever asks next, as a test's child does.
  std::string new_failures(int process, const protocol::Ledger& ledger);

  /// Starts afresh, for a run that is cut into parts.
  RunResult finish(const protocol::Ledger& ledger, bool program_failed);

 private:
  struct Source {
    std::uint32_t id;
    int process;
    std::optional<std::size_t> verdict;
    protocol::Call::Kind kind;
    bool is_launch;
    bool failed;
    bool chevrons;
    std::uint64_t reported = 0;  ///< of its count, to a FailureQuery
  };
  /// Calls with one identity share a verdict.
  using Identity = std::tuple<std::string, std::string, std::optional<protocol::FileAddress>, std::string, int, Launch,
                              std::optional<std::int64_t>, std::optional<std::int64_t>, std::string>;

  static Identity identity_of(const protocol::Call& call, int error, const Verdict& verdict);
  void announce(const Verdict& verdict);
  void blame_graph_nodes(int process, int error);
  void count_calls(const protocol::Ledger& ledger);
  RejectedConfigs::LaunchCount launch_count(const protocol::Ledger& ledger) const;
  void settle_configs(const protocol::Ledger& ledger, bool program_failed);
  void group_failures();

  bool locates_all_;
  std::function<void(const Verdict&)> on_trouble_;
  std::function<std::string(const Verdict&)> describe_;
  std::set<int> asking_processes_;
  const Asker* asker_ = nullptr;
  CallSites call_sites_;
  RejectedConfigs configs_;
  RunResult result_;
  std::map<Identity, std::size_t> verdict_by_identity_;
  std::vector<Source> sources_;
  std::set<std::string> announced_;
  std::optional<protocol::CallSite> first_read_, last_read_, first_guess_;
};

}  // namespace launchcheck
