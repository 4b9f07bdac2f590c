#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "check/kernel_set.hpp"
#include "check/scenarios.hpp"
#include "model/check.hpp"
#include "read/text/launch_table.hpp"

namespace launchcheck {

/// What the user asks, as the command line and launch tables put it.
struct Request {
  std::vector<Input> inputs;
  std::vector<LaunchTable> tables;
  Scenario settings;  ///< with no GPU or kernel yet
  std::vector<std::string> kernel_patterns;
  std::vector<GpuHandle> gpus;
  bool asks_this_machine = true;  ///< for its GPUs, where none is named
};

/// GPU names separated by commas.
std::vector<GpuHandle> resolve_gpu_list(std::string_view names);

/// A scenario for each launch, kernel and GPU, in that order. Damaged code that may hold a kernel which was asked for
/// comes last, with a scenario of its own.
Scenarios scenarios_of(const Request& request, Warnings& warnings);

/// On all cores.
std::vector<Verdict> check_all(const std::vector<Scenario>& scenarios);

/// For each launch of a request, a scenario on each of its GPUs, of which there is at least one. The inputs have not
/// been searched yet for the kernel that it names. A launch that several recorded tables hold comes once.
std::vector<std::vector<Scenario>> launches_of(const Request& request, Warnings& warnings);

std::vector<Capability> capabilities_in(const std::vector<std::vector<Scenario>>& launches);

/// The launch with this kernel. What the user leaves out is filled in from a Triton cache.
Scenario with_kernel(Scenario scenario, const KernelHandle& kernel);

template <typename Work>
auto at_origin(const Scenario& scenario, Work work) {
  return scenario.origin.empty() ? work() : in_context(scenario.origin, work);
}

}  // namespace launchcheck
