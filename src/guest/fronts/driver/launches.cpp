// Launches, occupancy and graph nodes, where the driver's arguments differ from the runtime's.

#include <algorithm>
#include <cstring>

#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

using abi::NodeParameters;

template <bool PerThread>
Status driver_launch(void* stream, abi::KernelLaunch launch, void** arguments, void** extra) {
  const abi::ArgumentBuffer buffer = abi::argument_buffer(extra);
  launch.argument_bytes = buffer.bytes;
  return device().launch(stream_meant<PerThread>(stream), launch, {arguments, buffer}, kDriverApi.begin());
}

template <bool PerThread>
Status driver_launch_kernel(const void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                            unsigned bz, unsigned smem, void* stream, void** arguments, void** extra) {
  return driver_launch<PerThread>(
      stream, {.function = function, .dynamic_smem = smem, .grid = {gx, gy, gz}, .block = {bx, by, bz}}, arguments,
      extra);
}

template <bool PerThread>
Status driver_launch_cooperative(const void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                 unsigned bz, unsigned smem, void* stream, void** arguments) {
  return driver_launch<PerThread>(
      stream,
      {.function = function, .dynamic_smem = smem, .grid = {gx, gy, gz}, .block = {bx, by, bz}, .cooperative = true},
      arguments, nullptr);
}

template <bool PerThread>
Status driver_launch_configured(const abi::DriverConfig* config, const void* function, void** arguments, void** extra) {
  if (config == nullptr) return kBadValue;
  return driver_launch<PerThread>(config->stream, abi::launch_from(*config, function), arguments, extra);
}

/// The search of cuda_occupancy.h: the largest block that keeps the most threads resident.
Status best_block(int* grid, int* block, const void* function, std::size_t (*smem_for)(int), std::size_t smem,
                  int limit) {
  constexpr int kWarp = 32;
  Modules::Attributes attributes{};
  if (const Status error = modules().attributes(attributes, function)) return error;
  if (grid == nullptr || block == nullptr || limit < 0) return kBadValue;
  int largest = attributes[abi::kMaxThreads];
  if (limit > 0) largest = std::min(largest, limit);
  int most_threads = *grid = *block = 0;
  for (int aligned = (largest + kWarp - 1) / kWarp * kWarp; aligned > 0; aligned -= kWarp) {
    const int threads = std::min(aligned, largest);
    if (smem_for != nullptr) without_lock([&] { smem = smem_for(threads); });
    int blocks = 0;
    if (const Status error = blocks_per_sm(&blocks, function, threads, smem)) return error;
    if (blocks * threads <= most_threads) continue;
    most_threads = blocks * threads;
    *block = threads;
    *grid = blocks * static_cast<int>(emulated().sm_count);
  }
  return kOk;
}

Status best_block_with_flags(int* grid, int* block, const void* function, std::size_t (*smem_for)(int),
                             std::size_t smem, int limit, unsigned flags) {
  return flags > 1 ? kBadValue : best_block(grid, block, function, smem_for, smem, limit);
}

// These three give a node in the runtime's struct.

NodeParameters node_from(const abi::KernelNode& kernel) {
  NodeParameters node{abi::NodeType::kKernel};
  // Only a node that names no function has the later field for a kernel.
  std::memcpy(&node.kernel, &kernel, offsetof(abi::KernelNode, kernel));
  if (kernel.function == nullptr) node.kernel.function = kernel.kernel;
  return node;
}

NodeParameters node_from(const SolidCopy& copy) {
  NodeParameters node{abi::NodeType::kCopy};
  node.copy.parameters = copy_in_elements(copy);
  return node;
}

NodeParameters node_from(const NodeParameters& node) {
  if (node.type == abi::NodeType::kKernel) return node_from(node.kernel);
  if (node.type != abi::NodeType::kCopy) return node;
  SolidCopy copy{};
  std::memcpy(&copy, node.space + offsetof(abi::CopyNode, parameters), sizeof copy);
  return node_from(copy);
}

