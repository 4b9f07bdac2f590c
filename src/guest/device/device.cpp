#include "guest/device/device.hpp"

#include <cstring>

namespace launchcheck::dry {
namespace {

/// A node's arguments are not kept, as no kernel runs. A program that asks for them gets room to read and write.
void** scratch_arguments() {
  constexpr std::size_t kLargestArgument = 32768;
  alignas(std::max_align_t) static std::array<char, kLargestArgument> value;
  static std::array<void*, kLargestArgument / sizeof(void*)> arguments;
  if (arguments.front() == nullptr) arguments.fill(value.data());
  return arguments.data();
}

}  // namespace

Status Device::judged(Kernel* kernel, const abi::KernelLaunch& launch, Status refusal, bool chevrons) {
  if (kernel == nullptr && !refusal) refusal = no_such_kernel(launch.function);
  if (const Status error = memory.budget.open_context()) return error;
  if (kernel != nullptr && !kernel->module->was_launched) {
    const std::size_t bytes = modules.variable_bytes(*kernel->module);
    // The context has room for small ones.
    if (const Status error = bytes > Budget::kPage ? memory.budget.keep(kernel->module, {bytes}) : kOk) return error;
  }
  const auto [status, stack] = judge_.launch(kernel, launch, refusal, chevrons);
  if (stack > protocol::kDefaultStack && stack > memory.stacks().each) memory.resize_stacks(stack);
  return status;
}

/// Visits each word among the arguments that may be an address to write to.
template <typename Visit>
void Device::for_each_output(Kernel& kernel, const Arguments& arguments, Visit visit) {
  const auto& [each, buffer] = arguments;
  const auto& parameters = modules.parameters(kernel);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const protocol::Parameter& parameter = parameters[i];
    const bool in_buffer = buffer.start != nullptr && std::int64_t{parameter.offset} + parameter.bytes <= buffer.bytes;
    const char* value = in_buffer         ? buffer.start + parameter.offset
                        : each != nullptr ? static_cast<char*>(each[i])
                                          : nullptr;
    for (std::size_t at = 0; value != nullptr && at + sizeof value <= parameter.writing_bytes; at += sizeof value) {
      const void* word = nullptr;
      std::memcpy(&word, value + at, sizeof word);
      if (memory.may_hold(word)) visit(word);
    }
  }
}

void Device::run_kernel(Module& module, std::span<const void* const> outputs) {
  memory.contents.note_device_work();
  module.was_launched = true;
  for (const char* variable : module.writable_variables) memory.contents.overwrite(variable);
  for (const void* output : outputs) memory.contents.overwrite(output);
}

Work Device::kernel_work(Kernel* kernel, const Arguments& arguments) {
  if (kernel == nullptr) return {};
  std::vector<const void*> outputs;
  for_each_output(*kernel, arguments, [&](const void* word) { outputs.push_back(word); });
  return [this, kernel, outputs = std::move(outputs)] { run_kernel(*kernel->module, outputs); };
}

Status Device::launch(const void* handle, const abi::KernelLaunch& launch, const Arguments& arguments, Status refusal,
                      bool chevrons) {
  Stream* const stream = streams.find(handle);
  const Context* context = stream != nullptr && stream->context != nullptr ? stream->context : contexts.current();
  // Only a green context needs the launch copied, which would cost every other a tenth of its time.
  if (context != nullptr && launch.context_sms != context->sms) {
    abi::KernelLaunch confined = launch;
    confined.context_sms = context->sms;
    return this->launch(handle, confined, arguments, refusal, chevrons);
  }
  Kernel* const kernel = modules.find(launch.function);
  if (!refusal) refusal = streams.check(stream);
  if (!refusal && kernel != nullptr && arguments.each == nullptr && arguments.buffer.start == nullptr &&
      !modules.parameters(*kernel).empty())
    refusal = {kBadValue, "the kernel has parameters, and the launch gives it no arguments"};

  if (stream != nullptr && stream->capture) {
    const std::shared_ptr<Capture> capture = stream->capture;
    NodeAction action;
    const Status status = refusal ? judged(kernel, launch, refusal, chevrons)
                                  : set_kernel_action(action, launch, kernel_work(kernel, arguments), chevrons);
    // Other threads may have run while it was judged.
    Stream* const still = streams.find(handle);
    if (status) capture->is_broken = true;
    if (!status && !refusal && still != nullptr && still->capture == capture)
      streams.capture(*still, std::move(action));
    return status;
  }
  if (const Status error = judged(kernel, launch, refusal, chevrons); error || kernel == nullptr) return error;
  outputs_.clear();
  if (memory.contents.holds_data())
    for_each_output(*kernel, arguments, [&](const void* word) { outputs_.push_back(word); });
  run_kernel(*kernel->module, outputs_);
  return kOk;
}

