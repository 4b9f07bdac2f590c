// The kernels and variables that nvcc's code registers, their attributes, and launches.

#include <cstring>

#include "guest/common/channel.hpp"
#include "guest/fronts/runtime/runtime.hpp"

namespace launchcheck::dry {
namespace {

Module* register_fat_binary(const void* wrapper) { return &modules().add({wrapper}); }
void end_registration(Module* /*module*/) { guest::send_registrations(); }
void unregister_fat_binary(Module* module) { modules().unload(*module); }

void register_function(Module* module, const void* host_function, char* /*device_function*/, const char* symbol) {
  modules().add_kernel(*module, host_function, symbol);
  guest::add_registration(host_function, symbol);
}

void register_variable(Module* module, const char* symbol, const char* /*device_address*/, const char* name,
                       int /*external*/, std::size_t bytes) {
  modules().add_variable(symbol, {module, name, bytes});
}

/// Host code reaches a managed variable through a pointer, which this fills in.
void register_managed_variable(Module* module, void** pointer, const char* /*device_address*/, const char* name,
                               int /*external*/, std::size_t bytes) {
  *pointer = modules().add_variable(nullptr, {.module = module, .name = name, .bytes = bytes, .is_managed = true});
}

/// Host code calls this before it first uses a managed variable.
char load_managed_variables(Module* module) {
  modules().load_managed_variables(*module);
  return 1;
}

Status get_kernel(Kernel** handle, const void* function) {
  Kernel* kernel = modules().find(function);
  return kernel != nullptr ? hand_back(handle, kernel) : kNullKernel;
}

Status get_function(Kernel** handle, const void* function) {
  Kernel* kernel = modules().find(function);
  hand_back_if_asked(handle, kernel);
  return kernel != nullptr ? kOk : no_such_kernel(function);
}

/// cudaFuncAttributes. Runtimes before 12 have it only up to `carveout`.
struct FunctionAttributes {
  std::size_t static_smem, constant_bytes, local_bytes;
  int max_threads, registers, ptx_target, binary_target, caches_all, max_dynamic_smem, carveout;
  int cluster_must_be_set, cluster_x, cluster_y, cluster_z, cluster_policy, non_portable_cluster;
};

template <std::size_t Bytes>
Status get_function_attributes(void* out, const void* function) {
  Modules::Attributes all{};
  if (const Status error = out == nullptr ? kBadValue : modules().attributes(all, function)) return error;
  FunctionAttributes attributes{.static_smem = static_cast<std::size_t>(all[abi::kStaticSmem]),
                                .local_bytes = static_cast<std::size_t>(all[abi::kLocalBytes]),
                                .max_threads = all[abi::kMaxThreads],
                                .non_portable_cluster = all[abi::kNonPortableCluster]};
  // From the registers to the cluster's depth, the two have one order.
  std::memcpy(reinterpret_cast<char*>(&attributes) + offsetof(FunctionAttributes, registers), &all[abi::kRegisters],
              (abi::kNonPortableCluster - abi::kRegisters) * sizeof(int));
  std::memcpy(out, &attributes, Bytes);
  return kOk;
}

/// cudaFuncAttribute has CUfunction_attribute's numbers, but for its last.
Status set_function_attribute(const void* function, int attribute, int value) {
  const int same = attribute == abi::kRuntimeSmemMode  ? abi::kSmemMode
                   : attribute < abi::kRuntimeSmemMode ? attribute
                                                       : -1;
  return modules().set_attribute(function, same, value);
}

Status set_attribute_for_gpu(const void* kernel, int attribute, int value, int gpu) {
  return on_gpu(gpu, [&] {
    return modules().find(kernel) != nullptr ? set_function_attribute(kernel, attribute, value) : kBadHandle;
  });
}

struct Configuration {
  abi::Extent grid, block;
  std::size_t smem;
  void* stream;
};

/// A stack, because an argument of one `<<<>>>` launch may make another.
struct PendingConfigurations {
  static constexpr int kDeepest = 16;

