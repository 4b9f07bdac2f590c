// A graph's shape, its executables, and user objects.

#include <algorithm>
#include <span>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

struct GraphEdge {
  Node* from = nullptr;
  Node* to = nullptr;
  abi::EdgeData data{};
};

Status create_graph(Graph** out, unsigned flags) {
  return out == nullptr || flags != 0 ? kBadValue : hand_back(out, graphs().all.add(graphs().make()));
}

Status destroy_graph(Graph* graph) { return graphs().all.remove(graph) ? kOk : kBadValue; }

Status create_clone(Graph** out, Graph* graph) {
  if (out == nullptr || !graphs().all.has(graph)) return kBadValue;
  const auto owns_memory = [](const Node* node) {
    return node->action.parameters.type == abi::NodeType::kAllocate ||
           node->action.parameters.type == abi::NodeType::kFree;
  };
  if (std::ranges::any_of(graph->nodes, owns_memory))
    return {kUnsupported, "a graph that allocates or frees memory cannot be cloned"};
  return hand_back(out, graphs().all.add(graph->clone()));
}

Status find_node_in_clone(Node** out, Node* original, Graph* clone) {
  Node* const node = !graphs().all.has(clone) ? nullptr : clone->clone_of(original);
  return node == nullptr ? kBadValue : hand_back(out, node);
}

std::size_t remove_edge(const Node* from, Node& to) {
  return std::erase_if(to.dependencies, [&](const Dependency& dependency) { return dependency.node == from; });
}

Status destroy_node(Node* node) {
  if (!graphs().nodes.has(node)) return kBadValue;
  std::erase(node->graph->nodes, node);
  for (Node* const other : node->graph->nodes) remove_edge(node, *other);
  graphs().nodes.remove(node);
  return kOk;
}

/// With no array, gives the count. Else fills the array, with nulls if it is too long, and gives the number used.
Status list_nodes(const std::vector<Node*>& nodes, Node** out, std::size_t* count) {
  if (count == nullptr) return kBadValue;
  if (out == nullptr) return hand_back(count, nodes.size());
  for (std::size_t i = 0; i < *count; ++i) out[i] = i < nodes.size() ? nodes[i] : nullptr;
  return hand_back(count, std::min(*count, nodes.size()));
}

Status list_edges(const std::vector<GraphEdge>& edges, Node** from, Node** to, abi::EdgeData* data,
                  std::size_t* count) {
  if (count == nullptr) return kBadValue;
  if (from == nullptr && to == nullptr) return hand_back(count, edges.size());
  for (std::size_t i = 0; i < *count; ++i) {
    const GraphEdge edge = i < edges.size() ? edges[i] : GraphEdge{};
    if (from != nullptr) from[i] = edge.from;
    if (to != nullptr) to[i] = edge.to;
    if (data != nullptr) data[i] = edge.data;
  }
  return hand_back(count, std::min(*count, edges.size()));
}

/// All edges of `nodes`, or only those that start at `from`.
std::vector<GraphEdge> edges_into(std::span<Node* const> nodes, const Node* from = nullptr) {
  std::vector<GraphEdge> edges;
  for (Node* const node : nodes) {
    for (const Dependency& dependency : node->dependencies) {
      if (from == nullptr || dependency.node == from) edges.push_back({dependency.node, node, dependency.data});
    }
  }
  return edges;
}

Status get_graph_nodes(Graph* graph, Node** out, std::size_t* count) {
  return !graphs().all.has(graph) ? kBadValue : list_nodes(graph->nodes, out, count);
}

Status get_root_nodes(Graph* graph, Node** out, std::size_t* count) {
  if (!graphs().all.has(graph)) return kBadValue;
  std::vector<Node*> roots = graph->nodes;
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  return list_nodes(roots, out, count);
}

