#include "guest/common/attempt.hpp"
#include "guest/dry/kernels.hpp"
#include "guest/dry/stand_in.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck::dry {
namespace {

/// Runs `answer` on the kernel's scenario with this block and shared memory, and stores what it returns.
template <typename Result, typename Answer>
int answer_for(Result* out, const void* function, Dim3 block, std::size_t smem, Answer answer) {
  RegisteredKernel* kernel = find_kernel(function);
  if (const int error = out == nullptr || block.volume() <= 0 ? kInvalidValue : load_error(kernel)) return error;
  Scenario scenario = kernel->scenario();
  scenario.launch.block = block;
  scenario.launch.dynamic_smem = static_cast<std::int64_t>(std::min<std::size_t>(smem, UINT32_MAX));
  *out = static_cast<Result>(answer(scenario));
  return kSuccess;
}

int blocks_per_sm(int* blocks, const void* function, int threads, std::size_t smem) {
  return answer_for(blocks, function, {std::max(threads, 0)}, smem,
                    [](const Scenario& scenario) { return Situation(scenario).resident_blocks(); });
}

int available_smem(std::size_t* bytes, const void* function, int blocks, int threads) {
  return answer_for(bytes, function, {blocks > 0 ? std::max(threads, 0) : 0}, 0, [&](Scenario& scenario) {
    const Situation at(scenario);
    std::int64_t most = 0;
    for (std::int64_t step = 1 << 20; step > 0; step /= 2) {
      scenario.launch.dynamic_smem = most + step;
      if (at.resident_blocks() >= blocks) most += step;
    }
    return most;
  });
}

template <typename Answer>
int answer_for_config(int* out, const void* function, const abi::RuntimeConfig* config, Answer answer) {
  if (config == nullptr) return kInvalidValue;
  const abi::Extent cluster = guest::attempt_from(*config, function).cluster;
  return answer_for(out, function, {config->block.x, config->block.y, config->block.z}, config->dynamic_smem,
                    [&](Scenario& scenario) {
                      scenario.launch.cluster = Dim3{cluster.x, cluster.y, cluster.z};
                      const Situation at(scenario);
                      return at.resident_blocks() > 0 && at.arch.cluster_portable > 0 ? answer(at) : 0;
                    });
}

int largest_cluster(int* size, const void* function, const abi::RuntimeConfig* config) {
  return answer_for_config(size, function, config, [](const Situation& at) {
    if (at.resources.required_cluster) return at.resources.required_cluster->volume();
    const auto by_gpu = at.launch.non_portable_cluster ? at.arch.cluster_nonportable.value_or(at.arch.cluster_portable)
                                                       : at.arch.cluster_portable;
    return std::min(by_gpu, at.resources.max_cluster.value_or(by_gpu));
  });
}

/// The real figure depends on how a card groups its SMs; this is the one that is sure.
int active_clusters(int* count, const void* function, const abi::RuntimeConfig* config) {
  return answer_for_config(count, function, config, [](const Situation& at) {
    return safe_cooperative_grid(at).value_or(0) / std::max<std::int64_t>(at.cluster().value_or(Dim3{}).volume(), 1);
  });
}

}  // namespace

std::vector<StandIn> occupancy_calls() {
  return {call<blocks_per_sm>("cudaOccupancyMaxActiveBlocksPerMultiprocessor"),
          call<blocks_per_sm>("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"),
          call<available_smem>("cudaOccupancyAvailableDynamicSMemPerBlock"),
          call<largest_cluster>("cudaOccupancyMaxPotentialClusterSize"),
          call<active_clusters>("cudaOccupancyMaxActiveClusters")};
}

}  // namespace launchcheck::dry
