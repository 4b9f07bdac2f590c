#pragma once

// Finds the launches that a program makes only after it has tested the device.
//
// What is known of the device flows along a graph: from a query such as `properties.major`, through variables,
// arguments and results, into the condition of an `if`, and from there to all the code that this `if` holds or can
// leave early. The graph goes by names and knows no types, so it errs towards seeing a test, and that only turns an
// error into a warning. The compiler cannot tell us this: it would have to run again for each GPU, and it sees one
// file.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "model/launch_site.hpp"
#include "source/probe.hpp"

namespace launchcheck {

using FlowNode = std::uint64_t;

struct FlowEdge {
  FlowNode from;
  FlowNode to;
  bool ends_program = false;  ///< from a test whose other outcome is to exit, abort or throw
};

/// One file's part of the graph.
struct DeviceFlow {
  std::vector<FlowEdge> edges;
  std::map<std::size_t, FlowNode> reaching;  ///< for the token of each launch: the tests on the way to it
  std::set<std::string> defined;
  std::set<std::string> called_elsewhere;  ///< the project's own functions, declared here but not defined
};

/// `file` tells this file's names from those of any other.
DeviceFlow device_flow_in(const Code& code, const std::vector<CudaCall>& calls, std::size_t file);

class DeviceTests {
 public:
  /// One of the `unseen` functions counts as a query if its name suggests that.
  DeviceTests(std::vector<FlowEdge> edges, const std::set<std::string>& unseen);

  TestsBefore before(FlowNode launch) const;

 private:
  std::unordered_set<FlowNode> after_device_, after_sizes_, after_opt_in_;
};

}  // namespace launchcheck
