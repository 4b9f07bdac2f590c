#pragma once

#include "model/verdict.hpp"
#include "loaded/loaded_code.hpp"
#include "rescue/recompiling.hpp"

namespace launchcheck {

/// Decides what `--rescue` does, for live and dry runs alike.
class Rescuer {
 public:
  explicit Rescuer(LoadedCode& code) : code_(code) {}

  /// False if the fat binary at this place needs no replacement, so that the program need not send it.
  static bool may_replace(const protocol::FileAddress& place, std::uint64_t size, const Scenario& target);

  /// The code that is to be loaded: PTX that is too new is compiled, and a plan is followed.
  protocol::LoadReply code_to_load(std::uint32_t code, const Scenario& target);

  struct Outcome {
    Verdict verdict;  ///< that of the rescue, if there is one
    protocol::RescueSteps steps;
    std::string obstacle;  ///< why a failure stays
  };

  /// `verdict` is the model's for a launch from the code that was loaded.
  Outcome rescue(Verdict verdict, std::optional<std::uint32_t> code, bool allows_copy);

  /// Adds why the failure was not rescued. With no `obstacle`, that follows from its cause.
  void add_obstacle(Verdict& failure, std::string obstacle) const;

 private:
  struct Replacement {
    std::uint32_t original;
    Assembly assembly;
  };

  std::uint32_t original_of(std::uint32_t code) const;
  const CompiledCopy& copy_for(const Verdict& failure, std::uint32_t code, std::int64_t cap, bool allows_copy);
  void make_plan(const Verdict& failure, std::uint32_t code, std::int64_t cap);

  LoadedCode& code_;
  std::map<std::pair<std::uint32_t, Capability>, std::uint32_t> admitted_;
  std::map<std::uint32_t, Replacement> replacements_;
  /// Each is a copy, or else why there is none.
  std::map<std::tuple<std::uint32_t, Capability, std::string, std::int64_t, bool>,
           std::variant<std::string, CompiledCopy>>
      copies_;
  std::string load_obstacle_;
};

}  // namespace launchcheck
