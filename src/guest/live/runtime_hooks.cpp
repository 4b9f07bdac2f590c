#include "guest/common/channel.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/hooks.hpp"
#include "guest/live/observer.hpp"
#include "guest/live/registry.hpp"

namespace launchcheck::guest::hooks {
namespace {

/// `describe` gives the key, which a launch that succeeds has no need of.
template <typename Describe, typename Call>
int observed(const void* function, Describe describe, Call call) {
  enter_runtime(function);
  const int result = call();
  if (leave_runtime(result)) runtime_answered(describe(), result);
  return result;
}

template <typename Call>
int observed(const CallKey& key, Call call) {
  return observed(
      key.function, [&] { return key; }, call);
}

template <typename Call>
int observed(const abi::KernelNode* node, Call call) {
  return node != nullptr ? observed(abi::launch_from(*node), call) : call();
}

template <typename Call>
int observed(const abi::GraphNode* node, Call call) {
  return observed(node != nullptr && node->type == abi::GraphNode::kKernel ? &node->kernel : nullptr, call);
}

__attribute__((cold, noinline)) void plain_launch_answered(Extent grid, Extent block, std::size_t smem, int result) {
  runtime_answered(abi::KernelLaunch{.dynamic_smem = smem, .grid = grid, .block = block}, result);
}

}  // namespace

int runtime_launch(Real<const void*, Extent, Extent, void**, std::size_t, void*> real, const void* function,
                   Extent grid, Extent block, void** arguments, std::size_t smem, void* stream) {
  enter_runtime(function);
  const int result = real(function, grid, block, arguments, smem, stream);
  if (leave_runtime(result)) plain_launch_answered(grid, block, smem, result);
  return result;
}

int stub_launch(Real<const void*, Extent, Extent, void**, std::size_t, void*> real, const void* function, Extent grid,
                Extent block, void** arguments, std::size_t smem, void* stream) {
  expect_chevron_launch();
  return runtime_launch(real, function, grid, block, arguments, smem, stream);
}

int runtime_launch_cooperative(Real<const void*, Extent, Extent, void**, std::size_t, void*> real, const void* function,
                               Extent grid, Extent block, void** arguments, std::size_t smem, void* stream) {
  return observed(
      abi::KernelLaunch{.function = function, .dynamic_smem = smem, .grid = grid, .block = block, .cooperative = true},
      [&] { return real(function, grid, block, arguments, smem, stream); });
}

int runtime_launch_ex(Real<const abi::RuntimeConfig*, const void*, void**> real, const abi::RuntimeConfig* config,
                      const void* function, void** arguments) {
  const auto call = [&] { return real(config, function, arguments); };
  const auto describe = [&] { return abi::launch_from(*config, function); };
  return config != nullptr ? observed(function, describe, call) : call();
}

int runtime_add_node(Real<void*, void*, void*, std::size_t, const abi::KernelNode*> real, void* added, void* graph,
                     void* after, std::size_t count, const abi::KernelNode* node) {
  return observed(node, [&] { return real(added, graph, after, count, node); });
}

int runtime_set_node(Real<void*, const abi::KernelNode*> real, void* handle, const abi::KernelNode* node) {
  return observed(node, [&] { return real(handle, node); });
}

int runtime_set_exec_node(Real<void*, void*, const abi::KernelNode*> real, void* graph, void* handle,
                          const abi::KernelNode* node) {
  return observed(node, [&] { return real(graph, handle, node); });
}

int runtime_launch_on_devices(Real<const abi::RuntimeDeviceLaunch*, unsigned, unsigned> real,
                              const abi::RuntimeDeviceLaunch* launches, unsigned count, unsigned flags) {
  const auto call = [&] { return real(launches, count, flags); };
  return launches != nullptr && count > 0 ? observed(abi::cooperative_launch_from(*launches), call) : call();
}

int runtime_add_any_node(Real<void*, void*, void*, void*, std::size_t, const abi::GraphNode*> real, void* added,
                         void* graph, void* after, void* edges, std::size_t count, const abi::GraphNode* node) {
  return observed(node, [&] { return real(added, graph, after, edges, count, node); });
}

int runtime_set_any_node(Real<void*, const abi::GraphNode*> real, void* handle, const abi::GraphNode* node) {
  return observed(node, [&] { return real(handle, node); });
}

int runtime_set_any_exec_node(Real<void*, void*, const abi::GraphNode*> real, void* graph, void* handle,
                              const abi::GraphNode* node) {
  return observed(node, [&] { return real(graph, handle, node); });
}

int runtime_set_attribute(Real<const void*, int, int> real, const void* function, int attribute, int value) {
  const auto call = [&] { return real(function, attribute, value); };
  const auto key = opt_in_key(function, attribute, value);
  return key ? observed(*key, call) : call();
}

int get_last_error(Real<> real) {
  const int result = real();
  if (result != 0) error_was_fetched();
  return result;
}

int pop_configuration(Real<void*, void*, void*, void*> real, void* grid, void* block, void* smem, void* stream) {
  expect_chevron_launch();
  return real(grid, block, smem, stream);
}

int get_kernel(Real<void**, const void*> real, void** handle, const void* host_function) {
  enter_lookup();
  const int result = real(handle, host_function);
  leave_lookup(host_function);
  if (result == 0) isolated([&] { remember_runtime_handle(*handle, host_function); });
  return result;
}

int register_function(Real<void*, const void*, char*, const char*, int, void*, void*, void*, void*, void*> real,
                      void* module, const void* host_function, char* device_function, const char* symbol, int limit,
                      void* thread, void* block, void* block_size, void* grid_size, void* warp_size) {
  isolated([&] {
    remember_host_function(host_function, symbol);
    add_registration(host_function, symbol);
  });
  return real(module, host_function, device_function, symbol, limit, thread, block, block_size, grid_size, warp_size);
}

int end_registration(Real<void*> real, void* module) {
  isolated(send_registrations);
  return real(module);
}

}  // namespace launchcheck::guest::hooks