template <typename Given>
Status driver_add_node(Node** out, Graph* graph, Node* const* after, const abi::EdgeData* edges, std::size_t count,
                       Given* given) {
  if (given == nullptr) return kBadValue;
  NodeParameters node = node_from(*given);
  const Status status = add_node(out, graph, after, edges, count, &node);
  if constexpr (std::is_same_v<Given, NodeParameters>) {
    if (node.type == abi::NodeType::kAllocate) given->allocation = node.allocation;
  }
  return status;
}

template <typename Given>
Status driver_add_node_v1(Node** out, Graph* graph, Node* const* after, std::size_t count, Given* given) {
  return driver_add_node(out, graph, after, nullptr, count, given);
}

template <typename Given>
Status driver_set_node(Node* handle, const Given* given) {
  if (given == nullptr) return kBadValue;
  const NodeParameters node = node_from(*given);
  return set_node(handle, &node);
}

template <typename Given>
Status driver_set_executable_node(void* executable, Node* handle, const Given* given) {
  if (given == nullptr) return kBadValue;
  const NodeParameters node = node_from(*given);
  return set_executable_node(executable, handle, &node);
}

}  // namespace

void add_driver_launch_calls(Table& table) {
  using enum protocol::KernelQuery::Occupancy;
  table.driver<"cuLaunchKernel", driver_launch_kernel<false>, kEarly>();
  table.driver<"cuLaunchKernel_ptsz", driver_launch_kernel<true>, kEarly>();
  table.driver<"cuLaunchCooperativeKernel", driver_launch_cooperative<false>, kEarly>();
  table.driver<"cuLaunchCooperativeKernel_ptsz", driver_launch_cooperative<true>, kEarly>();
  table.driver<"cuLaunchKernelEx", driver_launch_configured<false>, kEarly>();
  table.driver<"cuLaunchKernelEx_ptsz", driver_launch_configured<true>, kEarly>();
  table.driver<"cuOccupancyMaxPotentialClusterSize",
               kRefusingZero<1, kBadValue, for_clusters<kLargestCluster, abi::DriverConfig>>>();
  table.driver<"cuOccupancyMaxActiveClusters",
               kRefusingZero<1, kBadValue, for_clusters<kActiveClusters, abi::DriverConfig>>>();
  table.driver<"cuOccupancyMaxPotentialBlockSize", best_block, kInContext>();
  table.driver<"cuOccupancyMaxPotentialBlockSizeWithFlags", best_block_with_flags, kInContext>();
  table.driver<"cuGraphAddKernelNode", driver_add_node_v1<abi::KernelNode>>();
  table.driver<"cuGraphAddKernelNode_v2", driver_add_node_v1<abi::KernelNode>>();
  table.driver<"cuGraphKernelNodeSetParams", driver_set_node<abi::KernelNode>>();
  table.driver<"cuGraphKernelNodeSetParams_v2", driver_set_node<abi::KernelNode>>();
  table.driver<"cuGraphExecKernelNodeSetParams", driver_set_executable_node<abi::KernelNode>>();
  table.driver<"cuGraphExecKernelNodeSetParams_v2", driver_set_executable_node<abi::KernelNode>>();
  table.driver<"cuGraphAddMemcpyNode", driver_add_node_v1<SolidCopy>>();
  table.driver<"cuGraphMemcpyNodeSetParams", driver_set_node<SolidCopy>>();
  table.driver<"cuGraphExecMemcpyNodeSetParams", driver_set_executable_node<SolidCopy>>();
  table.driver<"cuGraphAddNode", driver_add_node_v1<NodeParameters>>();
  table.driver<"cuGraphAddNode_v2", driver_add_node<NodeParameters>, kWithEdgeData>();
  table.driver<"cuGraphAddNode_v3", driver_add_node<NodeParameters>, driver_since(13040)>();
  table.driver<"cuGraphNodeSetParams", driver_set_node<NodeParameters>>();
  table.driver<"cuGraphNodeSetParams_v2", driver_set_node<NodeParameters>>();
  table.driver<"cuGraphExecNodeSetParams", driver_set_executable_node<NodeParameters>>();
}

}  // namespace launchcheck::dry
