#pragma once

// The runtime's graph types. A test holds them against CUDA's headers.

#include <cstddef>

#include "guest/abi/launch.hpp"
#include "guest/abi/memory.hpp"

namespace launchcheck::abi {

/// cudaGraphNodeType.
enum class NodeType : int {
  kKernel = 0,
  kCopy = 1,
  kSet = 2,
  kHost = 3,
  kChild = 4,
  kEmpty = 5,
  kWait = 6,
  kRecord = 7,
  kAllocate = 10,
  kFree = 11,
};

/// cudaHostNodeParams.
struct HostNode {
  void (*function)(void*);
  void* data;
};

/// cudaMemAllocNodeParams.
struct AllocationNode {
  char pool_and_access[104];
  std::size_t bytes;
  void* pointer;
};

/// cudaMemcpyNodeParams.
struct CopyNode {
  int reserved[4];
  dry::Copy3D parameters;
};

/// cudaGraphNodeParams.
struct NodeParameters {
  NodeType type;
  int reserved[3];
  union {
    char space[240];
    KernelNode kernel;
    CopyNode copy;
    dry::Set2D set;
    HostNode host;
    void* handle;  ///< a child graph, an event, or the memory to free
    AllocationNode allocation;
  };
};

/// The size of the struct that the calls for one type of node take.
constexpr std::size_t parameter_bytes(NodeType type) {
  switch (type) {
    case NodeType::kKernel:
      return offsetof(KernelNode, kernel);
    case NodeType::kCopy:
      return sizeof(CopyNode::parameters);
    case NodeType::kSet:
      return sizeof(NodeParameters::set);
    case NodeType::kHost:
      return sizeof(HostNode);
    case NodeType::kAllocate:
      return sizeof(AllocationNode);
    default:
      return sizeof(void*);
  }
}

/// cudaGraphEdgeData.
struct EdgeData {
  unsigned char bytes[8];
};

/// cudaLaunchAttributeValue.
struct AttributeValue {
  char bytes[64];
};

/// cudaGraphInstantiateParams.
struct Instantiation {
  enum Result : int { kDone = 0, kFailed = 1, kInvalidStructure = 2 };

  unsigned long long flags;
  void* upload_stream;
  void* failed_node;
  Result result;
};

/// cudaGraphExecUpdateResultInfo.
struct UpdateOutcome {
  enum Result : int { kDone = 0, kFailed = 1, kTopologyChanged = 2, kTypeChanged = 3 };

  Result result;
  void* node;
  void* from_node;
};

}  // namespace launchcheck::abi
