#include <algorithm>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "check/recorded.hpp"
#include "check/request.hpp"
#include "check/saved_launch.hpp"
#include "read/demangle.hpp"
#include "read/text/columns.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {
namespace {

class LaunchCollector {
 public:
  LaunchCollector(const Request& request, Warnings& warnings) : request_(request), warnings_(warnings) {}

  std::vector<std::vector<Scenario>> collect() && {
    require_few_enough();
    if (request_.tables.empty()) add(request_.settings, request_.gpus);
    for (const LaunchTable& table : request_.tables) {
      for (const CsvRecord& row : table.rows) {
        Scenario asked = request_.settings;
        asked.origin = formatted("{}:{}", table.file, row.line);
        at_origin(asked, [&] { add_row(table, row, asked); });
      }
    }
    return std::move(launches_);
  }

 private:
  /// Counts before anything is built, as a short table can ask for more scenarios than memory holds.
  void require_few_enough() {
    const std::size_t unnamed_gpus = request_.gpus.empty() ? built_for_.size() : request_.gpus.size();
    std::uint64_t checks = 0;
    for (const LaunchTable& table : request_.tables) {
      for (const CsvRecord& row : table.rows) {
        in_context(formatted("{}:{}", table.file, row.line), [&] {
          const std::size_t gpus = gpus_in(table, row).size();
          const std::size_t kernels = table.cell(row, "kernel").empty() ? request_.kernel_patterns.size() : 1;
          limit::kChecks.require(checks += (gpus > 0 ? gpus : unnamed_gpus) * std::max<std::size_t>(kernels, 1));
        });
      }
    }
  }

  /// None if --gpu replaces the column.
  const std::vector<GpuHandle>& gpus_in(const LaunchTable& table, const CsvRecord& row) {
    const std::string_view name = request_.gpus.empty() ? table.cell(row, "gpu") : "";
    const auto [entry, is_new] = gpus_by_name_.try_emplace(name);
    if (is_new && !name.empty()) entry->second = resolve_gpu_list(name);
    return entry->second;
  }

  void add_row(const LaunchTable& table, const CsvRecord& row, Scenario asked) {
    const auto recorded = call_record_in(table, row);
    if (recorded) {
      const auto [first, is_new] = records_.try_emplace(recorded_identity(table, row), recorded);
      if (!is_new) {
        first->second->count += recorded->count;
        return;
      }
      asked.recorded = recorded;
    }
    const auto saved = recorded || request_.inputs.empty() ? saved_kernel_in(table, row) : std::nullopt;
    const bool states_numbers = request_.inputs.empty() && !recorded && (!saved || saved->may_be_edited);
    for (const Column& column : columns()) {
      const auto value = table.cell(row, column.name);
      if (value.empty() || (column.group == Column::Group::kKernel && !states_numbers)) continue;
      in_context(column.name, [&] { column.set(asked, value); });
    }
    if (recorded && !request_.gpus.empty()) {  // these two belong to the GPU that ran
      asked.launch.context_sms = request_.settings.launch.context_sms;
      asked.launch.free_mib = request_.settings.launch.free_mib;
    }
    asked.named = name_of_kernel(table.cell(row, "kernel"));
    const auto& gpus = gpus_in(table, row);
    if (recorded && !gpus.empty() && !asked.driver) asked.driver = Version::parse(table.cell(row, "recorded_driver"));
    const std::size_t first = launches_.size();
    add(asked, gpus.empty() ? request_.gpus : gpus);
    for (std::size_t index = first; saved && index < launches_.size(); ++index) {
      for (Scenario& scenario : launches_[index]) use_saved(*saved, scenario);
    }
  }

  /// On another GPU, a recorded kernel is looked up in its binary, and a saved one keeps its numbers to its own image.
  void use_saved(const SavedKernel& saved, Scenario& scenario) const {
    const bool same_gpu = scenario.gpu->arch.capability == saved.arch;
    if (same_gpu || !scenario.recorded) scenario.kernel = saved.kernel;
    if (!same_gpu) scenario.stated = request_.settings.stated;
  }

  static KernelName name_of_kernel(std::string_view typed) { return {std::string(typed), demangle(typed)}; }

  void add(Scenario asked, std::vector<GpuHandle> gpus) {
    if (gpus.empty()) gpus = default_gpus(asked);
    const bool is_named = asked.recorded || !asked.named.symbol.empty() || request_.kernel_patterns.empty();
    for (std::size_t i = 0; i < (is_named ? 1 : request_.kernel_patterns.size()); ++i) {
      if (!is_named) asked.named = name_of_kernel(request_.kernel_patterns[i]);
      auto& launch = launches_.emplace_back(gpus.size(), asked);
      for (std::size_t g = 0; g < gpus.size(); ++g) launch[g].gpu = gpus[g];
    }
  }

  /// This machine's GPUs and driver, else the GPUs that the code was built for.
  std::vector<GpuHandle> default_gpus(Scenario& asked) {
    if (!machine_) {
      machine_ = request_.asks_this_machine ? this_machine() : Machine{};
      warnings_.insert(warnings_.end(), machine_->warnings.begin(), machine_->warnings.end());
    }
    std::vector<GpuHandle> gpus = machine_->gpus;
    if (!gpus.empty()) {
      if (!asked.driver) asked.driver = machine_->driver;
      return gpus;
    }
    asked.gpu_is_own_target = true;
    std::set<Capability> capabilities(built_for_.begin(), built_for_.end());
    for (const CodeTarget& target : asked.compiled_for) capabilities.insert(target.capability);
    for (const Capability capability : capabilities) {
      if (auto gpu = generic_gpu(capability)) {
        gpus.push_back(std::move(gpu));
      } else {
        warnings_.push_back(formatted("code for {} is not checked: its limits are not known", capability.name()));
      }
    }
    if (gpus.empty() && !capabilities.empty())
      fail("the code is for {}, whose limits are not known; name a GPU with --gpu", capabilities.begin()->name());
    if (gpus.empty()) fail("no GPU is named, and this machine has none; add for example --gpu \"RTX 4090\"");
    return gpus;
  }

  const Request& request_;
  Warnings& warnings_;
  std::vector<std::vector<Scenario>> launches_;
  std::map<std::string, std::shared_ptr<CallRecord>> records_;
  std::map<std::string_view, std::vector<GpuHandle>> gpus_by_name_;
  std::optional<Machine> machine_;
  std::vector<Capability> built_for_ = own_targets(request_.inputs);
};

}  // namespace

std::vector<std::vector<Scenario>> launches_of(const Request& request, Warnings& warnings) {
  return LaunchCollector(request, warnings).collect();
}

std::vector<Capability> capabilities_in(const std::vector<std::vector<Scenario>>& launches) {
  std::set<Capability> capabilities;
  for (const auto& launch : launches) {
    for (const Scenario& scenario : launch) capabilities.insert(scenario.gpu->arch.capability);
  }
  return {capabilities.begin(), capabilities.end()};
}

Scenario with_kernel(Scenario scenario, const KernelHandle& kernel) {
  scenario.kernel = kernel;
  if (!kernel->triton_launch || scenario.recorded) return scenario;
  Launch launch = *kernel->triton_launch;
  if (scenario.states_dynamic_smem) launch.dynamic_smem = 0;
  if (scenario.states_cooperative) launch.cooperative = false;
  overlay(launch, scenario.launch);
  scenario.launch = launch;
  return scenario;
}

}  // namespace launchcheck