Status get_edges(Graph* graph, Node** from, Node** to, abi::EdgeData* data, std::size_t* count) {
  if (!graphs().all.has(graph)) return kBadValue;
  return list_edges(edges_into(graph->nodes), from, to, data, count);
}

Status get_dependencies(Node* node, Node** out, abi::EdgeData* data, std::size_t* count) {
  if (!graphs().nodes.has(node)) return kBadValue;
  return list_edges(edges_into({&node, 1}), out, nullptr, data, count);
}

Status get_dependents(Node* node, Node** out, abi::EdgeData* data, std::size_t* count) {
  if (!graphs().nodes.has(node)) return kBadValue;
  return list_edges(edges_into(node->graph->nodes, node), nullptr, out, data, count);
}

template <bool Add>
Status change_edges(Graph* graph, Node* const* from, Node* const* to, const abi::EdgeData* data, std::size_t count) {
  if (!graphs().all.has(graph) || (count > 0 && (from == nullptr || to == nullptr))) return kBadValue;
  for (std::size_t i = 0; i < count; ++i) {
    if (!graph->holds(from[i]) || !graph->holds(to[i]) || from[i] == to[i]) return kBadValue;
    const bool exists = std::ranges::count(to[i]->dependencies, from[i], &Dependency::node) > 0;
    if (exists == Add) return kBadValue;
    if constexpr (Add) {
      to[i]->dependencies.push_back({from[i], data == nullptr ? abi::EdgeData{} : data[i]});
    } else {
      remove_edge(from[i], *to[i]);
    }
  }
  return kOk;
}

Status get_edges_v1(Graph* graph, Node** from, Node** to, std::size_t* count) {
  return get_edges(graph, from, to, nullptr, count);
}

template <auto Get>
Status get_neighbours_v1(Node* node, Node** out, std::size_t* count) {
  return Get(node, out, nullptr, count);
}

template <bool Add>
Status change_edges_v1(Graph* graph, Node* const* from, Node* const* to, std::size_t count) {
  return change_edges<Add>(graph, from, to, nullptr, count);
}

Status instantiate_with_parameters(ExecutableGraph** out, Graph* graph, abi::Instantiation* parameters) {
  if (parameters == nullptr) return kBadValue;
  parameters->result = abi::Instantiation::kFailed;
  return out != nullptr && graphs().all.has(graph) ? graphs().instantiate(*graph, *out, *parameters) : kBadValue;
}

Status instantiate_with_flags(ExecutableGraph** out, Graph* graph, unsigned long long flags) {
  abi::Instantiation parameters{};
  parameters.flags = flags;
  return instantiate_with_parameters(out, graph, &parameters);
}

Status instantiate_with_log(ExecutableGraph** out, Graph* graph, void** failed_node, char* log, std::size_t log_bytes) {
  abi::Instantiation parameters{};
  const Status error = instantiate_with_parameters(out, graph, &parameters);
  hand_back_if_asked(failed_node, parameters.failed_node);
  if (log_bytes > 0) hand_back_if_asked(log, '\0');
  return error;
}

Status destroy_executable(void* executable) { return graphs().executables.remove(executable) ? kOk : kBadValue; }

Status get_executable_flags(ExecutableGraph* executable, unsigned long long* out) {
  return !graphs().executables.has(executable) ? kBadValue : hand_back(out, executable->flags);
}

Status upload_executable(void* executable, void* stream) {
  return !graphs().executables.has(executable) ? kBadValue : streams().check(stream);
}

Status launch_executable(void* executable, void* stream) { return device().launch_graph(executable, stream); }

Status update_executable(ExecutableGraph* executable, Graph* graph, abi::UpdateOutcome* out) {
  abi::UpdateOutcome outcome{abi::UpdateOutcome::kFailed, nullptr, nullptr};
  const bool exist = graphs().executables.has(executable) && graphs().all.has(graph);
  const Status status = exist ? Graphs::update(*executable, *graph, outcome) : kBadValue;
  hand_back_if_asked(out, outcome);
  return status;
}

