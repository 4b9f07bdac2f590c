#include "guest/dry/streams/graph.hpp"

#include "guest/dry/streams/handles.hpp"

namespace launchcheck::dry {
namespace {

struct GraphEdge {
  Node* from = nullptr;
  Node* to = nullptr;
  abi::EdgeData data{};
};

int create_graph(Graph** out, unsigned flags) {
  return out == nullptr || flags != 0 ? kInvalidValue : hand_back(out, Handles<Graph>::add());
}

int destroy_graph(Graph* graph) { return Handles<Graph>::remove(graph) ? kSuccess : kInvalidValue; }

int create_clone(Graph** out, Graph* graph) {
  if (out == nullptr || Handles<Graph>::find(graph) == nullptr) return kInvalidValue;
  return hand_back(out, Handles<Graph>::add(clone_graph(*graph)));
}

int find_node_in_clone(Node** out, Node* original, Graph* clone) {
  Node* const node = Handles<Graph>::find(clone) == nullptr ? nullptr : find_clone(*clone, original);
  return node == nullptr ? kInvalidValue : hand_back(out, node);
}

std::size_t remove_edge(const Node* from, Node& to) {
  return std::erase_if(to.dependencies, [&](const Dependency& dependency) { return dependency.node == from; });
}

int destroy_node(Node* node) {
  if (Handles<Node>::find(node) == nullptr) return kInvalidValue;
  std::erase(node->graph->nodes, node);
  for (Node* const other : node->graph->nodes) remove_edge(node, *other);
  Handles<Node>::remove(node);
  return kSuccess;
}

/// With no array, gives the count. Else fills the array, with nulls if it is too long, and gives the number used.
int list_nodes(const std::vector<Node*>& nodes, Node** out, std::size_t* count) {
  if (count == nullptr) return kInvalidValue;
  if (out == nullptr) return hand_back(count, nodes.size());
  for (std::size_t i = 0; i < *count; ++i) out[i] = i < nodes.size() ? nodes[i] : nullptr;
  return hand_back(count, std::min(*count, nodes.size()));
}

int list_edges(const std::vector<GraphEdge>& edges, Node** from, Node** to, abi::EdgeData* data, std::size_t* count) {
  if (count == nullptr) return kInvalidValue;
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

int get_graph_nodes(Graph* graph, Node** out, std::size_t* count) {
  return Handles<Graph>::find(graph) == nullptr ? kInvalidValue : list_nodes(graph->nodes, out, count);
}

int get_root_nodes(Graph* graph, Node** out, std::size_t* count) {
  if (Handles<Graph>::find(graph) == nullptr) return kInvalidValue;
  std::vector<Node*> roots = graph->nodes;
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  return list_nodes(roots, out, count);
}

int get_edges(Graph* graph, Node** from, Node** to, abi::EdgeData* data, std::size_t* count) {
  if (Handles<Graph>::find(graph) == nullptr) return kInvalidValue;
  return list_edges(edges_into(graph->nodes), from, to, data, count);
}

int get_dependencies(Node* node, Node** out, abi::EdgeData* data, std::size_t* count) {
  if (Handles<Node>::find(node) == nullptr) return kInvalidValue;
  return list_edges(edges_into({&node, 1}), out, nullptr, data, count);
}

int get_dependents(Node* node, Node** out, abi::EdgeData* data, std::size_t* count) {
  if (Handles<Node>::find(node) == nullptr) return kInvalidValue;
  return list_edges(edges_into(node->graph->nodes, node), nullptr, out, data, count);
}

bool is_node_of(const Graph* graph, const Node* node) {
  return Handles<Node>::find(node) != nullptr && node->graph == graph;
}

template <bool Add>
int change_edges(Graph* graph, Node* const* from, Node* const* to, const abi::EdgeData* data, std::size_t count) {
  if (Handles<Graph>::find(graph) == nullptr || (count > 0 && (from == nullptr || to == nullptr))) return kInvalidValue;
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_node_of(graph, from[i]) || !is_node_of(graph, to[i]) || from[i] == to[i]) return kInvalidValue;
    const bool exists = std::ranges::count(to[i]->dependencies, from[i], &Dependency::node) > 0;
    if (exists == Add) return kInvalidValue;
    if constexpr (Add) {
      to[i]->dependencies.push_back({from[i], data == nullptr ? abi::EdgeData{} : data[i]});
    } else {
      remove_edge(from[i], *to[i]);
    }
  }
  return kSuccess;
}

int get_edges_v1(Graph* graph, Node** from, Node** to, std::size_t* count) {
  return get_edges(graph, from, to, nullptr, count);
}

template <auto Get>
int get_neighbours_v1(Node* node, Node** out, std::size_t* count) {
  return Get(node, out, nullptr, count);
}

template <bool Add>
int change_edges_v1(Graph* graph, Node* const* from, Node* const* to, std::size_t count) {
  return change_edges<Add>(graph, from, to, nullptr, count);
}

}  // namespace

