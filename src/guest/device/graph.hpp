#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "guest/abi/graph.hpp"
#include "guest/device/handles.hpp"
#include "guest/device/status.hpp"

namespace launchcheck::dry {

class Graphs;
struct Graph;
struct Node;

/// What a node does.
struct NodeAction {
  abi::NodeParameters parameters{};
  bool has_parameters = true;  ///< not so for a copy or set that came as work alone
  std::function<void()> work;
  abi::KernelLaunch launch;
  Status at_instantiation;  ///< the driver checks a kernel's registers only then
  std::map<int, abi::AttributeValue> attributes;
  std::shared_ptr<Graph> child;
  std::shared_ptr<void> memory;  ///< a free node's, released with the last copy of the node

  explicit NodeAction(abi::NodeType type = abi::NodeType::kEmpty) { parameters.type = type; }
};

struct Dependency {
  Node* node = nullptr;
  abi::EdgeData data{};
};

struct Node {
  Graph* graph = nullptr;
  const Node* original = nullptr;  ///< the node that this is a clone of, which may be gone
  NodeAction action;
  std::vector<Dependency> dependencies;
  bool enabled = true;
};

struct Graph {
  explicit Graph(Graphs& among) : owner(among) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  Node* append(NodeAction action, std::vector<Dependency> dependencies);
  bool holds(const Node* node) const;
  /// Empty if a node is not in this graph, or is given twice. `data` may be null.
  std::optional<std::vector<Dependency>> dependencies_on(Node* const* given, const abi::EdgeData* data,
                                                         std::size_t count) const;
  std::shared_ptr<Graph> clone() const;
  Node* clone_of(const Node* original) const;
  /// Every node after those that it depends on. Nodes in or behind a cycle are left out.
  std::vector<Node*> in_order() const;

  Graphs& owner;
  std::vector<Node*> nodes;
  std::vector<std::shared_ptr<void>> user_objects;  ///< one entry for each reference
};

struct ExecutableGraph {
  std::shared_ptr<Graph> graph;
  std::vector<Node*> order;
  unsigned long long flags = 0;
};

/// The program's hold on a user object. Graphs share `life`, whose end runs the program's destructor.
struct UserObject {
  std::weak_ptr<void> life;
  std::shared_ptr<void> held;
  std::size_t references = 0;
};

class Graphs {
 public:
  std::shared_ptr<Graph> make() { return std::make_shared<Graph>(*this); }
  /// These two say in their last argument what went wrong.
  Status instantiate(const Graph& graph, ExecutableGraph*& executable, abi::Instantiation& parameters);
  static Status update(ExecutableGraph& executable, const Graph& graph, abi::UpdateOutcome& outcome);
  /// The node of an executable graph that was made from `original`, or null.
  Node* executable_node(const void* executable, const Node* original) const;

  Handles<UserObject> user_objects;
  Handles<Node> nodes;
  Handles<Graph> all;
  Handles<ExecutableGraph> executables;
};

}  // namespace launchcheck::dry