Status update_executable_v1(ExecutableGraph* executable, Graph* graph, void** node,
                            abi::UpdateOutcome::Result* result) {
  abi::UpdateOutcome outcome{};
  const Status error = update_executable(executable, graph, &outcome);
  hand_back_if_asked(node, outcome.node);
  hand_back_if_asked(result, outcome.result);
  return error;
}

Status set_node_enabled(void* executable, Node* original, unsigned enabled) {
  Node* const node = graphs().executable_node(executable, original);
  if (node == nullptr || node->action.parameters.type > abi::NodeType::kSet) return kBadValue;
  node->enabled = enabled != 0;
  return kOk;
}

Status get_node_enabled(void* executable, Node* original, unsigned* out) {
  const Node* const node = graphs().executable_node(executable, original);
  return node == nullptr ? kBadValue : hand_back(out, node->enabled ? 1U : 0U);
}

constexpr unsigned kDestructorIsNotSynchronized = 1;
constexpr unsigned kMoveReferences = 1;

Status create_user_object(UserObject** out, void* data, void (*destroy)(void*), unsigned references, unsigned flags) {
  if (out == nullptr || destroy == nullptr || references == 0 || flags != kDestructorIsNotSynchronized) {
    return kBadValue;
  }
  UserObject* const object = graphs().user_objects.add();
  object->held = {object, [=](void* handle) {
                    graphs().user_objects.remove(handle);
                    without_lock([&] { destroy(data); });
                  }};
  object->life = object->held;
  object->references = references;
  return hand_back(out, object);
}

Status retain_user_object(UserObject* object, int count) {
  if (!graphs().user_objects.has(object) || count <= 0) return kBadValue;
  object->held = object->life.lock();
  object->references += count;
  return kOk;
}

Status release_user_object(UserObject* object, int count) {
  if (!graphs().user_objects.has(object) || count <= 0 || std::cmp_greater(count, object->references)) return kBadValue;
  object->references -= count;
  if (object->references == 0) object->held.reset();
  return kOk;
}

Status retain_in_graph(Graph* graph, UserObject* object, int count, unsigned flags) {
  if (!graphs().all.has(graph) || !graphs().user_objects.has(object)) return kBadValue;
  if (count <= 0 || flags > kMoveReferences) return kBadValue;
  graph->user_objects.insert(graph->user_objects.end(), count, object->life.lock());
  return flags == kMoveReferences ? release_user_object(object, count) : kOk;
}

Status release_in_graph(Graph* graph, UserObject* object, int count) {
  if (!graphs().all.has(graph) || !graphs().user_objects.has(object)) return kBadValue;
  const std::shared_ptr<void> life = object->life.lock();
  auto& references = graph->user_objects;
  if (count <= 0 || std::ranges::count(references, life) < count) return kBadValue;
  for (int i = 0; i < count; ++i) references.erase(std::ranges::find(references, life));
  return kOk;
}

}  // namespace

