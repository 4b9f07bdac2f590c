#pragma once

#include "judge/dry_judge.hpp"
#include "loaded/library_judge.hpp"
#include "loaded/library_table.hpp"
#include "watch/splits.hpp"
#include "judge/live_judge.hpp"
#include "judge/refused_calls.hpp"
#include "rescue/rescuer.hpp"
#include "judge/run_log.hpp"

namespace launchcheck {

/// Takes each message of a run's guests to whoever deals with it.
class Dispatcher {
 public:
  /// `emulated` is the target of a dry run.
  Dispatcher(protocol::Welcome welcome, const std::optional<Scenario>& emulated, bool rescues, protocol::Ledger& ledger,
             RunLog& log);

  /// Returns the encoded answer, if there is one. Throws for a message that cannot be dealt with, after a warning.
  std::string operator()(protocol::Message message);

 private:
  protocol::Welcome take(const protocol::Hello& hello) const;
  void take(const protocol::Notice& notice) { log_.add(notice); }
  void take(const protocol::Registration& registration) { log_.add(registration); }
  void take(const protocol::Observation& seen);
  void take(const protocol::RejectedConfig& refusal);
  std::uint32_t take(protocol::Code code);
  bool take(const protocol::LoadNotice& notice);
  protocol::LoadReply take(protocol::Load load);
  static void take(const protocol::Compilation& compiled) { remember_ptx(compiled); }
  protocol::RescueSteps take(const protocol::RescueRequest& request);
  protocol::Reply take(const protocol::Start& start);
  protocol::Reply take(protocol::KernelCall question);
  protocol::Reply take(const protocol::OutOfMemory& allocation);
  protocol::Reply take(const protocol::DeviceAssert& fault);
  void take(const protocol::RefusedCall& refused) { log_.warn(refused_calls_.add(refused)); }
  bool take(const protocol::RankJoin& join) { return splits_.shares_gpu(join); }
  protocol::KernelFigures take(const protocol::KernelQuery& query) { return judge_.value().figures(query); }
  protocol::InitialValue take(const protocol::VariableQuery& query) { return code_.initial_value(query); }
  static std::vector<protocol::LibraryStub> take(const protocol::LibraryExports& exports) { return stubs_for(exports); }
  protocol::Reply take(const protocol::LibraryUse& use);
  protocol::Membership take(const protocol::Split& split) { return splits_.meet(split); }
  protocol::ModuleContents take(const protocol::ModuleQuery& query) {
    return code_.contents(query.code, judge_.value().gpu());
  }
  std::vector<protocol::Parameter> take(const protocol::ParameterQuery& query) {
    return code_.parameters(query, judge_.value().gpu());
  }
  std::string take(const protocol::Link& link);
  std::string take(const protocol::FailureQuery& query) { return log_.new_failures(query.process, ledger_); }
  void take(const protocol::ReadBack& read) { log_.add(read); }

  /// Logs a failure that is no launch.
  protocol::Reply log_failure(const protocol::Call& call, int error, Verdict verdict);
  Scenario target_for(const protocol::RealDevice& device, const Launch& settings);
  /// Tells of a failure why it was not rescued, or that it could have been.
  void speak_of_rescue(Verdict& failure, const std::string& obstacle, const std::function<Module()>& module) const;

  protocol::Welcome welcome_;
  protocol::Ledger& ledger_;
  RunLog& log_;
  Scenario emulated_;  ///< with no GPU in a live run
  LoadedCode code_;
  LiveJudge live_judge_{code_};
  std::optional<DryJudge> judge_;
  std::optional<LibraryJudge> library_judge_;
  std::optional<Rescuer> rescuer_;
  std::vector<Rescuer::Outcome> rescue_stepss_;
  RefusedCalls refused_calls_;
  Splits splits_;
  std::map<int, std::size_t> listed_;  ///< by process
};

}  // namespace launchcheck
