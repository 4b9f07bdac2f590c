#pragma once

#include <future>

#include "calls.cuh"

__global__ void touch(int* data) {}

inline void nothing(void*) {}
inline void callback(cudaStream_t, cudaError_t, void*) {}

inline void streams() {
  cudaStream_t s, other = new_stream();
  cudaEvent_t start, end;
  cudaLaunchAttributeValue value{};
  ALL("StreamCreate/", &s);
  ALL("StreamCreateWithFlags/StreamCreate", &s, 1);
  ALL("StreamCreateWithPriority", &s, 1, 0);
  ALL("StreamGetFlags", s, &n);
  ALL("StreamGetPriority", s, &n);
  ALL("StreamGetId", s, &size);
  ALL("StreamGetDevice", s, &n);
  ALL("/StreamGetCtx", s, &p);
  ALL("/StreamGetCtx_v2", s, &p, &q);
  ALL("/StreamGetGreenCtx", s, &p);
  ALL("StreamGetAttribute", s, cudaLaunchAttributePriority, &value);
  ALL("StreamSetAttribute", s, cudaLaunchAttributePriority, &value);
  ALL("StreamCopyAttributes", s, other);
  ALL("StreamQuery", s);
  ALL("StreamAddCallback", s, callback, nullptr, 0);
  ALL("LaunchHostFunc", s, nothing, nullptr);
  ALL("StreamSynchronize", s);
  ALL("DeviceSynchronize/CtxSynchronize");
  ALL("/CtxSynchronize_v2", current_context());
  ALL("EventCreate/", &start);
  ALL("EventCreateWithFlags/EventCreate", &start, 0);
  ONE("EventCreateWithFlags/EventCreate", &end, cudaEventInterprocess);
  ONE("EventCreateWithFlags/EventCreate", &end, 0);
  ONE("EventElapsedTime", &n, start, end);
  ALL("EventRecord", start, s);
  ALL("EventRecordWithFlags", end, s, 0);
  ONE("EventRecordWithFlags", end, s, cudaEventRecordExternal);
  ALL("StreamWaitEvent", other, end, 0);
  cudaDeviceSynchronize();
  ALL("EventSynchronize", end);
  ALL("EventQuery", end);
  ALL("EventElapsedTime", &n, start, end);
  ALL("/EventElapsedTime_v2", &n, start, end);
  ALL("EventDestroy/EventDestroy_v2", start);

  cudaGraph_t graph;
  int mode = cudaStreamCaptureModeGlobal;
  ALL("ThreadExchangeStreamCaptureMode", &mode);
  ONE("StreamEndCapture", s, &graph);
  ALL("StreamBeginCapture/StreamBeginCapture_v2", s, cudaStreamCaptureModeRelaxed);
  ONE("StreamBeginCapture/StreamBeginCapture_v2", s, cudaStreamCaptureModeRelaxed);
  ALL("StreamIsCapturing", s, &n);
  ALL("StreamGetCaptureInfo/StreamGetCaptureInfo_v3", s, &n, &size, &graph, &p, nullptr, &other_size);
  ALL("/StreamGetCaptureInfo_v2", s, &n, &size, &graph, &p, &other_size);
  ALL("/StreamGetCaptureInfo", s, &n, &size);
  ALL("StreamUpdateCaptureDependencies/StreamUpdateCaptureDependencies_v2", s, nullptr, nullptr, 0UL, 0);
  ALL("/StreamUpdateCaptureDependencies", s, nullptr, 0UL, 0);
  ALL("StreamEndCapture", s, &graph);
  cudaGraphCreate(&graph, 0);
  ALL("StreamBeginCaptureToGraph", s, graph, nullptr, nullptr, 0UL, cudaStreamCaptureModeRelaxed);
  ONE("StreamEndCapture", s, &graph);
  ALL("StreamDestroy/StreamDestroy_v2", s);
  if (is_driver) return;

  // The call's code, and a thousand times that of ending the capture.
  const auto during = [&](cudaStreamCaptureMode how, unsigned flags, auto work) {
    cudaStreamBeginCapture(s = new_stream(flags), how);
    const int code = work();
    return code + 1000 * cudaStreamEndCapture(s, &graph);
  };
  const auto allocate = [] { return cudaMalloc(&p, 64); };
  const auto elsewhere = [&] { return std::async(std::launch::async, allocate).get(); };
  const auto relaxed = [&] {
    auto own = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&own);
    const int code = allocate();
    cudaThreadExchangeStreamCaptureMode(&own);
    return code;
  };
  cudaStreamCaptureStatus status;
  for (const auto how : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed}) {
    SHOW(during(how, 1, allocate));
    SHOW(during(how, 1, elsewhere));
    SHOW(during(how, 1, relaxed));
    SHOW(during(how, 1, [] { return cudaDeviceSynchronize(); }));
    SHOW(during(how, 1, [&] { return cudaStreamSynchronize(other); }));
    SHOW(during(how, 1, [&] { return cudaStreamSynchronize(0); }));
    SHOW(during(how, 1, [&] { return cudaEventQuery(end); }));
    SHOW(during(how, 0, [&] { return cudaStreamIsCapturing(0, &status); }));
    SHOW(during(how, 1, [&] { return cudaStreamIsCapturing(0, &status); }));
    SHOW(during(how, 0, [&] { return cudaStreamSynchronize(0); }));
    SHOW(during(how, 1, [&] { return cudaMemcpyAsync(room, nullptr, 4, cudaMemcpyDeviceToHost, s); }));
    SHOW(during(how, 1, [&] { return cudaStreamAddCallback(s, callback, nullptr, 0); }));
    SHOW(during(how, 1, [&] { return cudaStreamWaitEvent(s, end); }));
  }
  const auto global = cudaStreamCaptureModeGlobal;
  cudaEventCreate(&start);
  SHOW(during(global, 1, [] { return cudaFree(nullptr); }));
  SHOW(during(global, 1, [] { return cudaFreeHost(nullptr); }));
  SHOW(during(global, 1, [] { return cudaMalloc(&p, 0); }));
  SHOW(during(global, 1, [&] { return cudaEventQuery(start); }));
  SHOW(during(global, 1, [&] { return cudaStreamWaitEvent(s, start); }));
  SHOW(during(global, 1, [&] { return cudaEventRecord(start, new_stream()), cudaStreamWaitEvent(s, start); }));
  SHOW(during(global, 1, [&] { return cudaEventRecord(start, 0), cudaStreamWaitEvent(s, start); }));
  SHOW(during(global, 1, [&] { return cudaEventRecord(start, s); }));
  SHOW(during(global, 1, [&] { return cudaStreamWaitEvent(s, start); }));
  SHOW(cudaStreamWaitEvent(other, start));
  SHOW(cudaEventQuery(start));
  SHOW(during(global, 1, [&] { return cudaMallocAsync(&p, 64, s), cudaFreeAsync(p, s); }));
  SHOW(during(global, 1, [&] { return std::async(std::launch::async, cudaDeviceSynchronize).get(); }));
}

