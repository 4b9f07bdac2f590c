// What the GPUs say about themselves, and what a program may set on them.

#include <cstdio>
#include <cstdlib>

#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry {
namespace {

constexpr unsigned kStackLimit = 0;

Status get_pci_bus_id(char* text, int length, int gpu) {
  if (text == nullptr || length <= 0) return kBadValue;
  if (const Status error = check_gpu(gpu)) return error;
  const int needed =
      std::snprintf(text, static_cast<std::size_t>(length), "0000:%02X:00.0", protocol::kFirstPciBus + gpu);
  return needed < length ? kOk : kBadValue;
}

Status get_by_pci_bus_id(int* gpu, const char* text) {
  int found = -1;
  if (const Status error = gpu == nullptr ? kBadValue : find_by_pci_bus_id(found, text)) return error;
  return is_gpu(found) ? hand_back(gpu, found) : kBadGpuNumber;
}

Status can_access_peer(int* can, int gpu, int peer) {
  return is_gpu(gpu) && is_gpu(peer) ? hand_back(can, contexts().are_peers(gpu, peer) ? 1 : 0) : kBadGpuNumber;
}

Status get_link_attribute(int* value, int /*attribute*/, int gpu, int peer) {
  return value == nullptr ? kBadValue : gpu == peer ? kBadGpuNumber : can_access_peer(value, gpu, peer);
}

Status get_priority_range(int* least, int* greatest) {
  hand_back_if_asked(least, 0);
  hand_back_if_asked(greatest, Stream::kGreatestPriority);
  return kOk;
}

/// There is no profiler to switch, and no kernel has left lines in a cache.
Status do_nothing() { return kOk; }

Status check_limit(unsigned limit) {
  constexpr unsigned kSyncDepthLimit = 3;
  if (limit >= contexts().settings().limits.size()) return kBadValue;
  return limit == kSyncDepthLimit && emulated().sm >= 90 ? kBadLimit : kOk;
}

Status get_limit(std::size_t* value, unsigned limit) {
  if (const Status error = check_limit(limit)) return error;
  return hand_back(value, limit == kStackLimit ? memory().stacks().each : contexts().settings().limits[limit]);
}

Status set_limit(unsigned limit, std::size_t value) {
  if (const Status error = check_limit(limit)) return error;
  if (limit == kStackLimit) return value > emulated().max_stack ? kBadValue : memory().resize_stacks(value);
  std::size_t& setting = contexts().settings().limits[limit] = value;
  // A GPU takes the heap only for a kernel that calls malloc, but a program that sizes it has one.
  constexpr unsigned kHeapLimit = 2;
  if (limit == kHeapLimit) budget().keep(&setting, {value}, MemoryRole::kContext, true);
  return kOk;
}

Status get_cache_config(unsigned* config) { return hand_back(config, contexts().settings().cache_config); }

Status set_cache_config(unsigned config) {
  constexpr unsigned kPreferEqual = 3;
  if (config > kPreferEqual) return kBadValue;
  contexts().settings().cache_config = config;
  return kOk;
}

Status get_bank_config(unsigned* config) { return hand_back(config, contexts().settings().bank_config); }

Status set_bank_config(unsigned config) {
  constexpr unsigned kEightBytes = 2;
  if (config > kEightBytes) return kBadValue;
  const bool can_change = emulated().sm / 10 == 3;
  if (can_change && config != 0) contexts().settings().bank_config = config;
  return kOk;
}

}  // namespace

Uuid uuid_of(int gpu) {
  Uuid uuid{};
  std::string_view("launchcheck-dry").copy(uuid.data(), uuid.size());
  uuid.back() = static_cast<char>(gpu);
  return uuid;
}

