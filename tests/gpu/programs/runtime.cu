// Usage: runtime SCENARIO. The tests find a launch's line by the comment at its end.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "kernels.cu"
#include "scenario.hpp"

namespace {

float* no_data = nullptr;
void* arguments[] = {&no_data};

void good() {
  for (int i = 0; i < 3; ++i) small<<<1, 32>>>(no_data);
  say(cudaDeviceSynchronize());
}

void checked() {
  hungry<<<1, 1024>>>(no_data);  // fetched
  say(cudaGetLastError());
  small<<<1, 2048>>>(no_data);  // peeked
  say(cudaPeekAtLastError());
  small<<<0, 32>>>(no_data);  // ignored
}

void direct() {
  say(cudaLaunchKernel(hungry, 1, 1024, arguments));  // direct
}

void cooperative() {
  say(cudaLaunchCooperativeKernel(small, 2, 32, arguments));
  say(cudaLaunchCooperativeKernel(small, 1000000, 32, arguments));  // cooperative
}

void cluster() {
  cudaLaunchAttribute pairs{};
  pairs.id = cudaLaunchAttributeClusterDimension;
  pairs.val.clusterDim = {2, 1, 1};
  for (const unsigned blocks : {4, 3}) {
    const cudaLaunchConfig_t config{blocks, 32, 0, nullptr, &pairs, 1};
    say(cudaLaunchKernelEx(&config, small, no_data));  // cluster
  }
}

void capture() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  small<<<1, 32, 0, stream>>>(no_data);
  hungry<<<1, 1024, 0, stream>>>(no_data);  // capture
  say(cudaGetLastError());
  cudaGraph_t graph;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t executable;
  say(cudaGraphInstantiateWithFlags(&executable, graph, 0));
}

// The first error on the way from a kernel node to its launch.
cudaError_t run_node(void (*kernel)(float*), unsigned threads) {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  const cudaKernelNodeParams parameters{reinterpret_cast<void*>(kernel), 1, threads, 0, arguments, nullptr};
  cudaGraphNode_t node;
  if (const auto error = cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters)) return error;
  cudaGraphExec_t executable;
  if (const auto error = cudaGraphInstantiateWithFlags(&executable, graph, 0)) return error;
  if (const auto error = cudaGraphLaunch(executable, nullptr)) return error;
  return cudaDeviceSynchronize();
}

void node_registers() {
  say(run_node(small, 32));
  say(run_node(hungry, 1024));
}

void node_block() {
  say(run_node(small, 32));
  say(run_node(small, 2048));
}

void launch_with_opt_in(int opt_in) {
  say(cudaFuncSetAttribute(small, cudaFuncAttributeMaxDynamicSharedMemorySize, opt_in));
  small<<<1, 32, 80000>>>(no_data);
  say(cudaGetLastError());
}

void launch_many() {
  for (int i = 0; i < 1000; ++i) small<<<1, 32>>>(no_data);
  for (int i = 0; i < 10; ++i) hungry<<<1, 1024>>>(no_data);
  cudaDeviceSynchronize();
}

void threads() {
  std::vector<std::thread> workers;
  for (int i = 0; i < 8; ++i) workers.emplace_back(launch_many);
  for (auto& worker : workers) worker.join();
}

void in_child(void (*work)()) {
  if (fork() == 0) {
    work();
    _exit(0);
  }
  wait(nullptr);
}

// Three processes launch. The idle child inherits its parent's launches, which must not count twice.
void children() {
  in_child(launch_many);  // A forked child can use CUDA only if its parent has not yet.
  launch_many();
  in_child([] {});
  in_child([] { execl("/proc/self/exe", "runtime", "many", nullptr); });
}

void die(int signal) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  launch_many();
  std::raise(signal);
}

void exit_with_7() {
  launch_many();
  std::exit(7);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"good", good},
                       {"checked", checked},
                       {"direct", direct},
                       {"cooperative", cooperative},
                       {"cluster", cluster},
                       {"capture", capture},
                       {"node-registers", node_registers},
                       {"node-block", node_block},
                       {"opt-in", [] { launch_with_opt_in(80000); }},
                       {"refused-opt-in", [] { launch_with_opt_in(400000); }},
                       {"many", launch_many},
                       {"threads", threads},
                       {"children", children},
                       {"crash", [] { die(SIGSEGV); }},
                       {"kill", [] { die(SIGKILL); }},
                       {"exit", exit_with_7}},
                      argc > 1 ? argv[1] : "");
}
