#pragma once

#include <map>

#include "judge/program.hpp"

namespace launchcheck {

/// Turns what a live guest saw into verdicts. The GPU's own answer is the verdict, and the model explains it.
class LiveJudge {
 public:
  explicit LiveJudge(ProgramCode& code) : code_(code) {}

  /// Empty if it names no GPU whose limits are known. Observations must come in each process's order.
  std::optional<Verdict> explain(const protocol::Observation& seen);

  /// The model's verdict on a launch that has yet to be made.
  std::optional<Verdict> predict(const protocol::RescueRequest& request);

 private:
  Scenario scenario_of(const protocol::Observation& seen);
  void add_opt_in(const protocol::Observation& seen, Scenario& scenario);

  ProgramCode& code_;
  /// The value of each kernel's last refused opt-in, by process and symbol.
  std::map<std::pair<int, std::string>, std::optional<std::int64_t>> refused_;
};

}  // namespace launchcheck
