#pragma once

// The functions of this folder that a front also needs under arguments of its own.

#include "guest/common/loaded_object.hpp"
#include "guest/fronts/shared/table.hpp"

namespace launchcheck::dry {

/// CUDA 12.3 added forms of the graph calls that take edge data, and CUDA 13's runtime gave them the plain names.
inline constexpr Terms kWithEdgeData = driver_since(12030);

using Uuid = std::array<char, 16>;
Uuid uuid_of(int gpu);
/// Takes "domain:bus:device.function", in which either the domain or the function may be left out; -1 for no GPU.
Status find_by_pci_bus_id(int& gpu, const char* text);
Status get_device_attribute(int* value, int attribute, int gpu);
Status check_context_flags(unsigned flags);
Status reset_device();

Status allocate_device(void** pointer, std::size_t bytes);
Status allocate_managed(void** pointer, std::size_t bytes, unsigned flags);
Status allocate_pitched(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height);
Status copy_bytes(void* to, const void* from, std::size_t bytes, int kind, void* stream);
Status copy_elements(const Copy3D* copy, void* stream);
Status copy_to_array(void* to, std::size_t x, std::size_t y, const void* from, std::size_t bytes, int kind,
                     void* stream);
Status copy_from_array(void* to, const void* from, std::size_t x, std::size_t y, std::size_t bytes, int kind,
                       void* stream);
Status destroy_array(void* handle);

Status load_image(Module** out, const void* image, bool lazy);
Status load_file(Module** out, const char* path, bool lazy);
Status unload_module(Module* module);
Status find_function(Kernel** out, Module* module, const char* name);
Status count_functions(unsigned* count, const Module* module);
Status list_functions(Kernel** out, unsigned most, Module* module);
Status find_variable(void** address, std::size_t* bytes, Module* module, const char* name);
Status get_kernel_name(const char** name, const void* function);
Status get_parameter(const void* function, std::size_t index, std::size_t* offset, std::size_t* bytes);
Status set_kernel_cache(const void* function, unsigned config);
Status blocks_per_sm(int* blocks, const void* function, int threads, std::size_t smem);
Status cluster_occupancy(int* out, const abi::KernelLaunch& launch, protocol::KernelQuery::Occupancy figure);

template <protocol::KernelQuery::Occupancy Figure, typename Config>
Status for_clusters(int* out, const void* function, const Config* config) {
  return config != nullptr ? cluster_occupancy(out, abi::launch_from(*config, function), Figure) : kBadValue;
}

/// Does `work` with the GPU's primary context current.
template <typename Work>
Status on_gpu(int gpu, Work work) {
  if (const Status error = check_gpu(gpu)) return error;
  Context* const own = contexts().current();
  contexts().make_current(&contexts().primary(gpu));
  const Status status = work();
  contexts().make_current(own);
  return status;
}

/// In a per-thread form, the null stream is the thread's own.
template <bool PerThread>
void* stream_meant(void* stream) {
  return PerThread && stream == nullptr ? reinterpret_cast<void*>(Streams::kPerThreadHandle) : stream;
}
Status create_stream(void** out, Context* context, unsigned flags, int priority);
Status create_event(void** out, unsigned flags);
Status time_between_events(float* out, Event* start, Event* end);

Status add_node(Node** out, Graph* graph, Node* const* nodes, const abi::EdgeData* data, std::size_t count,
                abi::NodeParameters* parameters);
Status set_node(Node* node, const abi::NodeParameters* parameters);
Status set_executable_node(void* executable, Node* original, const abi::NodeParameters* parameters);

/// What cuGetProcAddress gives for a name, or null. The dry guest sets it, so that the runtime can hand out the
/// driver's functions without knowing the driver's front.
inline void* (*find_driver_function)(std::string_view name, int version, bool per_thread) = nullptr;
Status give_entry_point(const char* name, void** function, int version, std::uint64_t flags, int* result);

}  // namespace launchcheck::dry
