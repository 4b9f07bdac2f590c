// Graph nodes, in the runtime's structs. The driver's differ only for kernels and copies.

#include <algorithm>
#include <cstring>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

using abi::NodeParameters;
using abi::NodeType;

constexpr bool takes_a_handle(NodeType type) {
  return type == NodeType::kChild || type == NodeType::kWait || type == NodeType::kRecord || type == NodeType::kFree;
}

char* own_parameters(NodeParameters& parameters) {
  return parameters.type == NodeType::kCopy ? reinterpret_cast<char*>(&parameters.copy.parameters) : parameters.space;
}

/// The general form of the last argument of a call for one type of node.
NodeParameters general_parameters(NodeType type, void* argument) {
  NodeParameters parameters{};
  parameters.type = type;
  const void* const source = takes_a_handle(type) ? static_cast<void*>(&argument) : argument;
  if (source != nullptr) std::memcpy(own_parameters(parameters), source, abi::parameter_bytes(type));
  return parameters;
}

/// Memory that one graph both allocates and frees goes back when the graph and its executables are gone.
void release_with_graph(NodeAction& freeing, const Graph& graph) {
  void* const pointer = freeing.parameters.handle;
  const bool allocated_here = std::ranges::any_of(graph.nodes, [&](const Node* node) {
    const NodeParameters& parameters = node->action.parameters;
    return parameters.type == NodeType::kAllocate && parameters.allocation.pointer == pointer;
  });
  if (allocated_here) freeing.memory = {pointer, [](void* start) { memory().free(start); }};
}

Status add_node_v1(Node** out, Graph* graph, Node* const* nodes, std::size_t count, NodeParameters* parameters) {
  return add_node(out, graph, nodes, nullptr, count, parameters);
}

template <NodeType Type>
Status add_typed_node(Node** out, Graph* graph, Node* const* nodes, std::size_t count, void* argument) {
  if (argument == nullptr) return kBadValue;
  NodeParameters parameters = general_parameters(Type, argument);
  const Status error = add_node_v1(out, graph, nodes, count, &parameters);
  if constexpr (Type == NodeType::kAllocate) *static_cast<abi::AllocationNode*>(argument) = parameters.allocation;
  return error;
}

Status add_empty_node(Node** out, Graph* graph, Node* const* nodes, std::size_t count) {
  NodeParameters parameters = general_parameters(NodeType::kEmpty, nullptr);
  return add_node_v1(out, graph, nodes, count, &parameters);
}

bool is_node_of_type(const Node* node, NodeType type) {
  return graphs().nodes.has(node) && node->action.parameters.type == type;
}

Status prepare_flat_copy(NodeAction& action, void* to, const void* from, std::size_t bytes, int kind) {
  NodeAction copy(NodeType::kCopy);
  copy.has_parameters = false;
  if (const Status error = arrays().prepare_copy(to, from, bytes, kind, copy.work)) return error;
  action = std::move(copy);
  return kOk;
}

Status add_flat_copy_node(Node** out, Graph* graph, Node* const* nodes, std::size_t count, void* to, const void* from,
                          std::size_t bytes, int kind) {
  NodeAction action;
  if (const Status error = prepare_flat_copy(action, to, from, bytes, kind)) return error;
  if (const Status error = add_empty_node(out, graph, nodes, count)) return error;
  (*out)->action = std::move(action);
  return kOk;
}

Status set_flat_copy_node(Node* node, void* to, const void* from, std::size_t bytes, int kind) {
  if (!is_node_of_type(node, NodeType::kCopy)) return kBadValue;
  return prepare_flat_copy(node->action, to, from, bytes, kind);
}

template <NodeType Type>
Status set_typed_node(Node* node, void* argument) {
  const NodeParameters parameters = general_parameters(Type, argument);
  return argument == nullptr ? kBadValue : set_node(node, &parameters);
}

/// Applies `Set` to an executable graph's node. No instantiation follows, so what it would refuse is refused now.
template <auto Set, typename... Args>
Status set_in_executable(void* executable, Node* original, Args... args) {
  Node* const node = graphs().executable_node(executable, original);
  if (node == nullptr) return kBadValue;
  NodeAction before = node->action;
  if (const Status error = Set(node, args...)) return error;
  const Status error = node->action.at_instantiation;
  if (error) node->action = std::move(before);
  return error;
}

template <NodeType Type>
Status get_typed_node(Node* node, void* out) {
  if (out == nullptr || !is_node_of_type(node, Type)) return kBadValue;
  if (!node->action.has_parameters) return not_emulated("reading the parameters of a captured or 1D memory node");
  std::memcpy(out, own_parameters(node->action.parameters), abi::parameter_bytes(Type));
  return kOk;
}