Status find_by_pci_bus_id(int& gpu, const char* text) {
  if (text == nullptr) return kBadValue;
  std::vector<long> numbers;
  for (const char* rest = text;;) {
    char* end = nullptr;
    numbers.push_back(std::strtol(rest, &end, 16));
    if (end == rest) return kBadValue;
    if (*end != ':') break;
    rest = end + 1;
  }
  if (numbers.size() == 2) numbers.insert(numbers.begin(), 0);
  const bool is_ours = numbers.size() == 3 && numbers[0] == 0 && numbers[2] == 0;
  gpu = is_ours ? static_cast<int>(numbers[1] - protocol::kFirstPciBus) : -1;
  return kOk;
}

Status get_device_attribute(int* value, int attribute, int gpu) {
  if (value == nullptr || attribute <= 0) return kBadValue;
  if (const Status error = check_gpu(gpu)) return error;
  const auto found = contexts().attribute(attribute);
  return found ? hand_back(value, static_cast<int>(protocol::DeviceFigure{attribute, *found}.on_gpu(gpu))) : kBadValue;
}

Status check_context_flags(unsigned flags) {
  constexpr unsigned kKnownFlags = 0xff;
  constexpr unsigned kScheduleMask = 0x07;
  const unsigned schedule = flags & kScheduleMask;
  return (flags & ~kKnownFlags) != 0 || (schedule & (schedule - 1)) != 0 ? kBadValue : kOk;
}

Status reset_device() {
  device().reset();
  return kOk;
}

Status give_entry_point(const char* name, void** function, int version, std::uint64_t flags, int* result) {
  constexpr std::uint64_t kPerThreadStream = 2;
  if (name == nullptr || function == nullptr || flags > kPerThreadStream) return kBadValue;
  *function = find_driver_function(name, version < 0 ? emulated().cuda : version, flags == kPerThreadStream);
  hand_back_if_asked(result, *function != nullptr ? 0 : 1);
  return kOk;
}

void add_device_calls(Table& table) {
  table.both<"cudaDeviceGetAttribute", "cuDeviceGetAttribute", get_device_attribute>();
  table.both<"cudaDeviceGetPCIBusId", "cuDeviceGetPCIBusId", get_pci_bus_id>();
  table.both<"cudaDeviceGetByPCIBusId", "cuDeviceGetByPCIBusId", get_by_pci_bus_id>();
  table.both<"cudaDeviceCanAccessPeer", "cuDeviceCanAccessPeer", can_access_peer>();
  table.both<"cudaDeviceGetP2PAttribute", "cuDeviceGetP2PAttribute", get_link_attribute>();
  table.both<"cudaDeviceGetStreamPriorityRange", "cuCtxGetStreamPriorityRange", get_priority_range, kInContext>();
  table.both<"cudaProfilerStart", "cuProfilerStart", do_nothing, kInContext | kUnsafe>();
  table.both<"cudaProfilerStop", "cuProfilerStop", do_nothing, kInContext | kUnsafe>();
  table.both<"cudaCtxResetPersistingL2Cache", "cuCtxResetPersistingL2Cache", do_nothing, kInContext>();
  table.both<"cudaDeviceGetLimit", "cuCtxGetLimit", get_limit, kInContext>();
  table.both<"cudaDeviceSetLimit", "cuCtxSetLimit", set_limit, kInContext | kUnsafe>();
  table.both<"cudaDeviceGetCacheConfig", "cuCtxGetCacheConfig", get_cache_config, kInContext>();
  table.both<"cudaDeviceSetCacheConfig", "cuCtxSetCacheConfig", set_cache_config, kInContext | kUnsafe>();
  table.both<"cudaDeviceGetSharedMemConfig", "cuCtxGetSharedMemConfig", get_bank_config, kInContext>();
  table.both<"cudaDeviceSetSharedMemConfig", "cuCtxSetSharedMemConfig", set_bank_config, kInContext | kUnsafe>();
  // The old names, which CUDA 13 dropped.
  table.runtime<"cudaThreadGetLimit", get_limit>();
  table.runtime<"cudaThreadSetLimit", set_limit, kUnsafe>();
  table.runtime<"cudaThreadGetCacheConfig", get_cache_config>();
  table.runtime<"cudaThreadSetCacheConfig", set_cache_config>();
}

}  // namespace launchcheck::dry
