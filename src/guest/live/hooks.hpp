#pragma once

// Each hook takes the real function, then that function's own arguments. Unless a rescue steps in, it calls it
// exactly once, and returns its result.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "guest/abi/launch.hpp"
#include "guest/abi/signature.hpp"

namespace launchcheck::guest::hooks {

using abi::Extent;

template <typename... Args>
using Real = int (*)(Args...);
template <typename... Args>
using Hook = int(Real<Args...>, Args...);

// The driver API.
Hook<const char*, void**, int, std::uint64_t> get_proc_address;
Hook<const char*, void**, int, std::uint64_t, void*> get_proc_address_v2;
Hook<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**> launch;
Hook<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**> launch_cooperative;
Hook<const abi::DriverConfig*, void*, void**, void**> launch_ex;
Hook<const abi::DriverDeviceLaunch*, unsigned, unsigned> launch_on_devices;
Hook<void*, int, int, int> set_block_shape;
Hook<void*, unsigned> set_shared_size;
Hook<void*> launch_block;
Hook<void*, int, int> launch_grid;
Hook<void*, int, int, void*> launch_grid_on;
Hook<void*, void*, void*, std::size_t, const abi::KernelNode*> add_kernel_node;
Hook<void*, void*, void*, std::size_t, const abi::GraphNode*> add_node;
Hook<void*, void*, void*, void*, std::size_t, const abi::GraphNode*> add_node_v2;
Hook<void*, const abi::KernelNode*> set_node;
Hook<void*, void*, const abi::KernelNode*> set_exec_node;
Hook<void*, const abi::GraphNode*> set_any_node;
Hook<void*, void*, const abi::GraphNode*> set_any_exec_node;
Hook<void*, int, const void*> set_node_attribute;
Hook<void*, void*> copy_node_attributes;
/// Every form of instantiating, updating and launching a graph. Their arguments are at most five, all passed in
/// registers.
Hook<void*, void*, void*, void*, void*> use_graph;
Hook<void*, int, int> set_function_attribute;
Hook<int, int, void*, int> set_kernel_attribute;
Hook<void**, const char*> load_module_file;
Hook<void**, const void*> load_module;
Hook<void**, const void*, unsigned, void*, void*> load_module_ex;
Hook<void**, const void*, void*, void*, unsigned, void*, void*, unsigned> load_library;
Hook<void**, const char*, void*, void*, unsigned, void*, void*, unsigned> load_library_file;
Hook<void**, void*, const char*> get_function;
Hook<void**, void*> get_function_of_kernel, get_module_of_library;
Hook<void*> unload;

/// Tells launchcheck of the call, if `result` says that it broke a stream capture.
__attribute__((cold)) void note_if_capture_broke(const char* function, int result);

/// For a function of up to six integers and pointers, which all travel in registers, that may break a capture.
template <abi::Name Function>
int may_break_capture(Real<void*, void*, void*, void*, void*, void*> real, void* a, void* b, void* c, void* d, void* e,
                      void* f) {
  const int result = real(a, b, c, d, e, f);
  if (result != 0) note_if_capture_broke(Function.letters, result);
  return result;
}

// The runtime API.
Hook<const void*, Extent, Extent, void**, std::size_t, void*> runtime_launch, runtime_launch_cooperative;
/// Only nvcc's stubs call it, for a `<<<>>>` launch.
Hook<const void*, Extent, Extent, void**, std::size_t, void*> stub_launch;
Hook<const abi::RuntimeConfig*, const void*, void**> runtime_launch_ex;
Hook<void*, void*, void*, std::size_t, const abi::KernelNode*> runtime_add_node;
Hook<void*, const abi::KernelNode*> runtime_set_node;
Hook<void*, void*, const abi::KernelNode*> runtime_set_exec_node;
Hook<const abi::RuntimeDeviceLaunch*, unsigned, unsigned> runtime_launch_on_devices;
Hook<void*, void*, void*, void*, std::size_t, const abi::GraphNode*> runtime_add_any_node;
Hook<void*, const abi::GraphNode*> runtime_set_any_node;
Hook<void*, void*, const abi::GraphNode*> runtime_set_any_exec_node;
Hook<const void*, int, int> runtime_set_attribute;
Hook<> get_last_error;
Hook<void*, void*, void*, void*> pop_configuration;
Hook<void**, const void*> get_kernel;
/// The real ones return nothing, and their callers ignore the result.
Hook<void*, const void*, char*, const char*, int, void*, void*, void*, void*, void*> register_function;
Hook<void*> end_registration;

template <auto TheHook>
using Named = std::integral_constant<decltype(TheHook), TheHook>;
template <auto TheHook, auto... Others>
inline constexpr bool kIsAmong = (std::is_same_v<Named<TheHook>, Named<Others>> || ...);

/// Whether programs pass this hook at every launch. The driver's own work leaves the processor's caches cold, so each
/// further function on the way costs more than its instructions do: such a hook is inlined whole where it is entered.
template <auto TheHook>
inline constexpr bool kIsHot =
    kIsAmong<TheHook, launch, runtime_launch, stub_launch, runtime_launch_ex, pop_configuration, get_last_error>;

}  // namespace launchcheck::guest::hooks
