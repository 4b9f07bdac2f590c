// Streams, events, capture and graphs. Prints nothing and returns 0 if all holds, on a real GPU as in a dry run.

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>

static int failures = 0;

static void expect(long long got, long long wanted, const char* what, int line) {
  cudaGetLastError();
  if (got == wanted) return;
  std::printf("line %d: %s is %lld, not %lld\n", line, what, got, wanted);
  ++failures;
}
#define EXPECT(what, wanted) expect((what), (wanted), #what, __LINE__)
#define OK(call) EXPECT(call, cudaSuccess)

__global__ void idle() {}

static std::string trail;
static char letters[] = "abc";
static void note(void* letter) { trail += *static_cast<char*>(letter); }

static void streams_and_events(cudaStream_t stream) {
  cudaStream_t urgent;
  unsigned flags = 0;
  int priority = 0, least = 0, greatest = 0;
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  OK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -100));
  OK(cudaStreamGetFlags(urgent, &flags));
  OK(cudaStreamGetPriority(urgent, &priority));
  EXPECT(flags, cudaStreamNonBlocking);
  EXPECT(priority, greatest);
  OK(cudaStreamDestroy(urgent));
  EXPECT(cudaStreamCreateWithFlags(&urgent, 64), cudaErrorInvalidValue);
  OK(cudaStreamSynchronize(cudaStreamLegacy));
  OK(cudaStreamSynchronize(cudaStreamPerThread));

  cudaEvent_t start, end, untimed;
  float milliseconds = 0;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  EXPECT(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorInvalidResourceHandle);
  OK(cudaEventRecord(start, stream));
  idle<<<1, 32, 0, stream>>>();
  OK(cudaEventRecord(untimed, stream));
  OK(cudaEventRecord(end, stream));
  OK(cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds > 0, true);
  EXPECT(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
}

static void blocked_host_function(cudaStream_t stream) {
  static std::atomic<bool> released{false};
  const auto wait = [](void*) {
    while (!released) std::this_thread::yield();
    trail = "w";
  };
  OK(cudaLaunchHostFunc(stream, wait, nullptr));
  OK(cudaStreamAddCallback(
      stream, [](cudaStream_t, cudaError_t, void* letter) { note(letter); }, letters, 0));
  EXPECT(cudaStreamQuery(stream), cudaErrorNotReady);
  released = true;
  OK(cudaStreamSynchronize(stream));
  EXPECT(trail == "wa", true);
}

static void fork_and_join(cudaStream_t stream, cudaStream_t side, cudaEvent_t event) {
  int *device, *host;
  OK(cudaMalloc(&device, sizeof(int)));
  OK(cudaMallocHost(&host, sizeof(int)));
  *host = 0;
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMemsetAsync(device, 1, sizeof(int), stream));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  OK(cudaStreamGetCaptureInfo(side, &status, nullptr));
  EXPECT(status, cudaStreamCaptureStatusActive);
  idle<<<1, 32, 0, side>>>();
  idle<<<2, 32, 0, stream>>>();
  OK(cudaEventRecord(event, side));
  OK(cudaStreamWaitEvent(stream, event));
  OK(cudaMemcpyAsync(host, device, sizeof(int), cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  size_t count = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &count));
  EXPECT(count, 4);
#if CUDART_VERSION >= 13000
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
#else
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
#endif
  EXPECT(count, 4);
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(cudaGraphDestroy(graph));
  EXPECT(*host, 0);
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(*host, 0x01010101);
  OK(cudaGraphExecDestroy(executable));
}

static void failed_captures(cudaStream_t stream, cudaStream_t side, cudaEvent_t event) {
  cudaGraph_t graph;
  EXPECT(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal), cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorIllegalState);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaLaunchHostFunc(stream, note, letters), cudaErrorStreamCaptureInvalidated);
  EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaLaunchHostFunc(cudaStreamLegacy, note, letters), cudaErrorStreamCaptureImplicit);
  EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(side, event));
  idle<<<1, 32, 0, side>>>();
  EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);
}

static void built_graph(cudaStream_t stream) {
  cudaGraph_t graph, child, clone;
  cudaGraphNode_t first, middle, last, inner, kernel;
  const cudaHostNodeParams a{note, letters}, b{note, letters + 1}, c{note, letters + 2};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphCreate(&child, 0));
  OK(cudaGraphAddHostNode(&inner, child, nullptr, 0, &b));
  OK(cudaGraphAddHostNode(&last, graph, nullptr, 0, &c));
  OK(cudaGraphAddHostNode(&first, graph, nullptr, 0, &a));
  OK(cudaGraphAddChildGraphNode(&middle, graph, &first, 1, child));
#if CUDART_VERSION >= 13000
  OK(cudaGraphAddDependencies(graph, &middle, &last, nullptr, 1));
#else
  OK(cudaGraphAddDependencies(graph, &middle, &last, 1));
#endif
  cudaKernelNodeParams launch{reinterpret_cast<void*>(idle), dim3(3), dim3(64), 0, nullptr, nullptr}, read{};
  EXPECT(cudaGraphAddKernelNode(&kernel, graph, &inner, 1, &launch), cudaErrorInvalidValue);
  OK(cudaGraphAddKernelNode(&kernel, graph, &last, 1, &launch));
  OK(cudaGraphKernelNodeGetParams(kernel, &read));
  EXPECT(read.blockDim.x, 64);

  cudaGraphExec_t executable;
  OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  trail.clear();
  const auto run = [&] {
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
  };
  run();
  OK(cudaGraphExecHostNodeSetParams(executable, first, &c));
  launch.gridDim.x = 5;
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  run();
  cudaGraphExecUpdateResultInfo update;
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphExecUpdate(executable, clone, &update));
  run();
  EXPECT(trail == "abccbcabc", true);
  EXPECT(cudaGraphExecUpdate(executable, child, &update), cudaErrorGraphExecUpdateFailure);
  EXPECT(update.result, cudaGraphExecUpdateErrorTopologyChanged);
}

static void memory_nodes_and_user_objects(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphNode_t allocate, release;
  cudaMemAllocNodeParams allocation{};
  allocation.poolProps.allocType = cudaMemAllocationTypePinned;
  allocation.poolProps.location.type = cudaMemLocationTypeDevice;
  allocation.bytesize = 1024;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemAllocNode(&allocate, graph, nullptr, 0, &allocation));
  OK(cudaGraphAddMemFreeNode(&release, graph, &allocate, 1, allocation.dptr));

  static std::atomic<bool> destroyed{false};
  cudaUserObject_t object;
  OK(cudaUserObjectCreate(
      &object, letters, [](void*) { destroyed = true; }, 1, cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaDeviceSynchronize());
  OK(cudaGraphDestroy(graph));
  EXPECT(destroyed, false);
  OK(cudaGraphExecDestroy(executable));
  for (int i = 0; i < 500 && !destroyed; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT(destroyed, true);
}

int main() {
  cudaStream_t stream, side;
  cudaEvent_t event;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamCreate(&side));
  OK(cudaEventCreate(&event));
  streams_and_events(stream);
  blocked_host_function(stream);
  fork_and_join(stream, side, event);
  built_graph(stream);
  memory_nodes_and_user_objects(stream);
  failed_captures(stream, side, event);
  return failures == 0 ? 0 : 1;
}
