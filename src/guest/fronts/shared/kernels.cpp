// Loading code, and questions about its kernels.

#include <algorithm>

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/common/recorder.hpp"
#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

using Occupancy = protocol::KernelQuery::Occupancy;

Status load_code(Module** out, std::string file, std::string bytes, bool lazy) {
  if (out == nullptr) return kBadValue;
  const auto number =
      guest::ask(protocol::Code{.binary = file, .bytes = std::move(bytes), .settings = guest::with_jit_settings({})});
  const auto contents = number ? guest::ask(protocol::ModuleQuery{*number}) : std::nullopt;
  return contents ? modules().load(*out, {.number = number, .file = std::move(file)}, *contents, lazy) : kUnanswered;
}

Status load_library(Module** out, const void* image) { return load_image(out, image, true); }
Status load_library_file(Module** out, const char* path) { return load_file(out, path, true); }

/// Cache and bank preferences change no verdict.
Status set_preference(const void* function, unsigned config, unsigned last) {
  Kernel* kernel = nullptr;
  const Status error = modules().load_kernel(kernel, function);
  return error || config <= last ? error : kBadValue;
}

Status set_kernel_banks(const void* function, unsigned config) { return set_preference(function, config, 2); }

/// `query` gets the kernel's attributes, and all of `launch` but its grid.
template <typename Result>
Status occupancy_of(Result* out, const abi::KernelLaunch& launch, protocol::KernelQuery query) {
  Kernel* kernel = nullptr;
  if (out == nullptr || launch.block.x == 0 || launch.block.y == 0 || launch.block.z == 0) return kBadValue;
  if (const Status error = modules().load_kernel(kernel, launch.function)) return error;
  query.launch = guest::launch_of(launch, modules().settings(*kernel).attributes);
  query.launch.grid.reset();
  const protocol::KernelFigures* figures = modules().figures(*kernel, query);
  return figures != nullptr ? hand_back(out, static_cast<Result>(figures->occupancy)) : kUnanswered;
}

abi::Extent flat_block(int threads) { return {static_cast<unsigned>(std::max(threads, 0)), 1, 1}; }

Status blocks_per_sm_with_flags(int* blocks, const void* function, int threads, std::size_t smem, unsigned flags) {
  return flags > 1 ? kBadValue : blocks_per_sm(blocks, function, threads, smem);
}

Status available_smem(std::size_t* bytes, const void* function, int blocks, int threads) {
  return occupancy_of(bytes, {.function = function, .block = flat_block(blocks > 0 ? threads : 0)},
                      {.occupancy = Occupancy::kAvailableSmem, .blocks = blocks});
}

}  // namespace

Status load_image(Module** out, const void* image, bool lazy) {
  if (image == nullptr) return kBadValue;
  return load_code(out, guest::file_address(image).value_or(protocol::FileAddress{}).file,
                   std::string(guest::image_bytes(image)), lazy);
}

Status load_file(Module** out, const char* path, bool lazy) {
  if (path == nullptr) return kBadValue;
  auto bytes = guest::code_in_file(path);
  return bytes ? load_code(out, guest::absolute_path(path), std::move(*bytes), lazy) : kNoFile;
}

Status unload_module(Module* module) {
  if (!modules().is_loaded(module)) return kBadHandle;
  modules().unload(*module);
  return kOk;
}

Status find_function(Kernel** out, Module* module, const char* name) {
  if (!modules().is_loaded(module)) return kBadHandle;
  return out != nullptr && name != nullptr ? modules().find(*out, *module, name) : kBadValue;
}

Status count_functions(unsigned* count, const Module* module) {
  return modules().is_loaded(module) ? hand_back(count, static_cast<unsigned>(module->kernels_by_name.size()))
                                     : kBadHandle;
}

Status list_functions(Kernel** out, unsigned most, Module* module) {
  if (!modules().is_loaded(module)) return kBadHandle;
  for (const auto& [name, kernel] : module->kernels_by_name) {
    if (most-- == 0) break;
    if (const Status error = find_function(out++, module, name.c_str())) return error;
  }
  return kOk;
}

Status find_variable(void** address, std::size_t* bytes, Module* module, const char* name) {
  const Variable* variable = nullptr;
  if (!modules().is_loaded(module)) return kBadHandle;
  if (const Status error = name != nullptr ? modules().find_variable(variable, *module, name) : kBadValue) return error;
  hand_back_if_asked(address, variable->memory);
  hand_back_if_asked(bytes, variable->bytes);
  return kOk;
}

Status get_kernel_name(const char** name, const void* function) {
  const Kernel* kernel = modules().find(function);
  return kernel != nullptr ? hand_back(name, kernel->symbol) : no_such_kernel(function);
}

Status get_parameter(const void* function, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  Kernel* kernel = nullptr;
  if (const Status error = modules().load_kernel(kernel, function)) return error;
  const auto& parameters = modules().parameters(*kernel);
  if (index >= parameters.size()) return kBadValue;
  hand_back_if_asked(bytes, parameters[index].bytes);
  return hand_back(offset, parameters[index].offset);
}

Status set_kernel_cache(const void* function, unsigned config) { return set_preference(function, config, 3); }

Status blocks_per_sm(int* blocks, const void* function, int threads, std::size_t smem) {
  return occupancy_of(
      blocks,
      {.function = function, .dynamic_smem = std::min<std::size_t>(smem, UINT32_MAX), .block = flat_block(threads)},
      {.occupancy = Occupancy::kBlocksPerSm});
}

Status cluster_occupancy(int* out, const abi::KernelLaunch& launch, Occupancy figure) {
  return occupancy_of(out, launch, {.occupancy = figure});
}

void add_kernel_calls(Table& table) {
  table.both<"cudaLibraryLoadData", "cuLibraryLoadData", load_library>();
  table.both<"cudaLibraryLoadFromFile", "cuLibraryLoadFromFile", load_library_file>();
  table.both<"cudaLibraryUnload", "cuLibraryUnload", unload_module, kUnsafe>();
  table.both<"cudaLibraryGetKernel", "cuLibraryGetKernel", find_function>();
  table.both<"cudaLibraryGetKernelCount", "cuLibraryGetKernelCount", count_functions>();
  table.both<"cudaLibraryEnumerateKernels", "cuLibraryEnumerateKernels", list_functions>();
  table.both<"cudaLibraryGetGlobal", "cuLibraryGetGlobal", find_variable, kInContext>();
  table.both<"cudaLibraryGetManaged", "cuLibraryGetManaged", find_variable>();
  table.both<"cudaFuncSetCacheConfig", "cuFuncSetCacheConfig", set_kernel_cache>();
  table.both<"cudaFuncSetSharedMemConfig", "cuFuncSetSharedMemConfig", set_kernel_banks>();
  table.both<"cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cuOccupancyMaxActiveBlocksPerMultiprocessor",
             blocks_per_sm, kInContext>();
  table.both<"cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
             "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", blocks_per_sm_with_flags, kInContext>();
  table.both<"cudaOccupancyAvailableDynamicSMemPerBlock", "cuOccupancyAvailableDynamicSMemPerBlock", available_smem,
             kInContext>();
}

}  // namespace launchcheck::dry
