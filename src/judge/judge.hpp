#pragma once

#include "judge/dry_judge.hpp"
#include "judge/live_judge.hpp"
#include "judge/memory_log.hpp"
#include "judge/refused_calls.hpp"
#include "judge/run_log.hpp"

namespace launchcheck {

struct RunSettings {
  std::optional<Scenario> emulated;  ///< the GPU and driver of a dry run
  bool aborts = false;               ///< the program is ended at its first failure
  bool keeps_going = false;          ///< the program is told that failing launches and allocations succeed
};

/// Turns the events of a run into its verdicts, and gives a dry program its answers.
class Judge {
 public:
  Judge(RunSettings settings, Reporting reporting, protocol::Ledger& ledger, ProgramCode& code, Locator& locator,
        Rescues& rescues);

  // Events of any run.
  void take(const protocol::Notice& notice) { log_.add(notice); }
  void take(const protocol::Registration& registration) { log_.add(registration); }
  void take(const protocol::RefusedCall& refused) { log_.warn(refused_calls_.add(refused)); }
  void take(const protocol::RejectedConfig& config);
  std::string take(const protocol::FailureQuery& query) { return log_.new_failures(query.process); }

  // Those of a live run.
  void take(const protocol::Observation& seen);
  std::optional<Verdict> predict(const protocol::RescueRequest& request) { return live_.predict(request); }

  // Those of a dry run. They throw in a live one.
  protocol::Reply take(const protocol::Start& start);
  protocol::Reply take(const protocol::KernelCall& question);
  protocol::Reply take(const protocol::OutOfMemory& allocation);
  std::uint16_t take(const protocol::AllocationSite& site) { return memory_.add(site); }
  protocol::Reply take(const protocol::DeviceAssert& fault);
  protocol::Reply take(const protocol::LibraryUse& use);
  protocol::KernelFigures take(const protocol::KernelQuery& query) { return dry_.value().figures(query); }
  void take(const protocol::ReadBack& read) { log_.add(read); }

  void warn(const std::string& warning) { log_.warn(warning); }

  /// All that was seen since the last call of this.
  RunResult finish(int exit_status);

 private:
  void log(protocol::Call call, std::uint32_t id, int error, std::optional<Verdict> verdict);
  protocol::Reply answer(const protocol::Call& call, int error, Verdict verdict);

  RunSettings settings_;
  protocol::Ledger& ledger_;
  ProgramCode& code_;
  Rescues& rescues_;
  RunLog log_;
  MemoryLog memory_;
  RefusedCalls refused_calls_;
  LiveJudge live_;
  std::optional<DryJudge> dry_;
  std::map<int, std::size_t> listed_;  ///< the distinct calls of each process
};

}  // namespace launchcheck