Status get_child_graph(Node* node, Graph** out) {
  if (!is_node_of_type(node, NodeType::kChild)) return kBadValue;
  return hand_back(out, graphs().all.add(node->action.child));
}

Status get_node_type(Node* node, NodeType* out) {
  return !graphs().nodes.has(node) ? kBadValue : hand_back(out, node->action.parameters.type);
}

Status get_kernel_node_attribute(Node* node, int id, abi::AttributeValue* out) {
  if (id <= 0 || !is_node_of_type(node, NodeType::kKernel)) return kBadValue;
  const abi::KernelLaunch& launch = node->action.launch;
  abi::AttributeValue value = node->action.attributes[id];
  const int cooperative = launch.cooperative ? 1 : 0;
  if (id == abi::LaunchAttribute::kCooperative) std::memcpy(&value, &cooperative, sizeof(cooperative));
  if (id == abi::LaunchAttribute::kClusterDimension) std::memcpy(&value, &launch.cluster, sizeof(launch.cluster));
  return hand_back(out, value);
}

Status set_kernel_node_attribute(Node* node, int id, const abi::AttributeValue* value) {
  if (value == nullptr || id <= 0 || !is_node_of_type(node, NodeType::kKernel)) return kBadValue;
  NodeAction changed = node->action;
  changed.attributes[id] = *value;
  changed.launch.apply(abi::attribute_from(id, value));
  if (changed.launch != node->action.launch) {
    if (const Status error = device().set_action(changed, node->action.parameters)) return error;
  }
  node->action = std::move(changed);
  return kOk;
}

}  // namespace

Status add_node(Node** out, Graph* graph, Node* const* nodes, const abi::EdgeData* data, std::size_t count,
                NodeParameters* parameters) {
  if (out == nullptr || parameters == nullptr || !graphs().all.has(graph)) return kBadValue;
  auto dependencies = graph->dependencies_on(nodes, data, count);
  if (!dependencies) return kBadValue;
  NodeAction action;
  if (const Status error = device().set_action(action, *parameters)) return error;
  if (parameters->type == NodeType::kAllocate) parameters->allocation = action.parameters.allocation;
  if (parameters->type == NodeType::kFree) release_with_graph(action, *graph);
  return hand_back(out, graph->append(std::move(action), std::move(*dependencies)));
}

Status set_node(Node* node, const NodeParameters* parameters) {
  if (parameters == nullptr || !is_node_of_type(node, parameters->type)) return kBadValue;
  return device().set_action(node->action, *parameters);
}

Status set_executable_node(void* executable, Node* original, const NodeParameters* parameters) {
  return set_in_executable<set_node>(executable, original, parameters);
}

