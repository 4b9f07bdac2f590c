#pragma once

#include "judge/judge.hpp"
#include "loaded/library_table.hpp"
#include "locate/call_site.hpp"
#include "rescue/rescuer.hpp"
#include "watch/splits.hpp"

namespace launchcheck {

/// Takes each message of a run's guests to whoever deals with it: events to the judge, and questions about code to
/// those who read or rescue it.
class Dispatcher {
 public:
  /// A dry run emulates this many `devices`.
  Dispatcher(const RunSettings& settings, Reporting reporting, int devices, bool rescues, protocol::Ledger& ledger);

  /// Returns the encoded answer, if there is one. Throws for a message that cannot be dealt with, after a warning.
  std::string operator()(protocol::Message message);

  RunResult finish(int exit_status) { return judge_.finish(exit_status); }

 private:
  template <typename Event>
  auto take(const Event& event) -> decltype(std::declval<Judge&>().take(event)) {
    return judge_.take(event);
  }
  protocol::Welcome take(const protocol::Hello& hello) const;
  std::string take(const protocol::Link& link);
  bool take(const protocol::RankJoin& join) { return splits_.shares_gpu(join); }
  protocol::Membership take(const protocol::Split& split) { return splits_.meet(split); }
  static std::vector<protocol::LibraryStub> take(const protocol::LibraryExports& exports) { return stubs_for(exports); }
  protocol::InitialValue take(const protocol::VariableQuery& query) { return code_.initial_value(query); }
  protocol::ModuleContents take(const protocol::ModuleQuery& query) { return code_.contents(query.code, capability()); }
  std::vector<protocol::Parameter> take(const protocol::ParameterQuery& query) {
    return code_.parameters(query, capability());
  }
  std::uint32_t take(protocol::Code code) {
    return rescuer_.code_to_load(std::move(code), emulated_.value_or(Scenario{})).code;
  }
  protocol::LoadReply take(protocol::Load load) {
    return rescuer_.code_to_load(std::move(load.code), code_.target_of(load.device));
  }
  bool take(const protocol::LoadNotice& notice) { return rescuer_.may_replace(notice); }
  static void take(const protocol::Compilation& compiled) { remember_ptx(compiled); }
  protocol::RescueSteps take(const protocol::RescueRequest& request) {
    return rescuer_.steps_for(request, judge_.predict(request));
  }

  Capability capability() const { return emulated_.value().gpu->arch.capability; }

  std::optional<Scenario> emulated_;
  protocol::Welcome welcome_;
  LoadedCode code_;
  CallSites call_sites_;
  Rescuer rescuer_;
  Judge judge_;
  Splits splits_;
};

}  // namespace launchcheck