Status Device::run_unseen_kernels(const void* stream, std::vector<const void*> buffers) {
  memory.budget.forget_expected();
  return streams.enqueue(stream, abi::NodeType::kEmpty, [this, buffers = std::move(buffers)] {
    memory.contents.note_device_work();
    for (const void* buffer : buffers) memory.contents.overwrite(buffer);
  });
}

Status Device::set_kernel_action(NodeAction& action, abi::KernelLaunch launch, Work work, bool chevrons) {
  launch.is_node = true;
  const Status status = judged(modules.find(launch.function), launch, kOk, chevrons);
  if (status && status != kOverResources) return status;
  action.parameters.type = abi::NodeType::kKernel;
  action.parameters.kernel = {const_cast<void*>(launch.function), launch.grid, launch.block,
                              static_cast<unsigned>(launch.dynamic_smem), scratch_arguments()};
  action.launch = launch;
  action.work = std::move(work);
  action.at_instantiation = status;
  return kOk;
}

/// The address is fixed when the node is made, so the memory is taken then, and again if the program has freed it.
Status Device::prepare_allocation(abi::AllocationNode& node, Work& work) {
  if (const Status error = memory.allocate(&node.pointer, node.bytes)) return error;
  work = [this, pointer = node.pointer, bytes = node.bytes] {
    void* again = nullptr;
    if (memory.at(pointer) != nullptr || (!memory.allocate(&again, bytes) && again == pointer)) return;
    memory.free(again);
    judge_.caveat("a graph was launched again after its freed memory had been reused, which a dry run cannot follow");
  };
  return kOk;
}

Status Device::prepare_action(NodeAction& action) {
  using enum abi::NodeType;
  abi::NodeParameters& parameters = action.parameters;
  switch (parameters.type) {
    case kCopy:
      return arrays.prepare_element_copy(parameters.copy.parameters, action.work);
    case kSet:
      return memory.prepare_fill(parameters.set, action.work);
    case kHost:
      return parameters.host.function == nullptr ? kBadValue : kOk;
    case kEmpty:
      return kOk;
    case kWait:
    case kRecord:
      return streams.events.has(parameters.handle) ? kOk : kBadValue;
    case kChild:
      if (const Graph* child = graphs.all.find(parameters.handle)) action.child = child->clone();
      return action.child ? kOk : kBadValue;
    case kAllocate:
      return prepare_allocation(parameters.allocation, action.work);
    case kFree:
      return parameters.handle == nullptr ? kBadValue : kOk;
    default:
      return not_emulated("a conditional or semaphore node in a graph");
  }
}

Status Device::set_action(NodeAction& action, const abi::NodeParameters& parameters) {
  if (parameters.type == abi::NodeType::kKernel) {
    const abi::KernelNode& node = parameters.kernel;
    abi::KernelLaunch launch = action.launch;
    launch.function = node.function;
    launch.grid = node.grid;
    launch.block = node.block;
    launch.dynamic_smem = node.dynamic_smem;
    const Arguments arguments{node.arguments, abi::argument_buffer(node.extra)};
    const bool keeps_arguments = node.arguments == scratch_arguments();
    return set_kernel_action(
        action, launch, keeps_arguments ? action.work : kernel_work(modules.find(node.function), arguments), false);
  }
  NodeAction changed;
  changed.parameters = parameters;
  if (const Status error = prepare_action(changed)) return error;
  action = std::move(changed);
  return kOk;
}

/// The stream is looked up for each node, as another thread may destroy it while a host function runs.
void Device::run_nodes(const std::vector<Node*>& order, const void* handle) {
  for (const Node* const node : order) {
    Stream* const stream = streams.find(handle);
    if (stream == nullptr) return;
    if (!node->enabled) continue;
    const abi::NodeParameters& parameters = node->action.parameters;
    if (node->action.work) {
      node->action.work();
    } else if (const std::shared_ptr<Graph> child = node->action.child) {
      run_nodes(child->in_order(), handle);
    } else if (parameters.type == abi::NodeType::kHost) {
      streams.run_on_host(*stream, [host = parameters.host] { host.function(host.data); });
    } else if (parameters.type == abi::NodeType::kRecord) {
      if (Event* const event = streams.events.find(parameters.handle)) streams.record(*event, *stream);
    }
  }
}

Status Device::launch_graph(const void* executable, const void* stream) {
  if (!graphs.executables.has(executable)) return kBadValue;
  if (const Status error = streams.check_uncaptured(stream)) return error;
  run_nodes(graphs.executables.share(executable)->order, stream);
  return kOk;
}

void Device::reset() {
  streams.reset();
  arrays.reset();
  modules.reset();
  memory.release_all(nullptr);
  contexts.settings() = {};
}

}  // namespace launchcheck::dry