  Configuration stack[kDeepest] = {};
  int depth = 0;
  bool just_taken = false;
};

constinit thread_local PendingConfigurations configurations;

unsigned push_configuration(abi::Extent grid, abi::Extent block, std::size_t smem, void* stream) {
  if (configurations.depth == PendingConfigurations::kDeepest) return kRuntimeApi.code_of(kNoMemory);
  configurations.stack[configurations.depth++] = {grid, block, smem, stream};
  return 0;
}

int pop_configuration(abi::Extent* grid, abi::Extent* block, std::size_t* smem, void** stream) {
  if (configurations.depth == 0) {
    kRuntimeApi.failed(kRuntimeApi.code_of(kNoConfiguration));
    return kRuntimeApi.code_of(kNoConfiguration);
  }
  const Configuration& top = configurations.stack[--configurations.depth];
  *grid = top.grid;
  *block = top.block;
  *smem = top.smem;
  *stream = top.stream;
  configurations.just_taken = true;
  return 0;
}

/// A driver that is too old is left for the launch's own verdict to find.
Status runtime_launch(void* stream, const abi::KernelLaunch& launch, void** arguments, Status refusal = kOk) {
  if (!refusal) refusal = contexts().count() == 0 ? check_usable() : start_with_context();
  if (!refusal && contexts().count() > 1 && streams().context_of(stream)->gpu != contexts().gpu_number()) {
    // No verdict, as this has not been measured.
    guest::send_notice(protocol::Notice::Kind::kCaveat,
                       "a kernel was launched into a stream of another GPU than the current one, which CUDA's "
                       "programming guide says fails; call cudaSetDevice with the stream's GPU first");
  }
  return device().launch(stream, launch, {arguments}, refusal, std::exchange(configurations.just_taken, false));
}

template <bool Cooperative, bool PerThread>
Status launch_kernel(const void* function, abi::Extent grid, abi::Extent block, void** arguments, std::size_t smem,
                     void* stream) {
  return runtime_launch(
      stream_meant<PerThread>(stream),
      {.function = function, .dynamic_smem = smem, .grid = grid, .block = block, .cooperative = Cooperative},
      arguments);
}

template <bool PerThread>
Status launch_configured(const abi::RuntimeConfig* config, const void* function, void** arguments) {
  if (config == nullptr) return runtime_launch(nullptr, {.function = function}, nullptr, kBadValue);
  return runtime_launch(stream_meant<PerThread>(config->stream), abi::launch_from(*config, function), arguments);
}

}  // namespace

void add_runtime_kernel_calls(Table& table) {
  using enum protocol::KernelQuery::Occupancy;
  // These two touch only their own thread's state, so they take no lock.
  table.direct<"__cudaPushCallConfiguration", push_configuration>();
  table.direct<"__cudaPopCallConfiguration", pop_configuration>();
  table.bare<"__cudaRegisterFatBinary", register_fat_binary>();
  table.bare<"__cudaRegisterFatBinaryEnd", end_registration>();
  table.bare<"__cudaUnregisterFatBinary", unregister_fat_binary>();
  table.bare<"__cudaRegisterFunction", register_function>();
  table.bare<"__cudaRegisterVar", register_variable>();
  table.bare<"__cudaRegisterManagedVar", register_managed_variable>();
  table.bare<"__cudaInitModule", load_managed_variables>();
  table.runtime<"__cudaGetKernel", get_kernel, kEarly>();
  table.runtime<"cudaGetKernel", get_kernel>();
  table.runtime<"cudaGetFuncBySymbol", get_function>();
  table.runtime<"cudaFuncGetName", get_kernel_name>();
  table.runtime<"cudaFuncGetParamInfo", get_parameter>();
  table.runtime<"cudaFuncGetAttributes", get_function_attributes<offsetof(FunctionAttributes, cluster_must_be_set)>,
                before(kCuda12)>();
  table.runtime<"cudaFuncGetAttributes", get_function_attributes<sizeof(FunctionAttributes)>, since(kCuda12)>();
  table.runtime<"cudaFuncSetAttribute", set_function_attribute>();
  table.runtime<"cudaKernelSetAttributeForDevice", set_attribute_for_gpu>();
  table.runtime<"cudaOccupancyMaxPotentialClusterSize", for_clusters<kLargestCluster, abi::RuntimeConfig>>();
  table.runtime<"cudaOccupancyMaxActiveClusters", for_clusters<kActiveClusters, abi::RuntimeConfig>>();
  table.runtime<"cudaLaunchKernel", launch_kernel<false, false>, kEarly>();
  table.runtime<"cudaLaunchKernel_ptsz", launch_kernel<false, true>, kEarly>();
  table.runtime<"__cudaLaunchKernel", launch_kernel<false, false>, kEarly>();
  table.runtime<"__cudaLaunchKernel_ptsz", launch_kernel<false, true>, kEarly>();
  table.runtime<"cudaLaunchCooperativeKernel", launch_kernel<true, false>, kEarly>();
  table.runtime<"cudaLaunchCooperativeKernel_ptsz", launch_kernel<true, true>, kEarly>();
  table.runtime<"cudaLaunchKernelExC", launch_configured<false>, kEarly>();
  table.runtime<"cudaLaunchKernelExC_ptsz", launch_configured<true>, kEarly>();
}

}  // namespace launchcheck::dry
