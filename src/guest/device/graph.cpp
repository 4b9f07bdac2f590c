#include "guest/device/graph.hpp"

#include <algorithm>
#include <unordered_map>

namespace launchcheck::dry {
namespace {

/// Why a graph cannot be instantiated, and the node at fault, which is null for a cycle.
std::pair<Status, Node*> refusal_of(const Graph& graph) {
  if (graph.in_order().size() != graph.nodes.size()) return {kBadValue, nullptr};
  for (Node* const node : graph.nodes) {
    const NodeAction& action = node->action;
    if (const Status error = action.child ? refusal_of(*action.child).first : action.at_instantiation)
      return {error, node};
  }
  return {};
}

/// Nodes are paired in the order in which they were added.
abi::UpdateOutcome compare_graph_shapes(const Graph& before, const Graph& after) {
  if (before.nodes.size() != after.nodes.size()) return {abi::UpdateOutcome::kTopologyChanged, nullptr, nullptr};
  std::unordered_map<const Node*, const Node*> pairs;
  for (std::size_t i = 0; i < after.nodes.size(); ++i) pairs[before.nodes[i]] = after.nodes[i];
  const auto paired = [&](const Dependency& a, const Dependency& b) { return pairs[a.node] == b.node; };
  for (std::size_t i = 0; i < after.nodes.size(); ++i) {
    Node* const node = after.nodes[i];
    if (!std::ranges::equal(before.nodes[i]->dependencies, node->dependencies, paired)) {
      return {abi::UpdateOutcome::kTopologyChanged, node, nullptr};
    }
    if (before.nodes[i]->action.parameters.type != node->action.parameters.type) {
      return {abi::UpdateOutcome::kTypeChanged, node, nullptr};
    }
  }
  return {};
}

}  // namespace

Graph::~Graph() {
  for (const Node* const node : nodes) {
    owner.all.remove(node->action.child.get());
    owner.nodes.remove(node);
  }
}

Node* Graph::append(NodeAction action, std::vector<Dependency> dependencies) {
  return nodes.emplace_back(
      owner.nodes.add(std::make_shared<Node>(Node{this, nullptr, std::move(action), std::move(dependencies)})));
}

bool Graph::holds(const Node* node) const { return owner.nodes.has(node) && node->graph == this; }

std::optional<std::vector<Dependency>> Graph::dependencies_on(Node* const* given, const abi::EdgeData* data,
                                                              std::size_t count) const {
  if (count > 0 && given == nullptr) return std::nullopt;
  std::vector<Dependency> dependencies;
  for (std::size_t i = 0; i < count; ++i) {
    if (!holds(given[i]) || std::count(given, given + i, given[i]) > 0) return std::nullopt;
    dependencies.push_back({given[i], data == nullptr ? abi::EdgeData{} : data[i]});
  }
  return dependencies;
}

std::shared_ptr<Graph> Graph::clone() const {
  auto same = owner.make();
  same->user_objects = user_objects;
  std::unordered_map<const Node*, Node*> copies;
  for (const Node* const node : nodes) {
    Node* const copy = copies[node] = same->append(node->action, node->dependencies);
    copy->original = node;
    if (node->action.child) copy->action.child = node->action.child->clone();
  }
  for (Node* const copy : same->nodes) {
    for (Dependency& dependency : copy->dependencies) dependency.node = copies.at(dependency.node);
  }
  return same;
}

Node* Graph::clone_of(const Node* original) const {
  const auto found = std::ranges::find(nodes, original, &Node::original);
  return original == nullptr || found == nodes.end() ? nullptr : *found;
}

std::vector<Node*> Graph::in_order() const {
  std::unordered_map<const Node*, std::size_t> unmet;
  std::unordered_map<const Node*, std::vector<Node*>> dependents;
  std::vector<Node*> order;
  for (Node* const node : nodes) {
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

Status Graphs::instantiate(const Graph& graph, ExecutableGraph*& executable, abi::Instantiation& parameters) {
  constexpr unsigned long long kUploadAtOnce = 2;
  constexpr unsigned long long kAllFlags = 0xff;
  if (parameters.flags > kAllFlags) return kBadValue;
  const auto [error, node] = refusal_of(graph);
  parameters.failed_node = node;
  if (error && node == nullptr) parameters.result = abi::Instantiation::kInvalidStructure;
  if (error) return error;
  executable = executables.add();
  executable->graph = graph.clone();
  executable->order = executable->graph->in_order();
  executable->flags = parameters.flags & ~kUploadAtOnce;
  parameters.result = abi::Instantiation::kDone;
  return kOk;
}

Status Graphs::update(ExecutableGraph& executable, const Graph& graph, abi::UpdateOutcome& outcome) {
  outcome = compare_graph_shapes(*executable.graph, graph);
  if (outcome.result != abi::UpdateOutcome::kDone) return kGraphChanged;
  if (const auto [error, node] = refusal_of(graph); error) {
    outcome = {abi::UpdateOutcome::kFailed, node, nullptr};
    return error;
  }
  const std::shared_ptr<Graph> changed = graph.clone();
  for (std::size_t i = 0; i < changed->nodes.size(); ++i)
    std::swap(executable.graph->nodes[i]->action, changed->nodes[i]->action);
  std::swap(executable.graph->user_objects, changed->user_objects);
  return kOk;
}

Node* Graphs::executable_node(const void* executable, const Node* original) const {
  const ExecutableGraph* const found = executables.find(executable);
  return found != nullptr ? found->graph->clone_of(original) : nullptr;
}

}  // namespace launchcheck::dry