inline void graphs() {
  const auto s = new_stream();
  char *a = device_buffer(), *b = device_buffer();
  const CUcontext context = current_context();
  cudaGraph_t graph, child, clone;
  cudaGraphNode_t empty, kernel, copy, flat, set, host, nested, record, wait, general, node;
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaGraphCreate(&child, 0);
  ALL("GraphCreate", &graph, 0);
  ALL("GraphAddEmptyNode", &empty, graph, nullptr, 0UL);
  ALL("GraphAddEmptyNode", &node, graph, &empty, 1UL);
  ONE("GraphAddEmptyNode", &p, child, &empty, 1UL);
  ALL("GraphNodeGetType", node, &n);
  ALL("GraphGetNodes", graph, nullptr, &size);
  ALL("GraphGetRootNodes", graph, nullptr, &size);
  ALL("GraphGetEdges/GraphGetEdges_v2", graph, nullptr, nullptr, nullptr, &size);
  ALL("/GraphGetEdges", graph, nullptr, nullptr, &size);
  for (const std::string kind : {"GraphNodeGetDependencies", "GraphNodeGetDependentNodes"}) {
    ALL(kind + "/" + kind + "_v2", node, nullptr, nullptr, &size);
    ALL("/" + kind, node, nullptr, &size);
  }
  for (const std::string change : {"GraphRemoveDependencies", "GraphAddDependencies"}) {
    ALL(change + "/" + change + "_v2", graph, &empty, &node, nullptr, 1UL);
    ONE(change + "/" + change + "_v2", graph, &empty, &node, nullptr, 1UL);
  }
  ALL("/GraphRemoveDependencies", graph, &empty, &node, 1UL);
  ALL("/GraphAddDependencies", graph, &empty, &node, 1UL);
  ALL("GraphDestroyNode", node);

  void* arguments[] = {&a};
  CUDA_KERNEL_NODE_PARAMS launch{(CUfunction)touch, 1, 1, 1, 32, 1, 1, 0, arguments};
  if (is_driver) cudaGetFuncBySymbol(&launch.func, (void*)touch);
  const cudaMemcpy3DParms cube{nullptr, {}, {a, 64, 64, 1}, nullptr, {}, {b, 64, 64, 1}, {64, 1, 1}, cudaMemcpyDefault};
  const CUDA_MEMCPY3D solid{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                            .srcDevice = (CUdeviceptr)a,
                            .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                            .dstDevice = (CUdeviceptr)b,
                            .WidthInBytes = 64,
                            .Height = 1,
                            .Depth = 1};
  const void* copying = is_driver ? static_cast<const void*>(&solid) : &cube;
  const cudaMemsetParams fill{a, 0, 1, 1, 64, 1};
  const cudaHostNodeParams function{nothing, nullptr};
  cudaGraphNodeParams any{};
  any.type = cudaGraphNodeTypeHost, any.host = {nothing, nullptr};
  cudaLaunchAttributeValue value{};
  ALL("/GraphAddKernelNode", &kernel, graph, nullptr, 0UL, &launch);
  ALL("/GraphKernelNodeGetParams", kernel, room);
  ALL("/GraphKernelNodeSetParams", kernel, &launch);
  ALL("GraphAddKernelNode/GraphAddKernelNode_v2", &kernel, graph, nullptr, 0UL, &launch);
  ALL("GraphKernelNodeGetParams/GraphKernelNodeGetParams_v2", kernel, room);
  ONE("GraphKernelNodeGetParams/GraphKernelNodeGetParams_v2", empty, room);
  ALL("GraphKernelNodeSetParams/GraphKernelNodeSetParams_v2", kernel, &launch);
  ALL("GraphKernelNodeGetAttribute", kernel, cudaLaunchAttributePriority, &value);
  ALL("GraphKernelNodeSetAttribute", kernel, cudaLaunchAttributePriority, &value);
  ALL("GraphAddMemcpyNode", &copy, graph, nullptr, 0UL, copying, (size_t)context);
  ALL("GraphMemcpyNodeGetParams/", copy, room);
  ALL("GraphMemcpyNodeSetParams", copy, copying);
  ALL("GraphAddMemcpyNode1D/", &flat, graph, nullptr, 0UL, a, b, 64UL, cudaMemcpyDefault);
  ALL("GraphMemcpyNodeSetParams1D/", flat, a, b, 64UL, cudaMemcpyDefault);
  ALL("GraphAddMemsetNode", &set, graph, nullptr, 0UL, &fill, (size_t)context);
  ALL("GraphMemsetNodeGetParams", set, room);
  ALL("GraphMemsetNodeSetParams", set, &fill);
  ALL("GraphAddHostNode", &host, graph, nullptr, 0UL, &function);
  ALL("GraphHostNodeGetParams", host, room);
  ALL("GraphHostNodeSetParams", host, &function);
  ALL("GraphAddChildGraphNode", &nested, graph, nullptr, 0UL, child);
  ALL("GraphChildGraphNodeGetGraph", nested, &p);
  ALL("GraphAddEventRecordNode", &record, graph, nullptr, 0UL, event);
  ALL("GraphEventRecordNodeGetEvent", record, &p);
  ALL("GraphEventRecordNodeSetEvent", record, event);
  ALL("GraphAddEventWaitNode", &wait, graph, nullptr, 0UL, event);
  ALL("GraphEventWaitNodeGetEvent", wait, &p);
  ALL("GraphEventWaitNodeSetEvent", wait, event);
  ALL("/GraphAddNode", &general, graph, nullptr, 0UL, &any);
  ALL("GraphAddNode/GraphAddNode_v2", &general, graph, nullptr, nullptr, 0UL, &any);
  ALL("GraphNodeSetParams", general, &any);
  ALL("GraphClone", &clone, graph);
  ALL("GraphNodeFindInClone", &p, kernel, clone);

  cudaGraphExec_t exec;
  cudaGraphInstantiateParams instantiation{};
  ALL("GraphInstantiate/", &exec, graph, 0);
  ALL("/GraphInstantiate_v2", &exec, graph, nullptr, nullptr, 0UL);
  ALL("GraphInstantiateWithParams", &exec, graph, &instantiation);
  ALL("GraphInstantiateWithFlags", &exec, graph, 0);
  ALL("GraphExecGetFlags", exec, &size);
  ALL("/GraphExecKernelNodeSetParams", exec, kernel, &launch);
  ALL("GraphExecKernelNodeSetParams/GraphExecKernelNodeSetParams_v2", exec, kernel, &launch);
  ALL("GraphExecMemcpyNodeSetParams", exec, copy, copying, (size_t)context);
  ALL("GraphExecMemcpyNodeSetParams1D/", exec, flat, a, b, 64UL, cudaMemcpyDefault);
  ALL("GraphExecMemsetNodeSetParams", exec, set, &fill, (size_t)context);
  ALL("GraphExecHostNodeSetParams", exec, host, &function);
  ALL("GraphExecChildGraphNodeSetParams", exec, nested, child);
  ALL("GraphExecEventRecordNodeSetEvent", exec, record, event);
  ALL("GraphExecEventWaitNodeSetEvent", exec, wait, event);
  ALL("GraphExecNodeSetParams", exec, general, &any);
  ALL("GraphNodeSetEnabled", exec, kernel, 1);
  ONE("GraphNodeSetEnabled", exec, host, 1);
  ALL("GraphNodeGetEnabled", exec, kernel, &n);
  ALL("GraphExecUpdate/GraphExecUpdate_v2", exec, graph, room);
  ONE("GraphExecUpdate/GraphExecUpdate_v2", exec, child, room);
  ALL("/GraphExecUpdate", exec, graph, &p, &n);
  ALL("GraphUpload", exec, s);
  ALL("GraphLaunch", exec, s);
  cudaDeviceSynchronize();
  ALL("GraphExecDestroy", exec);

  cudaMemAllocNodeParams allocation{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice}}, nullptr, 0, 64};
  ALL("GraphAddMemAllocNode", &node, child, nullptr, 0UL, &allocation);
  ALL("GraphMemAllocNodeGetParams", node, room);
  ALL("GraphAddMemFreeNode", &general, child, &node, 1UL, allocation.dptr);
  ALL("GraphMemFreeNodeGetParams", general, &p);
  ONE("GraphClone", &p, child);
  ALL("UserObjectCreate", &p, nullptr, nothing, 9, 1);
  ALL("UserObjectRetain", p, 1);
  ALL("GraphRetainUserObject", graph, p, 1, 0);
  ALL("GraphReleaseUserObject", graph, p, 1);
  ALL("UserObjectRelease", p, 1);
  ALL("GraphDestroy", graph);
}
