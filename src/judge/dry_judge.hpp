#pragma once

#include <map>

#include "judge/program.hpp"

namespace launchcheck {

/// The GPU of a dry run. What the program is told and what the report says are one verdict.
class DryJudge {
 public:
  DryJudge(Scenario target, ProgramCode& code) : target_(std::move(target)), code_(code) {}

  Verdict judge(const protocol::KernelCall& question);
  /// Empty unless the driver is too old for the runtime.
  std::optional<Verdict> judge(const protocol::Start& start) const;
  protocol::KernelFigures figures(const protocol::KernelQuery& query);

  /// The error that the call returns.
  static int error_of(const protocol::KernelCall& question, const Verdict& verdict);

 private:
  KernelHandle kernel(std::uint32_t code, const std::string& symbol, int runtime, const Launch& launch);

  Scenario target_;
  ProgramCode& code_;
  std::map<std::tuple<std::uint32_t, std::string, int, bool>, KernelHandle> kernels_;
};

}  // namespace launchcheck
