#pragma once

// The emulated device: the GPUs of a dry run, as one process sees them.
//
// It keeps the state behind CUDA's handles, and refuses what a GPU refuses. It knows no error code, no entry point and
// no socket: the fronts decode arguments and turn a Status into their own codes, and a Judge answers what needs the
// program's device code. Nothing here locks, so the caller holds one lock around each call.

#include "guest/device/arrays.hpp"
#include "guest/device/modules.hpp"
#include "guest/device/streams.hpp"

namespace launchcheck::dry {

/// A launch has them one by one, or in one buffer.
struct Arguments {
  void** each = nullptr;
  abi::ArgumentBuffer buffer;
};

class Device {
 public:
  Device(const protocol::EmulatedGpu& gpu, Judge& judge) : kind(gpu), judge_(judge) {}

  /// Has a launch judged and does its work, or adds it to the stream's capture. A launch is recorded even if the
  /// caller has a `refusal` for it, so that the report names it. `chevrons` says that it was written as `<<<>>>`.
  Status launch(const void* handle, const abi::KernelLaunch& launch, const Arguments& arguments, Status refusal = kOk,
                bool chevrons = false);
  /// Stands for a library's kernels, which write `buffers`.
  Status run_unseen_kernels(const void* stream, std::vector<const void*> buffers);

  /// Checks `parameters`, and makes `action` do what they say. A kernel node keeps its attributes.
  Status set_action(NodeAction& action, const abi::NodeParameters& parameters);
  Status launch_graph(const void* executable, const void* stream);

  /// cudaDeviceReset.
  void reset();

  const protocol::EmulatedGpu& kind;

 private:
  Judge& judge_;

 public:
  Contexts contexts{kind};
  Memory memory{kind, contexts, judge_};
  Arrays arrays{contexts, memory};
  Modules modules{kind, contexts, memory, judge_};
  Graphs graphs;
  Streams streams{contexts, graphs, judge_};

 private:
  Status judged(Kernel* kernel, const abi::KernelLaunch& launch, Status refusal, bool chevrons);
  /// These three are all that a kernel does here. Whatever computes its results belongs in run_kernel().
  template <typename Visit>
  void for_each_output(Kernel& kernel, const Arguments& arguments, Visit visit);
  void run_kernel(Module& module, std::span<const void* const> outputs);
  Work kernel_work(Kernel* kernel, const Arguments& arguments);

  Status set_kernel_action(NodeAction& action, abi::KernelLaunch launch, Work work, bool chevrons);
  Status prepare_allocation(abi::AllocationNode& node, Work& work);
  Status prepare_action(NodeAction& action);
  void run_nodes(const std::vector<Node*>& order, const void* handle);

  std::vector<const void*> outputs_;  ///< kept, so that a launch allocates nothing
};

}  // namespace launchcheck::dry