void add_node_calls(Table& table) {
  table.runtime<"cudaGraphAddNode", add_node_v1, before(kCuda13)>();
  table.runtime<"cudaGraphAddNode", add_node, since(kCuda13)>();
  table.runtime<"cudaGraphAddNode_v2", add_node>();
  table.runtime<"cudaGraphNodeSetParams", set_node>();
  table.runtime<"cudaGraphExecNodeSetParams", set_executable_node>();
  table.both<"cudaGraphNodeGetType", "cuGraphNodeGetType", get_node_type>();
  table.both<"cudaGraphAddEmptyNode", "cuGraphAddEmptyNode", add_empty_node>();
  table.runtime<"cudaGraphAddMemcpyNode1D", add_flat_copy_node>();
  table.runtime<"cudaGraphMemcpyNodeSetParams1D", set_flat_copy_node>();
  table.runtime<"cudaGraphExecMemcpyNodeSetParams1D",
                set_in_executable<set_flat_copy_node, void*, const void*, std::size_t, int>>();
  table.both<"cudaGraphKernelNodeGetAttribute", "cuGraphKernelNodeGetAttribute", get_kernel_node_attribute>();
  table.both<"cudaGraphKernelNodeSetAttribute", "cuGraphKernelNodeSetAttribute", set_kernel_node_attribute>();
  table.both<"cudaGraphAddChildGraphNode", "cuGraphAddChildGraphNode", add_typed_node<NodeType::kChild>>();
  table.both<"cudaGraphChildGraphNodeGetGraph", "cuGraphChildGraphNodeGetGraph", get_child_graph>();
  table.both<"cudaGraphExecChildGraphNodeSetParams", "cuGraphExecChildGraphNodeSetParams",
             set_in_executable<set_typed_node<NodeType::kChild>, void*>>();
  table.driver<"cuGraphKernelNodeGetParams", get_typed_node<NodeType::kKernel>>();
  table.driver<"cuGraphKernelNodeGetParams_v2", get_typed_node<NodeType::kKernel>>();
  table.runtime<"cudaGraphAddKernelNode", add_typed_node<NodeType::kKernel>>();
  table.runtime<"cudaGraphKernelNodeGetParams", get_typed_node<NodeType::kKernel>>();
  table.runtime<"cudaGraphKernelNodeSetParams", set_typed_node<NodeType::kKernel>>();
  table.runtime<"cudaGraphExecKernelNodeSetParams", set_in_executable<set_typed_node<NodeType::kKernel>, void*>>();
  table.runtime<"cudaGraphAddMemcpyNode", add_typed_node<NodeType::kCopy>>();
  table.runtime<"cudaGraphMemcpyNodeGetParams", get_typed_node<NodeType::kCopy>>();
  table.runtime<"cudaGraphMemcpyNodeSetParams", set_typed_node<NodeType::kCopy>>();
  table.runtime<"cudaGraphExecMemcpyNodeSetParams", set_in_executable<set_typed_node<NodeType::kCopy>, void*>>();
  table.both<"cudaGraphAddMemsetNode", "cuGraphAddMemsetNode", add_typed_node<NodeType::kSet>>();
  table.both<"cudaGraphMemsetNodeGetParams", "cuGraphMemsetNodeGetParams", get_typed_node<NodeType::kSet>>();
  table.both<"cudaGraphMemsetNodeSetParams", "cuGraphMemsetNodeSetParams", set_typed_node<NodeType::kSet>>();
  table.both<"cudaGraphExecMemsetNodeSetParams", "cuGraphExecMemsetNodeSetParams",
             set_in_executable<set_typed_node<NodeType::kSet>, void*>>();
  table.both<"cudaGraphAddHostNode", "cuGraphAddHostNode", add_typed_node<NodeType::kHost>>();
  table.both<"cudaGraphHostNodeGetParams", "cuGraphHostNodeGetParams", get_typed_node<NodeType::kHost>>();
  table.both<"cudaGraphHostNodeSetParams", "cuGraphHostNodeSetParams", set_typed_node<NodeType::kHost>>();
  table.both<"cudaGraphExecHostNodeSetParams", "cuGraphExecHostNodeSetParams",
             set_in_executable<set_typed_node<NodeType::kHost>, void*>>();
  table.both<"cudaGraphAddEventRecordNode", "cuGraphAddEventRecordNode", add_typed_node<NodeType::kRecord>>();
  table.both<"cudaGraphEventRecordNodeGetEvent", "cuGraphEventRecordNodeGetEvent", get_typed_node<NodeType::kRecord>>();
  table.both<"cudaGraphEventRecordNodeSetEvent", "cuGraphEventRecordNodeSetEvent", set_typed_node<NodeType::kRecord>>();
  table.both<"cudaGraphExecEventRecordNodeSetEvent", "cuGraphExecEventRecordNodeSetEvent",
             set_in_executable<set_typed_node<NodeType::kRecord>, void*>>();
  table.both<"cudaGraphAddEventWaitNode", "cuGraphAddEventWaitNode", add_typed_node<NodeType::kWait>>();
  table.both<"cudaGraphEventWaitNodeGetEvent", "cuGraphEventWaitNodeGetEvent", get_typed_node<NodeType::kWait>>();
  table.both<"cudaGraphEventWaitNodeSetEvent", "cuGraphEventWaitNodeSetEvent", set_typed_node<NodeType::kWait>>();
  table.both<"cudaGraphExecEventWaitNodeSetEvent", "cuGraphExecEventWaitNodeSetEvent",
             set_in_executable<set_typed_node<NodeType::kWait>, void*>>();
  table.both<"cudaGraphAddMemAllocNode", "cuGraphAddMemAllocNode", add_typed_node<NodeType::kAllocate>>();
  table.both<"cudaGraphMemAllocNodeGetParams", "cuGraphMemAllocNodeGetParams", get_typed_node<NodeType::kAllocate>>();
  table.both<"cudaGraphAddMemFreeNode", "cuGraphAddMemFreeNode", add_typed_node<NodeType::kFree>>();
  table.both<"cudaGraphMemFreeNodeGetParams", "cuGraphMemFreeNodeGetParams", get_typed_node<NodeType::kFree>>();
}

}  // namespace launchcheck::dry
