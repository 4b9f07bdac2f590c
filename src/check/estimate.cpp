// KernelSet::estimate: ptxas in place of the driver's compiler.

#include <algorithm>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "check/kernel_set.hpp"
#include "model/situation.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {
namespace {

/// ptxas takes seconds for each megabyte, so a whole library of PTX would run for hours.
constexpr std::uint64_t kMostPtxBytes = 16 << 20;
constexpr std::size_t kMostEntriesNamed = 16;

struct EstimateJob {
  const Image* image = nullptr;
  Capability gpu;
  std::map<std::string, Build*> builds;  ///< by symbol
  std::vector<KernelEntry> result;
  std::string failure;
};

void run_estimate(EstimateJob& job, bool names_entries) {
  try {
    auto options = code_options(job.image->source->ptxas_options());
    if (names_entries) {
      std::vector<std::string> symbols;
      for (const auto& [symbol, build] : job.builds) symbols.push_back(symbol);
      options.push_back("--entry=" + join(symbols, ","));
    }
    job.result = assemble(job.image->source->code(), job.image->info.target.value(), job.gpu, options).kernels;
  } catch (const Error& error) {
    job.failure = error.what();
  }
}

}  // namespace

void KernelSet::estimate(const std::vector<KernelHandle>& kernels) {
  std::vector<EstimateJob> jobs;
  std::map<std::pair<const Image*, Capability>, std::size_t> positions;
  for (const KernelHandle& kernel : kernels) {
    const auto is_ptx = [](const Build& build) { return build.info.target && build.info.target->ptx; };
    if (std::ranges::none_of(kernel->builds, is_ptx)) continue;
    for (const Capability gpu : gpus_) {
      const Scenario scenario{.gpu = generic_gpu(gpu), .launch = {.force_ptx_jit = forces_jit_}, .kernel = kernel};
      if (!scenario.gpu) continue;  // only deviceQuery describes it, so no known ptxas builds for it
      const Situation at(scenario);
      if (at.source != CodeSource::kUnreadPtx || at.build->no_estimate.contains(gpu)) continue;
      const Image* image = &image_of(*kernel, *at.build);
      const auto [position, is_new] = positions.try_emplace({image, gpu}, jobs.size());
      if (is_new) jobs.push_back({image, gpu});
      const auto index = static_cast<std::size_t>(at.build - kernel->builds.data());
      jobs[position->second].builds[kernel->symbol] = &entry_of(*kernel).kernel->builds[index];
    }
  }
  std::uint64_t bytes = 0;
  for (const EstimateJob& job : jobs) bytes += job.image->size;
  const bool few_kernels = kernels.size() <= kMostEntriesNamed;
  parallel_for(jobs.size(), [&](std::size_t index) {
    if (bytes <= kMostPtxBytes || few_kernels) {
      run_estimate(jobs[index], few_kernels && kernels.size() < entries_.size());
    } else {
      jobs[index].failure =
          formatted("{} MiB of PTX is too much to assemble; choose kernels with --kernel", bytes >> 20);
    }
  });
  for (EstimateJob& job : jobs) {
    for (const KernelEntry& entry : job.result) {
      if (const auto build = job.builds.find(entry.symbol); build != job.builds.end())
        build->second->estimates[job.gpu] = entry.resources;
    }
    if (job.failure.empty()) continue;
    for (auto& [symbol, build] : job.builds) build->no_estimate[job.gpu] = job.failure;
  }
}

}  // namespace launchcheck
