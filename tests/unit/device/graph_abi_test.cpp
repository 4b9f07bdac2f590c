// The guests declare CUDA's structs themselves. Here the compiler holds them against CUDA's headers.

#include <cuda.h>
#include <driver_types.h>

#include "guest/abi/graph.hpp"

namespace launchcheck::abi {

#define SAME_SIZE(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs))
#define SAME_FIELD(ours, field, theirs, their_field) \
  static_assert(offsetof(ours, field) == offsetof(theirs, their_field))
#define SAME_NUMBER(ours, theirs) static_assert(static_cast<int>(ours) == static_cast<int>(theirs))

SAME_SIZE(LaunchAttribute, cudaLaunchAttribute);
SAME_FIELD(LaunchAttribute, space, cudaLaunchAttribute, val);
SAME_SIZE(LaunchAttribute, CUlaunchAttribute);
SAME_FIELD(LaunchAttribute, space, CUlaunchAttribute, value);
SAME_SIZE(RuntimeConfig, cudaLaunchConfig_t);
SAME_FIELD(RuntimeConfig, block, cudaLaunchConfig_t, blockDim);
SAME_FIELD(RuntimeConfig, dynamic_smem, cudaLaunchConfig_t, dynamicSmemBytes);
SAME_FIELD(RuntimeConfig, stream, cudaLaunchConfig_t, stream);
SAME_FIELD(RuntimeConfig, attributes, cudaLaunchConfig_t, attrs);
SAME_FIELD(RuntimeConfig, attribute_count, cudaLaunchConfig_t, numAttrs);
SAME_SIZE(DriverConfig, CUlaunchConfig);
SAME_FIELD(DriverConfig, block, CUlaunchConfig, blockDimX);
SAME_FIELD(DriverConfig, dynamic_smem, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(DriverConfig, stream, CUlaunchConfig, hStream);
SAME_FIELD(DriverConfig, attributes, CUlaunchConfig, attrs);
SAME_FIELD(DriverConfig, attribute_count, CUlaunchConfig, numAttrs);
SAME_FIELD(KernelNode, grid, cudaKernelNodeParams, gridDim);
SAME_FIELD(KernelNode, block, cudaKernelNodeParams, blockDim);
SAME_FIELD(KernelNode, dynamic_smem, cudaKernelNodeParams, sharedMemBytes);
SAME_FIELD(KernelNode, arguments, cudaKernelNodeParams, kernelParams);
SAME_FIELD(KernelNode, extra, cudaKernelNodeParams, extra);
SAME_FIELD(KernelNode, dynamic_smem, CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes);
SAME_FIELD(KernelNode, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
SAME_SIZE(DriverDeviceLaunch, CUDA_LAUNCH_PARAMS);
SAME_FIELD(DriverDeviceLaunch, stream, CUDA_LAUNCH_PARAMS, hStream);
SAME_FIELD(SmResource, sm_count, CUdevResource, sm.smCount);
SAME_NUMBER(SmResource::kType, CU_DEV_RESOURCE_TYPE_SM);
SAME_NUMBER(LaunchAttribute::kCarveout, CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME_FIELD(GraphNode, kernel, CUgraphNodeParams, kernel);
SAME_SIZE(NodeParameters, cudaGraphNodeParams);
SAME_FIELD(NodeParameters, kernel, cudaGraphNodeParams, kernel);
SAME_FIELD(NodeParameters, handle, cudaGraphNodeParams, graph.graph);
SAME_FIELD(NodeParameters, handle, cudaGraphNodeParams, eventWait.event);
SAME_FIELD(NodeParameters, handle, cudaGraphNodeParams, free.dptr);
SAME_FIELD(NodeParameters, copy.parameters, cudaGraphNodeParams, memcpy.copyParams);
SAME_FIELD(NodeParameters, allocation.pointer, cudaGraphNodeParams, alloc.dptr);
SAME_SIZE(HostNode, cudaHostNodeParams);
SAME_FIELD(HostNode, data, cudaHostNodeParams, userData);
SAME_SIZE(AllocationNode, cudaMemAllocNodeParams);
SAME_FIELD(AllocationNode, bytes, cudaMemAllocNodeParams, bytesize);
SAME_FIELD(AllocationNode, pointer, cudaMemAllocNodeParams, dptr);
SAME_SIZE(Instantiation, cudaGraphInstantiateParams);
SAME_FIELD(Instantiation, failed_node, cudaGraphInstantiateParams, errNode_out);
SAME_FIELD(Instantiation, result, cudaGraphInstantiateParams, result_out);
SAME_SIZE(UpdateOutcome, cudaGraphExecUpdateResultInfo);
SAME_FIELD(UpdateOutcome, node, cudaGraphExecUpdateResultInfo, errorNode);
SAME_SIZE(EdgeData, cudaGraphEdgeData);
SAME_SIZE(AttributeValue, cudaLaunchAttributeValue);

static_assert(parameter_bytes(NodeType::kKernel) == sizeof(cudaKernelNodeParams));
static_assert(parameter_bytes(NodeType::kCopy) == sizeof(cudaMemcpy3DParms));
static_assert(parameter_bytes(NodeType::kSet) == sizeof(cudaMemsetParams));

SAME_NUMBER(NodeType::kKernel, cudaGraphNodeTypeKernel);
SAME_NUMBER(NodeType::kCopy, cudaGraphNodeTypeMemcpy);
SAME_NUMBER(NodeType::kSet, cudaGraphNodeTypeMemset);
SAME_NUMBER(NodeType::kHost, cudaGraphNodeTypeHost);
SAME_NUMBER(NodeType::kChild, cudaGraphNodeTypeGraph);
SAME_NUMBER(NodeType::kEmpty, cudaGraphNodeTypeEmpty);
SAME_NUMBER(NodeType::kWait, cudaGraphNodeTypeWaitEvent);
SAME_NUMBER(NodeType::kRecord, cudaGraphNodeTypeEventRecord);
SAME_NUMBER(NodeType::kAllocate, cudaGraphNodeTypeMemAlloc);
SAME_NUMBER(NodeType::kFree, cudaGraphNodeTypeMemFree);
SAME_NUMBER(Instantiation::kInvalidStructure, cudaGraphInstantiateInvalidStructure);
SAME_NUMBER(UpdateOutcome::kTopologyChanged, cudaGraphExecUpdateErrorTopologyChanged);
SAME_NUMBER(UpdateOutcome::kTypeChanged, cudaGraphExecUpdateErrorNodeTypeChanged);
SAME_NUMBER(LaunchAttribute::kCooperative, cudaLaunchAttributeCooperative);
SAME_NUMBER(LaunchAttribute::kClusterDimension, cudaLaunchAttributeClusterDimension);
SAME_NUMBER(kMaxThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME_NUMBER(kStaticSmem, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME_NUMBER(kLocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME_NUMBER(kRegisters, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME_NUMBER(kMaxDynamicSmem, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_NUMBER(kCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
SAME_NUMBER(kClusterMustBeSet, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
SAME_NUMBER(kRequiredClusterX, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
SAME_NUMBER(kRequiredClusterY, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
SAME_NUMBER(kRequiredClusterZ, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
SAME_NUMBER(kNonPortableCluster, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME_NUMBER(kSmCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_NUMBER(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_NUMBER(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kBufferSizeTag == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);

}  // namespace launchcheck::abi