Graph::~Graph() {
  for (const Node* const node : nodes) {
    Handles<Graph>::remove(node->action.child.get());
    Handles<Node>::remove(node);
  }
}

Node* append_node(Graph& graph, NodeAction action, std::vector<Dependency> dependencies) {
  Node* const node = Handles<Node>::add();
  node->graph = &graph;
  node->action = std::move(action);
  node->dependencies = std::move(dependencies);
  graph.nodes.push_back(node);
  return node;
}

std::optional<std::vector<Dependency>> read_dependencies(const Graph& graph, Node* const* nodes,
                                                         const abi::EdgeData* data, std::size_t count) {
  if (count > 0 && nodes == nullptr) return std::nullopt;
  std::vector<Dependency> dependencies;
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_node_of(&graph, nodes[i]) || std::count(nodes, nodes + i, nodes[i]) > 0) return std::nullopt;
    dependencies.push_back({nodes[i], data == nullptr ? abi::EdgeData{} : data[i]});
  }
  return dependencies;
}

std::shared_ptr<Graph> clone_graph(const Graph& graph) {
  auto clone = std::make_shared<Graph>();
  clone->user_objects = graph.user_objects;
  std::unordered_map<const Node*, Node*> copies;
  for (const Node* const node : graph.nodes) {
    Node* const copy = copies[node] = append_node(*clone, node->action, node->dependencies);
    copy->original = node;
    if (node->action.child) copy->action.child = clone_graph(*node->action.child);
  }
  for (Node* const copy : clone->nodes) {
    for (Dependency& dependency : copy->dependencies) dependency.node = copies.at(dependency.node);
  }
  return clone;
}

Node* find_clone(const Graph& clone, const Node* original) {
  const auto found = std::ranges::find(clone.nodes, original, &Node::original);
  return original == nullptr || found == clone.nodes.end() ? nullptr : *found;
}

std::vector<Node*> dependency_order(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> unmet;
  std::unordered_map<const Node*, std::vector<Node*>> dependents;
  std::vector<Node*> order;
  for (Node* const node : graph.nodes) {
    unmet[node] = node->dependencies.size();
    if (node->dependencies.empty()) order.push_back(node);
    for (const Dependency& dependency : node->dependencies) dependents[dependency.node].push_back(node);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (Node* const dependent : dependents[order[i]]) {
      if (--unmet[dependent] == 0) order.push_back(dependent);
    }
  }
  return order;
}

std::vector<StandIn> graph_calls() {
  std::vector<StandIn> calls = {
      call<create_graph>("cudaGraphCreate"),
      call<destroy_graph>("cudaGraphDestroy"),
      call<create_clone>("cudaGraphClone"),
      call<find_node_in_clone>("cudaGraphNodeFindInClone"),
      call<destroy_node>("cudaGraphDestroyNode"),
      call<get_graph_nodes>("cudaGraphGetNodes"),
      call<get_root_nodes>("cudaGraphGetRootNodes"),
      call<get_edges_v1>("cudaGraphGetEdges", 0, kEdgeDataEverywhere),
      call<get_edges>("cudaGraphGetEdges", kEdgeDataEverywhere),
      call<get_edges>("cudaGraphGetEdges_v2"),
      call<get_neighbours_v1<get_dependencies>>("cudaGraphNodeGetDependencies", 0, kEdgeDataEverywhere),
      call<get_dependencies>("cudaGraphNodeGetDependencies", kEdgeDataEverywhere),
      call<get_dependencies>("cudaGraphNodeGetDependencies_v2"),
      call<get_neighbours_v1<get_dependents>>("cudaGraphNodeGetDependentNodes", 0, kEdgeDataEverywhere),
      call<get_dependents>("cudaGraphNodeGetDependentNodes", kEdgeDataEverywhere),
      call<get_dependents>("cudaGraphNodeGetDependentNodes_v2"),
      call<change_edges_v1<true>>("cudaGraphAddDependencies", 0, kEdgeDataEverywhere),
      call<change_edges<true>>("cudaGraphAddDependencies", kEdgeDataEverywhere),
      call<change_edges<true>>("cudaGraphAddDependencies_v2"),
      call<change_edges_v1<false>>("cudaGraphRemoveDependencies", 0, kEdgeDataEverywhere),
      call<change_edges<false>>("cudaGraphRemoveDependencies", kEdgeDataEverywhere),
      call<change_edges<false>>("cudaGraphRemoveDependencies_v2"),
  };
  for (const auto& more : {graph_node_calls(), graph_executable_calls(), user_object_calls()}) {
    calls.insert(calls.end(), more.begin(), more.end());
  }
  return calls;
}

}  // namespace launchcheck::dry
