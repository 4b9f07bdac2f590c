#include "guest/common/recorder.hpp"
#include "guest/live/hooks.hpp"
#include "guest/live/interpose.hpp"
#include "guest/live/launching.hpp"
#include "guest/live/observer.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/registry.hpp"
#include "guest/live/rescue/attributes.hpp"
#include "guest/live/rescue/launch.hpp"
#include "schema/cuda_codes.hpp"

namespace launchcheck::guest::hooks {
namespace {

int answered(CallKey key, void** extra, int result, void* stream = nullptr) {
  key.argument_bytes = abi::argument_buffer(extra).bytes;
  driver_answered(key, result, stream);
  return result;
}

/// `set` makes the call with the node that it is given.
template <typename Node, typename Call>
int node_set(const Node* node, Call set) {
  constexpr bool kIsAny = std::is_same_v<Node, abi::GraphNode>;
  const abi::KernelNode* kernel = nullptr;
  if constexpr (kIsAny) {
    if (node != nullptr && node->type == abi::GraphNode::kKernel) kernel = &node->kernel;
  } else {
    kernel = node;
  }
  if (kernel == nullptr) return set(node);
  CallKey key = abi::launch_from(*kernel);
  if (key.function == nullptr) key.function = kernel->kernel;
  return launched(CallKey(key), kernel->extra, nullptr, [&](void* function) {
    if (function == key.function) return set(node);
    // The fields after these are for a CUkernel, or reserved.
    union {
      char bytes[abi::GraphNode::kBytes];
      abi::GraphNode any;
    } copy{};
    std::memcpy(&copy.any.kernel, kernel, offsetof(abi::KernelNode, kernel));
    copy.any.kernel.function = function;
    if constexpr (kIsAny) return set(&copy.any);
    if constexpr (!kIsAny) return set(&copy.any.kernel);
  });
}

/// After a change of a node's attributes. `source` is the node that has the others.
int node_attributes_answered(void* node, void* source, const abi::LaunchAttribute& changed, int result) {
  std::optional<CallKey> key;
  isolated([&] { key = kernel_node(node, source); });
  if (!key) return result;
  const CallKey before = *key;
  key->apply(changed);
  // A node that is refused for an attribute of another kind, or that stays as it was, needs no record.
  const bool decides = node != source || changed.id == abi::LaunchAttribute::kCooperative ||
                       changed.id == abi::LaunchAttribute::kClusterDimension ||
                       key->newest_attribute != before.newest_attribute;
  return decides ? answered(*key, nullptr, result) : result;
}

/// The old launches take their block and shared memory from earlier calls. One that is refused leaves the old size.
template <typename Change>
int old_setting_answered(void* function, int result, Change change) {
  CallKey key;
  isolated([&] {
    change(key = old_style_launch(function));
    if (result == 0) remember_old_style_launch(key);
  });
  return result == 0 ? result : answered(key, nullptr, result);
}

int old_launch_answered(void* function, int width, int height, int result, void* stream = nullptr) {
  CallKey key;
  isolated([&] { key = old_style_launch(function); });
  key.grid = {static_cast<unsigned>(width), static_cast<unsigned>(height), 1};
  return answered(key, nullptr, result, stream);
}

int attribute_answered(void* function, int attribute, int value, int result) {
  if (result == kSuccess && is_rescuing()) {
    isolated([&] {
      if (attribute_was_set(function, attribute, value)) forget_rescues();
    });
  }
  const auto key = opt_in_key(function, attribute, value);
  return key ? answered(*key, nullptr, result) : result;
}

int resolved(const char* name, void** function, int version, int result) {
  if (result == 0 && function != nullptr && *function != nullptr)
    *function = hooked_entry_point(name, version, *function);
  return result;
}

}  // namespace

void note_if_capture_broke(const char* function, int result) {
  // cudaErrorStreamCaptureUnsupported, Merge, Isolation and Implicit, and cudaErrorCapturedEvent.
  if (result != 900 && result != 902 && (result < 905 || result > 907)) return;
  isolated([&] {
    if (is_watched() && joined_ledger() != nullptr)
      tell(protocol::RefusedCall{getpid(), Stack(nullptr, true).site(), function, result, "", true});
  });
}

int get_proc_address(Real<const char*, void**, int, std::uint64_t> real, const char* name, void** function, int version,
                     std::uint64_t flags) {
  return resolved(name, function, version, real(name, function, version, flags));
}

int get_proc_address_v2(Real<const char*, void**, int, std::uint64_t, void*> real, const char* name, void** function,
                        int version, std::uint64_t flags, void* status) {
  return resolved(name, function, version, real(name, function, version, flags, status));
}

int launch_cooperative(
    Real<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**> real,
    void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned smem,
    void* stream, void** arguments) {
  return launched(
      abi::KernelLaunch{
          .function = function, .dynamic_smem = smem, .grid = {gx, gy, gz}, .block = {bx, by, bz}, .cooperative = true},
      nullptr, stream, [&](void* chosen) { return real(chosen, gx, gy, gz, bx, by, bz, smem, stream, arguments); });
}

int launch_ex(Real<const abi::DriverConfig*, void*, void**, void**> real, const abi::DriverConfig* config,
              void* function, void** arguments, void** extra) {
  const auto launch = [&](void* chosen) { return real(config, chosen, arguments, extra); };
  return config != nullptr ? launched(abi::launch_from(*config, function), extra, config->stream, launch)
                           : launch(function);
}

int launch_on_devices(Real<const abi::DriverDeviceLaunch*, unsigned, unsigned> real,
                      const abi::DriverDeviceLaunch* launches, unsigned count, unsigned flags) {
  const int result = real(launches, count, flags);
  // All must be alike, so the first stands for them.
  return launches != nullptr && count > 0
             ? answered(abi::cooperative_launch_from(*launches), nullptr, result, launches->stream)
             : result;
}

int set_block_shape(Real<void*, int, int, int> real, void* function, int x, int y, int z) {
  return old_setting_answered(function, real(function, x, y, z), [&](CallKey& key) {
    key.block = {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
  });
}

int set_shared_size(Real<void*, unsigned> real, void* function, unsigned bytes) {
  return old_setting_answered(function, real(function, bytes), [&](CallKey& key) { key.dynamic_smem = bytes; });
}

int launch_block(Real<void*> real, void* function) { return old_launch_answered(function, 1, 1, real(function)); }

int launch_grid(Real<void*, int, int> real, void* function, int width, int height) {
  return old_launch_answered(function, width, height, real(function, width, height));
}

int launch_grid_on(Real<void*, int, int, void*> real, void* function, int width, int height, void* stream) {
  return old_launch_answered(function, width, height, real(function, width, height, stream), stream);
}

int add_kernel_node(Real<void*, void*, void*, std::size_t, const abi::KernelNode*> real, void* added, void* graph,
                    void* after, std::size_t count, const abi::KernelNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(added, graph, after, count, chosen); });
}

