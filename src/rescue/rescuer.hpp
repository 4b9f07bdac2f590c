#pragma once

#include <functional>

#include "loaded/loaded_code.hpp"
#include "model/verdict.hpp"
#include "rescue/recompiling.hpp"

namespace launchcheck {

/// Decides what `--rescue` does, for live and dry runs alike. Without that option it only tells what it would do.
class Rescuer final : public Rescues {
 public:
  Rescuer(LoadedCode& code, bool is_on) : code_(code), is_on_(is_on) {}

  /// False if the fat binary needs no replacement, so that the program need not send it.
  bool may_replace(const protocol::LoadNotice& notice);

  /// The code that is to be loaded: PTX that is too new is compiled, and a plan is followed.
  protocol::LoadReply code_to_load(protocol::Code given, Scenario target);

  /// `predicted` is the model's verdict, if it has one, on a live launch that has yet to be made.
  protocol::RescueSteps steps_for(const protocol::RescueRequest& request, std::optional<Verdict> predicted);

  Verdict after_rescue(Verdict unaided, const protocol::KernelCall& dry_call) override;
  std::optional<Verdict> rescued(const protocol::Observation& seen) const override;
  Verdict not_rescued(Verdict failure, const protocol::Observation& seen) override;

 private:
  struct Rescue {
    Verdict verdict;  ///< that of the rescued launch, if it is one
    protocol::RescueSteps steps;
    std::string obstacle;  ///< why a failure stays
  };
  struct Replacement {
    std::uint32_t original;
    Assembly assembly;
  };

  Rescue rescue(Verdict verdict, std::optional<std::uint32_t> code, bool allows_copy);
  /// With no `obstacle`, that follows from the failure's cause.
  Verdict with_obstacle(Verdict failure, std::string obstacle, const std::function<Module()>& module) const;
  std::uint32_t original_of(std::uint32_t code) const;
  const CompiledCopy& copy_for(const Verdict& failure, std::uint32_t code, std::int64_t cap, bool allows_copy);
  void make_plan(const Verdict& failure, std::uint32_t code, std::int64_t cap);

  LoadedCode& code_;
  bool is_on_;
  std::vector<Rescue> live_rescues_;  ///< by the number of their steps
  std::map<std::pair<std::uint32_t, Capability>, std::uint32_t> loaded_in_place_;
  std::map<std::uint32_t, Replacement> replacements_;
  /// Each is a copy, or else why there is none.
  std::map<std::tuple<std::uint32_t, Capability, std::string, std::int64_t, bool>,
           std::variant<std::string, CompiledCopy>>
      copies_;
  std::string load_obstacle_;
};

}  // namespace launchcheck
