#include "check/request.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "check/binaries.hpp"
#include "read/demangle.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck {
namespace {

/// Gives each launch its kernels: from the inputs, else for a recorded launch from its own numbers or binary.
class KernelFinder {
 public:
  KernelFinder(const std::vector<Input>& inputs, const std::vector<std::vector<Scenario>>& launches)
      : gpus_(capabilities_in(launches)),
        binaries_(
            std::ranges::any_of(launches, [](const auto& launch) { return launch.front().launch.force_ptx_jit; })) {
    if (inputs.empty()) return;
    std::set<std::string> patterns;
    for (const auto& launch : launches) {
      const KernelName& named = launch.front().named;
      launch.front().recorded ? recorded_.insert(named.kernel) : patterns.insert(named.symbol);
    }
    inputs_.emplace(inputs, gpus_, std::vector(patterns.begin(), patterns.end()), binaries_.forces_jit());
    expect_changed_kernels(launches, std::move(patterns));
    std::uint64_t checks = 0;
    for (const auto& launch : launches) checks += in_inputs(launch.front()).size() * launch.size();
    in_context("the request", [&] { limit::kChecks.require(checks); });
  }

  void add(std::vector<Scenario> launch) {
    const auto& kernels = in_inputs(launch.front());
    std::vector<std::uint32_t> kept;
    for (std::size_t i = 0; i < launch.size() && !kernels.empty(); ++i) kept.push_back(scenarios_.keep(launch[i]));
    for (const KernelHandle& kernel : kernels) {
      scenarios_.start_family();
      for (std::size_t i = 0; i < launch.size(); ++i) {
        if (is_asked(launch[i], kernel)) scenarios_.add(kept[i], kernel);
      }
    }
    for (Scenario& scenario : launch) {
      if (inputs_) gpus_asked_.try_emplace(scenario.gpu->label(), scenario.gpu);
      if (kernels.empty()) add_unfound(std::move(scenario));
    }
  }

  Scenarios finish(Warnings& warnings) && {
    if (inputs_) add_nameless_damage();
    for (const auto& [set, kernels] : asked_) {
      const Progress progress("assembling PTX");
      set->estimate({kernels.begin(), kernels.end()});
    }
    if (inputs_) asked_.try_emplace(&*inputs_);
    for (const auto& [set, kernels] : asked_)
      warnings.insert(warnings.end(), set->warnings().begin(), set->warnings().end());
    const auto warn = [&](const std::set<std::string>& names, FormatPattern<std::string> pattern) {
      if (!names.empty())
        warnings.push_back(formatted<std::string>(pattern, list_in_words({names.begin(), names.end()}, 5)));
    };
    warn(not_in_inputs_, "not in the INPUT, so checked as recorded: {}");
    warn(changed_, "its parameters have changed since it was recorded, so it is checked as it is now: {}");
    warn(libraries_, "launches by {} are not checked on other GPUs, for which it would choose other kernels");
    warn(namesakes_, "several kernels have this name, so its recorded launches are checked with each: {}");
    warn(not_in_image_, "not in the image that the GPU loads, so checked only if --kernel names it: {}");
    return std::move(scenarios_);
  }

 private:
  /// A recorded kernel whose symbol the inputs lack is looked for by its names.
  void expect_changed_kernels(const std::vector<std::vector<Scenario>>& launches, std::set<std::string> patterns) {
    const std::size_t given = patterns.size();
    for (const auto& launch : launches) {
      const KernelName& named = launch.front().named;
      if (launch.front().recorded && !inputs_->has_symbol(named.symbol) && patterns.insert(named.symbol).second)
        patterns.insert({demangle(named.symbol), function_name(named.kernel)});
    }
    if (patterns.size() > given) inputs_->expect({patterns.begin(), patterns.end()});
  }

  /// Empty if the launch has to bring its own numbers.
  const std::vector<KernelHandle>& in_inputs(const Scenario& launch) {
    const std::string& pattern = launch.named.symbol;
    const auto [entry, is_new] = matches_.try_emplace({pattern, launch.recorded != nullptr});
    auto& kernels = entry->second;
    if (!is_new || !inputs_) return kernels;
    if (!launch.recorded) {
      kernels = at_origin(launch, [&] { return inputs_->find(pattern); });
    } else if (auto kernel = pattern.empty() ? nullptr : same_kernel_in(*inputs_, pattern)) {
      kernels = with_namesakes(*inputs_, kernel);
    } else if (kernels = with_other_parameters(launch.named.kernel); kernels.empty()) {
      not_in_inputs_.insert(function_name(launch.named.kernel));
    }
    asked_[&*inputs_].insert(kernels.begin(), kernels.end());
    return kernels;
  }

  /// A kernel that has gained or lost a parameter since it was recorded is still the one that the launch means.
  std::vector<KernelHandle> with_other_parameters(const std::string& recorded) {
    const auto without_parameters = [](const std::string& name) { return name.substr(0, name.rfind('(')); };
    auto kernels = recorded.empty() ? std::vector<KernelHandle>() : inputs_->find_if_present(function_name(recorded));
    std::erase_if(kernels, [&](const KernelHandle& kernel) {
      return without_parameters(kernel->name) != without_parameters(recorded) || recorded_.contains(kernel->name);
    });
    if (!kernels.empty()) changed_.insert(function_name(recorded));
    return kernels;
  }

