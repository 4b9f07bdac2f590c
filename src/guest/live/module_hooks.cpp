// The driver's calls that load code, and give out its kernels.

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/live/hooks.hpp"
#include "guest/live/observer.hpp"
#include "guest/live/real_driver.hpp"
#include "guest/live/rescue/attributes.hpp"
#include "guest/live/rescue/code.hpp"
#include "guest/live/rescue/launch.hpp"

namespace launchcheck::guest::hooks {
namespace {

enum class Loaded : char { kModule, kLibrary };

/// `load` makes the call with the image that it is given, which is null for the file at `path`.
template <typename Call>
int loaded(Loaded kind, void** module, const void* image, const char* path, Call load) {
  ModuleSource source{image};
  const void* replacement = nullptr;
  isolated([&] {
    if (path != nullptr) source.path = absolute_path(path);
    if (is_rescuing()) replacement = code_to_load(source, kind == Loaded::kLibrary);
  });
  const bool is_replaced = replacement != nullptr && load(replacement) == kSuccess;
  if (replacement != nullptr && !is_replaced) source = {image, std::move(source.path)};
  const int result = is_replaced ? kSuccess : load(image);
  isolated([&] { result == 0 ? remember_module(*module, std::move(source)) : load_failed(result, image, path); });
  return result;
}

}  // namespace

int load_module_file(Real<void**, const char*> real, void** module, const char* path) {
  return loaded(Loaded::kModule, module, nullptr, path, [&](const void* chosen) {
    return chosen != nullptr ? call_driver("cuModuleLoadData", module, chosen) : real(module, path);
  });
}

int load_module(Real<void**, const void*> real, void** module, const void* image) {
  return loaded(Loaded::kModule, module, image, nullptr, [&](const void* chosen) { return real(module, chosen); });
}

int load_module_ex(Real<void**, const void*, unsigned, void*, void*> real, void** module, const void* image,
                   unsigned count, void* options, void* values) {
  return loaded(Loaded::kModule, module, image, nullptr,
                [&](const void* chosen) { return real(module, chosen, count, options, values); });
}

int load_library(Real<void**, const void*, void*, void*, unsigned, void*, void*, unsigned> real, void** library,
                 const void* image, void* jit_options, void* jit_values, unsigned jit_count, void* options,
                 void* values, unsigned count) {
  return loaded(Loaded::kLibrary, library, image, nullptr, [&](const void* chosen) {
    return real(library, chosen, jit_options, jit_values, jit_count, options, values, count);
  });
}

int load_library_file(Real<void**, const char*, void*, void*, unsigned, void*, void*, unsigned> real, void** library,
                      const char* path, void* jit_options, void* jit_values, unsigned jit_count, void* options,
                      void* values, unsigned count) {
  return loaded(Loaded::kLibrary, library, nullptr, path, [&](const void* chosen) {
    return chosen != nullptr ? call_driver("cuLibraryLoadData", library, chosen, jit_options, jit_values, jit_count,
                                           options, values, count)
                             : real(library, path, jit_options, jit_values, jit_count, options, values, count);
  });
}

int get_function(Real<void**, void*, const char*> real, void** function, void* module, const char* name) {
  const int result = real(function, module, name);
  isolated(
      [&] { result == 0 ? remember_driver_kernel(*function, module, name) : lookup_failed(result, module, name); });
  return result;
}

int get_function_of_kernel(Real<void**, void*> real, void** function, void* kernel) {
  const int result = real(function, kernel);
  if (result == 0) isolated([&] { remember_driver_alias(*function, kernel); });
  return result;
}

int get_module_of_library(Real<void**, void*> real, void** module, void* library) {
  const int result = real(module, library);
  if (result == 0) isolated([&] { remember_module(*module, source_of(library)); });
  return result;
}

int unload(Real<void*> real, void* module) {
  code_unloaded();
  isolated([&] {
    if (is_rescuing()) {
      forget_attributes_of(module);
      forget_rescues();
    }
    forget_module(module);
  });
  return real(module);
}

}  // namespace launchcheck::guest::hooks
