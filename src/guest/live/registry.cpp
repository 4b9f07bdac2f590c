#include "guest/live/registry.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "guest/common/isolation.hpp"
#include "guest/common/loaded_object.hpp"

namespace launchcheck::guest {
namespace {

struct DriverKernel {
  const void* module;
  std::string symbol;
};

struct Registry {
  std::unordered_map<const void*, const char*> symbols;  ///< by host function; the text is in the same object
  std::unordered_map<const void*, const void*> host_functions;
  std::unordered_map<const void*, ModuleSource> modules;
  std::unordered_map<const void*, DriverKernel> driver_kernels;
  std::unordered_map<const void*, CallKey> old_style_launches;
};

Registry& registry() { return lasting_state<Registry>(); }

template <typename Map>
void put(Map Registry::*map, const void* key, typename Map::mapped_type value) {
  const std::lock_guard held(guest_lock());
  (registry().*map)[key] = std::move(value);
}

/// A value of zeros and empty strings if the key is unknown.
template <typename Map>
typename Map::mapped_type get(Map Registry::*map, const void* key) {
  const std::lock_guard held(guest_lock());
  const auto found = (registry().*map).find(key);
  return found != (registry().*map).end() ? found->second : typename Map::mapped_type{};
}

}  // namespace

void remember_host_function(const void* host_function, const char* symbol) {
  put(&Registry::symbols, host_function, symbol);
}

void remember_runtime_handle(const void* handle, const void* host_function) {
  put(&Registry::host_functions, handle, host_function);
}

void remember_module(const void* module, ModuleSource source) { put(&Registry::modules, module, std::move(source)); }

void forget_module(const void* module) {
  const std::lock_guard held(guest_lock());
  registry().modules.erase(module);
  std::erase_if(registry().driver_kernels, [&](const auto& entry) { return entry.second.module == module; });
}

void remember_driver_kernel(const void* handle, const void* module, const char* symbol) {
  put(&Registry::driver_kernels, handle, {module, symbol});
}

void remember_driver_alias(const void* function, const void* kernel) {
  const std::lock_guard held(guest_lock());
  auto& kernels = registry().driver_kernels;
  kernels[function] = kernels[kernel];  // in place, as cuDNN asks again for each launch
}

void remember_old_style_launch(const CallKey& key) { put(&Registry::old_style_launches, key.function, key); }

CallKey old_style_launch(const void* function) {
  const CallKey known = get(&Registry::old_style_launches, function);
  return known.function != nullptr ? known : CallKey({.function = function, .grid = {1, 1, 1}, .block = {1, 1, 1}});
}

bool is_unregistered(const void* function) {
  const auto object = object_holding(function);
  const std::lock_guard held(guest_lock());
  const auto& symbols = registry().symbols;
  return object && !symbols.contains(function) &&
         std::ranges::any_of(symbols, [&](const auto& entry) { return object->holds(entry.first); });
}

const void* host_function_of(const void* function) {
  const void* host_function = get(&Registry::host_functions, function);
  return host_function != nullptr ? host_function : function;
}

KernelOrigin runtime_kernel(const void* function) {
  const void* host_function = host_function_of(function);
  const char* symbol = get(&Registry::symbols, host_function);
  // No object holds it any more if its library was closed.
  const auto object = object_holding(symbol != nullptr ? symbol : host_function);
  if (!object) return driver_kernel(function);
  return {symbol != nullptr ? symbol : "", object->path()};
}

KernelOrigin driver_kernel(const void* handle) {
  const DriverKernel kernel = get(&Registry::driver_kernels, handle);
  return {kernel.symbol, binary_of_module(kernel.module)};
}

const void* module_of(const void* handle) { return get(&Registry::driver_kernels, handle).module; }

ModuleSource source_of(const void* module) { return get(&Registry::modules, module); }

std::string binary_of_module(const void* module) {
  const ModuleSource source = source_of(module);
  const auto object = source.image != nullptr ? object_holding(source.image) : std::nullopt;
  return object ? object->path() : source.path;
}

}  // namespace launchcheck::guest