  bool is_asked(const Scenario& launch, const KernelHandle& kernel) {
    const Capability gpu = launch.gpu->arch.capability;
    if (launch.gpu_is_own_target && !launch.recorded && kernel->is_recompiled_for(gpu)) return false;
    if (const auto& only = kernel->answers_for; only && std::ranges::count(*only, gpu) == 0) return false;
    if (!launch.named.symbol.empty() || std::ranges::none_of(kernel->builds, &Build::lacks_kernel)) return true;
    // A kernel that the source defines only for other GPUs is no fault unless someone asks for it.
    const Scenario scenario = with_kernel(launch, kernel);
    if (const Situation at(scenario); at.build == nullptr || !at.build->lacks_kernel) return true;
    not_in_image_.insert(formatted("`{}` on {}", function_name(kernel->name), gpu.name()));
    return false;
  }

  void add_unfound(Scenario scenario) {
    if (scenario.recorded && !scenario.kernel) {
      const std::string& binary = scenario.recorded->binary;
      if (scenario.recorded->recorded_on != scenario.gpu->arch.capability && is_nvidia_library(binary)) {
        libraries_.insert(binary.substr(binary.rfind('/') + 1));
        return;
      }
      for (const KernelHandle& kernel : in_binary(binary, scenario.named.symbol)) {
        Scenario found = scenario;
        found.kernel = kernel;
        scenarios_.add_alone(std::move(found));
      }
      return;
    }
    scenarios_.add_alone(std::move(scenario));
  }

  std::vector<KernelHandle> in_binary(const std::string& binary, const std::string& symbol) {
    if (symbol.empty()) return {unknown_kernel("", binary, "the kernel's name was not recorded")};
    auto& kernels = from_binaries_[{binary, symbol}];
    if (kernels.empty()) kernels = {binaries_.kernel(binary, symbol, gpus_)};
    if (!kernels.front()->compiled) return kernels;
    KernelSet* set = binaries_.open(binary, gpus_);
    kernels = with_namesakes(*set, kernels.front());
    asked_[set].insert(kernels.begin(), kernels.end());
    return kernels;
  }

  /// A table holds only a name, which static kernels of two source files may share.
  std::vector<KernelHandle> with_namesakes(const KernelSet& set, const KernelHandle& kernel) {
    auto kernels = set.find_if_present(kernel->symbol);
    std::erase_if(kernels, [&](const KernelHandle& other) { return other->file != kernel->file; });
    if (kernels.size() > 1) namesakes_.insert(function_name(kernel->name));
    return kernels;
  }

  /// No pattern selects code whose kernels have no names, and yet it may hold one that fits.
  void add_nameless_damage() {
    for (const KernelHandle& kernel : inputs_->nameless()) {
      if (asked_[&*inputs_].contains(kernel)) continue;
      for (const auto& [label, gpu] : gpus_asked_) {
        Scenario scenario{.gpu = gpu, .kernel = kernel};
        if (Situation(scenario).hidden_by_damage()) scenarios_.add_alone(std::move(scenario));
      }
    }
  }

  std::vector<Capability> gpus_;
  std::map<std::string, GpuHandle> gpus_asked_;
  std::optional<KernelSet> inputs_;
  Binaries binaries_;
  std::map<std::pair<std::string, bool>, std::vector<KernelHandle>> matches_;
  std::map<std::pair<std::string, std::string>, std::vector<KernelHandle>> from_binaries_;
  std::map<KernelSet*, std::set<KernelHandle>> asked_;
  std::set<std::string> not_in_inputs_, not_in_image_, libraries_, namesakes_, recorded_, changed_;
  Scenarios scenarios_;
};

}  // namespace

std::vector<GpuHandle> resolve_gpu_list(std::string_view names) {
  std::string with_point(names);
  std::ranges::replace(with_point, ',', '.');
  if (Capability::parse(with_point)) return resolve_gpus(with_point);  // "8,9" from a decimal-comma spreadsheet
  std::vector<GpuHandle> gpus;
  for (const auto name : split(names, ',')) std::ranges::copy(resolve_gpus(trim(name)), std::back_inserter(gpus));
  return gpus;
}

Scenarios scenarios_of(const Request& request, Warnings& warnings) {
  auto launches = launches_of(request, warnings);
  KernelFinder finder(request.inputs, launches);
  for (auto& launch : launches) finder.add(std::move(launch));
  return std::move(finder).finish(warnings);
}

std::vector<Verdict> check_all(const std::vector<Scenario>& scenarios) {
  constexpr std::size_t kBatch = 256;
  std::vector<Verdict> verdicts(scenarios.size());
  parallel_for((scenarios.size() + kBatch - 1) / kBatch, [&](std::size_t batch) {
    for (auto i = batch * kBatch; i < std::min(scenarios.size(), (batch + 1) * kBatch); ++i)
      verdicts[i] = check(scenarios[i]);
  });
  return verdicts;
}

}  // namespace launchcheck