void add_graph_calls(Table& table) {
  table.both<"cudaGraphCreate", "cuGraphCreate", create_graph>();
  table.both<"cudaGraphDestroy", "cuGraphDestroy", destroy_graph>();
  table.both<"cudaGraphClone", "cuGraphClone", create_clone>();
  table.both<"cudaGraphNodeFindInClone", "cuGraphNodeFindInClone", find_node_in_clone>();
  table.both<"cudaGraphDestroyNode", "cuGraphDestroyNode", destroy_node>();
  table.both<"cudaGraphGetNodes", "cuGraphGetNodes", get_graph_nodes>();
  table.both<"cudaGraphGetRootNodes", "cuGraphGetRootNodes", get_root_nodes>();
  table.both<"cudaGraphGetEdges", "cuGraphGetEdges", get_edges_v1, before(kCuda13)>();
  table.both<"cudaGraphGetEdges_v2", "cuGraphGetEdges_v2", get_edges, kWithEdgeData>();
  table.runtime<"cudaGraphGetEdges", get_edges, since(kCuda13)>();
  table.both<"cudaGraphNodeGetDependencies", "cuGraphNodeGetDependencies", get_neighbours_v1<get_dependencies>,
             before(kCuda13)>();
  table.both<"cudaGraphNodeGetDependencies_v2", "cuGraphNodeGetDependencies_v2", get_dependencies, kWithEdgeData>();
  table.runtime<"cudaGraphNodeGetDependencies", get_dependencies, since(kCuda13)>();
  table.both<"cudaGraphNodeGetDependentNodes", "cuGraphNodeGetDependentNodes", get_neighbours_v1<get_dependents>,
             before(kCuda13)>();
  table.both<"cudaGraphNodeGetDependentNodes_v2", "cuGraphNodeGetDependentNodes_v2", get_dependents, kWithEdgeData>();
  table.runtime<"cudaGraphNodeGetDependentNodes", get_dependents, since(kCuda13)>();
  table.both<"cudaGraphAddDependencies", "cuGraphAddDependencies", change_edges_v1<true>, before(kCuda13)>();
  table.both<"cudaGraphAddDependencies_v2", "cuGraphAddDependencies_v2", change_edges<true>, kWithEdgeData>();
  table.runtime<"cudaGraphAddDependencies", change_edges<true>, since(kCuda13)>();
  table.both<"cudaGraphRemoveDependencies", "cuGraphRemoveDependencies", change_edges_v1<false>, before(kCuda13)>();
  table.both<"cudaGraphRemoveDependencies_v2", "cuGraphRemoveDependencies_v2", change_edges<false>, kWithEdgeData>();
  table.runtime<"cudaGraphRemoveDependencies", change_edges<false>, since(kCuda13)>();

  table.both<"cudaGraphInstantiate", "cuGraphInstantiate_v2", instantiate_with_log,
             kInContext | kUnsafe | before(kCuda12)>();
  table.runtime<"cudaGraphInstantiate", instantiate_with_flags, kUnsafe | since(kCuda12)>();
  table.both<"cudaGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", instantiate_with_flags,
             kInContext | kUnsafe>();
  table.both<"cudaGraphInstantiateWithParams", "cuGraphInstantiateWithParams", instantiate_with_parameters,
             kInContext | kUnsafe>();
  table.both<"cudaGraphExecDestroy", "cuGraphExecDestroy", destroy_executable, kUnsafe>();
  table.both<"cudaGraphExecGetFlags", "cuGraphExecGetFlags", get_executable_flags>();
  table.both<"cudaGraphUpload", "cuGraphUpload", upload_executable>();
  table.both<"cudaGraphLaunch", "cuGraphLaunch", launch_executable>();
  table.both<"cudaGraphExecUpdate", "cuGraphExecUpdate", update_executable_v1, before(kCuda12)>();
  table
      .both<"cudaGraphExecUpdate", "cuGraphExecUpdate_v2", update_executable, since(kCuda12) | driver_since(kCuda12)>();
  table.both<"cudaGraphNodeSetEnabled", "cuGraphNodeSetEnabled", set_node_enabled>();
  table.both<"cudaGraphNodeGetEnabled", "cuGraphNodeGetEnabled", get_node_enabled>();

  table.both<"cudaUserObjectCreate", "cuUserObjectCreate", create_user_object>();
  table.both<"cudaUserObjectRetain", "cuUserObjectRetain", retain_user_object>();
  table.both<"cudaUserObjectRelease", "cuUserObjectRelease", release_user_object>();
  table.both<"cudaGraphRetainUserObject", "cuGraphRetainUserObject", retain_in_graph>();
  table.both<"cudaGraphReleaseUserObject", "cuGraphReleaseUserObject", release_in_graph>();
}

}  // namespace launchcheck::dry
