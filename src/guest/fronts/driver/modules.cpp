// Modules, their kernels' attributes, and the linker, whose parts launchcheck has NVIDIA's tools link.

#include <string>

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

Status load_module(Module** out, const void* image) { return load_image(out, image, false); }
Status load_module_file(Module** out, const char* path) { return load_file(out, path, false); }

Status module_of_library(Module** out, Module* library) {
  if (!modules().is_loaded(library)) return kBadHandle;
  const Status error = modules().load_code(library->kernels.front());
  return error ? error : hand_back(out, library);
}

Status module_of_function(Module** out, const void* function) {
  const Kernel* kernel = modules().find(function);
  if (kernel == nullptr) return kBadHandle;
  return modules().is_loaded(kernel->module) ? hand_back(out, kernel->module)
                                             : not_emulated("the module of a kernel that the runtime registered");
}

Status function_of_kernel(Kernel** out, const void* function) {
  Kernel* kernel = modules().find(function);
  return kernel != nullptr ? hand_back(out, kernel) : kBadHandle;
}

Status function_is_loaded(int* state, const void* function) {
  return modules().find(function) != nullptr ? hand_back(state, 1) : kBadHandle;
}
Status load_function(const void* function) { return set_kernel_cache(function, 0); }

Status function_attribute(int* value, int attribute, const void* function) {
  Modules::Attributes all{};
  if (const Status error = modules().attributes(all, function)) return error;
  const int newest = emulated().cuda >= abi::kCudaWithSmemMode ? abi::kSmemMode : abi::kClusterScheduling;
  return attribute >= 0 && attribute <= newest ? hand_back(value, all[static_cast<std::size_t>(attribute)]) : kBadValue;
}

Status set_driver_attribute(const void* function, int attribute, int value) {
  return modules().set_attribute(function, attribute, value);
}

Status kernel_attribute(int* value, int attribute, const void* kernel, int gpu) {
  return on_gpu(gpu, [&] { return function_attribute(value, attribute, kernel); });
}

Status set_kernel_attribute(int attribute, int value, const void* kernel, int gpu) {
  return on_gpu(gpu, [&] { return set_driver_attribute(kernel, attribute, value); });
}

Status set_cache_on_gpu(const void* kernel, unsigned config, int gpu) {
  return on_gpu(gpu, [&] { return set_kernel_cache(kernel, config); });
}

struct Linker {
  protocol::Link link;
  std::string result;
};

Handles<Linker>& linkers() { return lasting_state<Handles<Linker>>(); }

/// The logs of a linker that has nothing to say are empty.
void answer_options(unsigned count, const int* options, void** values) {
  enum Option : int { kInfoLog = 3, kInfoLogBytes, kErrorLog, kErrorLogBytes };
  for (unsigned i = 0; options != nullptr && values != nullptr && i < count; ++i) {
    if ((options[i] == kInfoLog || options[i] == kErrorLog) && values[i] != nullptr)
      *static_cast<char*>(values[i]) = '\0';
  }
}

Status create_linker(unsigned count, const int* options, void** values, Linker** linker) {
  if (linker == nullptr) return kBadValue;
  answer_options(count, options, values);
  return hand_back(linker, linkers().add());
}

Status add_part(Linker* linker, int type, const char* data, std::size_t bytes) {
  if (!linkers().has(linker)) return kBadHandle;
  if (data == nullptr || type < 0) return kBadValue;
  linker->link.parts.emplace_back(data, bytes);
  return kOk;
}

Status add_part_file(Linker* linker, int type, const char* path) {
  if (path == nullptr) return kBadValue;
  const auto bytes = guest::code_in_file(path);
  return bytes ? add_part(linker, type, bytes->data(), bytes->size()) : kNoFile;
}

Status complete_link(Linker* linker, const void** image, std::size_t* bytes) {
  if (!linkers().has(linker) || !linker->result.empty()) return kBadHandle;
  if (image == nullptr) return kBadValue;
  auto linked = guest::ask(linker->link);
  if (!linked || linked->empty()) return kBadImage;
  linker->result = std::move(*linked);
  hand_back_if_asked(bytes, linker->result.size());
  return hand_back(image, linker->result.c_str());
}

Status destroy_linker(const Linker* linker) { return linkers().remove(linker) ? kOk : kBadHandle; }

}  // namespace

void add_module_calls(Table& table) {
  table.driver<"cuModuleLoad", load_module_file, kInContext>();
  table.driver<"cuModuleLoadData", load_module, kInContext>();
  table.driver<"cuModuleLoadDataEx", load_module, kInContext>();
  table.driver<"cuModuleLoadFatBinary", load_module, kInContext>();
  table.driver<"cuModuleUnload", unload_module, kUnsafe>();
  table.driver<"cuModuleGetFunction", find_function>();
  table.driver<"cuModuleGetFunctionCount", count_functions>();
  table.driver<"cuModuleEnumerateFunctions", list_functions>();
  table.driver<"cuModuleGetGlobal_v2", find_variable>();
  table.driver<"cuLibraryGetModule", module_of_library, kInContext>();
  table.driver<"cuFuncGetModule", kRefusingZero<1, kBadValue, module_of_function>>();
  table.driver<"cuKernelGetLibrary", module_of_function>();
  table.driver<"cuKernelGetFunction", function_of_kernel, kInContext>();
  table.driver<"cuFuncIsLoaded", function_is_loaded>();
  table.driver<"cuFuncLoad", load_function>();
  table.driver<"cuFuncGetName", kRefusingZero<1, kBadValue, get_kernel_name>>();
  table.driver<"cuKernelGetName", kRefusingZero<1, kBadValue, get_kernel_name>>();
  table.driver<"cuFuncGetParamInfo", kRefusingZero<0, kBadValue, get_parameter>>();
  table.driver<"cuKernelGetParamInfo", kRefusingZero<0, kBadValue, get_parameter>, kInContext>();
  table.driver<"cuFuncGetAttribute", function_attribute>();
  table.driver<"cuFuncSetAttribute", set_driver_attribute>();
  table.driver<"cuKernelGetAttribute", kernel_attribute>();
  table.driver<"cuKernelSetAttribute", set_kernel_attribute>();
  table.driver<"cuKernelSetCacheConfig", set_cache_on_gpu>();
  table.driver<"cuLinkCreate_v2", create_linker, kInContext>();
  table.driver<"cuLinkAddData_v2", add_part>();
  table.driver<"cuLinkAddFile_v2", add_part_file>();
  table.driver<"cuLinkComplete", complete_link>();
  table.driver<"cuLinkDestroy", destroy_linker>();
}

}  // namespace launchcheck::dry
