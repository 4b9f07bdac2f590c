#pragma once

#include "model/observed.hpp"
#include "loaded/loaded_code.hpp"

namespace launchcheck {

/// Turns what a live guest saw into verdicts. The GPU's own answer is the verdict, and the model explains it.
class LiveJudge {
 public:
  explicit LiveJudge(LoadedCode& code) : code_(code) {}

  /// Empty if it names no GPU whose limits are known. Observations must come in each process's order.
  std::optional<Verdict> explain(const protocol::Observation& seen);

  /// The model's verdict on a launch that has yet to be made.
  std::optional<Verdict> predict(const protocol::RescueRequest& request);

  /// The images of an observed kernel, as far as they can be found.
  Module module_of(const protocol::Observation& seen, Capability gpu);

  const Scenario& target_of(const protocol::RealDevice& device);

 private:
  KernelHandle built_kernel(const protocol::Observation& seen, Capability gpu);
  Scenario scenario_of(const protocol::Observation& seen);
  Binaries& binaries_for(const protocol::Call& call);
  void add_opt_in(const protocol::Observation& seen, Scenario& scenario);

  LoadedCode& code_;
  std::map<bool, Binaries> binaries_;  ///< by whether the JIT is forced
  std::map<std::tuple<std::string, unsigned, std::int64_t, std::string>, Scenario> targets_;
  /// The value of each kernel's last refused opt-in, by process and symbol.
  std::map<std::pair<int, std::string>, std::optional<std::int64_t>> refused_;
};

}  // namespace launchcheck