int add_node(Real<void*, void*, void*, std::size_t, const abi::GraphNode*> real, void* added, void* graph, void* after,
             std::size_t count, const abi::GraphNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(added, graph, after, count, chosen); });
}

int add_node_v2(Real<void*, void*, void*, void*, std::size_t, const abi::GraphNode*> real, void* added, void* graph,
                void* after, void* edges, std::size_t count, const abi::GraphNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(added, graph, after, edges, count, chosen); });
}

int set_node(Real<void*, const abi::KernelNode*> real, void* handle, const abi::KernelNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(handle, chosen); });
}

int set_exec_node(Real<void*, void*, const abi::KernelNode*> real, void* graph, void* handle,
                  const abi::KernelNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(graph, handle, chosen); });
}

int set_any_node(Real<void*, const abi::GraphNode*> real, void* handle, const abi::GraphNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(handle, chosen); });
}

int set_any_exec_node(Real<void*, void*, const abi::GraphNode*> real, void* graph, void* handle,
                      const abi::GraphNode* node) {
  return node_set(node, [&](const auto* chosen) { return real(graph, handle, chosen); });
}

int set_node_attribute(Real<void*, int, const void*> real, void* node, int id, const void* value) {
  const int result = real(node, id, value);
  return value != nullptr ? node_attributes_answered(node, node, abi::attribute_from(id, value), result) : result;
}

int copy_node_attributes(Real<void*, void*> real, void* node, void* source) {
  return node_attributes_answered(node, source, {}, real(node, source));
}

int use_graph(Real<void*, void*, void*, void*, void*> real, void* first, void* second, void* third, void* fourth,
              void* fifth) {
  const int result = real(first, second, third, fourth, fifth);
  if (result == 0) return result;
  note_if_capture_broke("cuGraphInstantiate` or `cuGraphLaunch", result);
  graph_failed(result);
  return result;
}

int set_function_attribute(Real<void*, int, int> real, void* function, int attribute, int value) {
  return attribute_answered(function, attribute, value, real(function, attribute, value));
}

int set_kernel_attribute(Real<int, int, void*, int> real, int attribute, int value, void* kernel, int device) {
  return attribute_answered(kernel, attribute, value, real(attribute, value, kernel, device));
}

}  // namespace launchcheck::guest::hooks
