#include "guest/live/rescue/code.hpp"

#include <cstring>
#include <map>

#include "guest/common/image.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/recorder.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/rescue/attributes.hpp"

namespace launchcheck::guest {
namespace {

struct RescueCode {
  std::map<std::uint32_t, std::string> replacements;
  std::map<std::pair<std::uint64_t, std::string>, const void*> copies;  ///< by context and cubin
};

const void* owner_of(const void* handle, const void* function) {
  const void* module = module_of(handle);
  if (module == nullptr && handle != function) ask_driver("cuKernelGetLibrary", &module, handle);
  if (module == nullptr) ask_driver("cuFuncGetModule", &module, function);
  return module;
}

bool add_addresses(protocol::KernelCopy& copy, const void* function) {
  const void* module = nullptr;
  if (!copy.variables.empty() && !ask_driver("cuFuncGetModule", &module, function)) return false;
  for (const auto& [name, places] : copy.variables) {
    std::uint64_t address = 0;
    std::size_t bytes = 0;
    if (!ask_driver("cuModuleGetGlobal_v2", &address, &bytes, module, name.c_str())) return false;
    for (const std::uint64_t place : places)
      copy.cubin.replace(place, sizeof address, reinterpret_cast<const char*>(&address), sizeof address);
  }
  return true;
}

bool copy_attributes(const void* function, const void* copy) {
  bool all_taken = true;
  for (const auto which : {abi::kMaxDynamicSmem, abi::kCarveout, abi::kNonPortableCluster, abi::kRequiredClusterX,
                           abi::kRequiredClusterY, abi::kRequiredClusterZ, abi::kClusterScheduling, abi::kSmemMode}) {
    const auto value = function_attribute(function, which);
    if (value != function_attribute(copy, which))
      all_taken &= ask_driver("cuFuncSetAttribute", copy, which, value ? static_cast<int>(*value) : -1);
  }
  return all_taken;
}

}  // namespace

const void* code_to_load(ModuleSource& source, bool is_library) {
  source.image_lasts = is_runtime_image(source.image) && object_holding(source.image);
  const auto device = current_real_device();
  if (!device || (source.image == nullptr && source.path.empty())) return nullptr;
  const bool is_replaceable = !is_library || gpus_are_alike();
  // A program has hundreds of these, and most are never needed.
  if (source.image_lasts) {
    const std::string_view bytes = image_bytes(source.image);
    const auto place = file_address(bytes.data());
    if (!is_replaceable || !place ||
        ask(protocol::LoadNotice{*place, bytes.size(), *device, with_jit_settings({})}) != true)
      return nullptr;
  }
  protocol::Code code = source.image != nullptr
                            ? code_of(source.image)
                            : protocol::Code{.binary = source.path,
                                             .bytes = code_in_file(source.path.c_str()).value_or(""),
                                             .settings = with_jit_settings({})};
  if (!is_replaceable) {
    source.code = ask(code);
    return nullptr;
  }
  auto admission = ask(protocol::Load{std::move(code), *device});
  if (!admission) return nullptr;
  source.code = admission->code;
  source.is_replaced = !admission->replacement.empty();
  if (!source.is_replaced) return nullptr;
  const std::lock_guard held(guest_lock());
  auto& replacements = lasting_state<RescueCode>().replacements;
  return replacements.try_emplace(admission->code, std::move(admission->replacement)).first->second.data();
}

ModuleSource source_of_kernel(const void* handle, const void* function) {
  return source_of(owner_of(handle, function));
}

std::optional<std::uint32_t> code_number(const void* handle, const void* function) {
  const void* module = owner_of(handle, function);
  ModuleSource source = source_of(module);
  if (source.code || !source.image_lasts) return source.code;
  source.code = ask(code_of(source.image));
  remember_module(module, source);
  return source.code;
}

const void* load_copy(protocol::KernelCopy copy, const std::string& symbol, const void* function) {
  if (!add_addresses(copy, function)) return nullptr;
  const std::pair key(context_number(), std::move(copy.cubin));
  std::unique_lock held(guest_lock());
  const auto entry = lasting_state<RescueCode>().copies.try_emplace(key).first;
  const void* loaded = entry->second;
  held.unlock();
  if (const void* module = nullptr; loaded == nullptr) {
    if (!ask_driver("cuModuleLoadData", &module, entry->first.second.data()) ||
        !ask_driver("cuModuleGetFunction", &loaded, module, symbol.c_str()))
      return nullptr;
    held.lock();
    entry->second = loaded;
    held.unlock();
  }
  return copy_attributes(function, loaded) ? loaded : nullptr;
}

}  // namespace launchcheck::guest
