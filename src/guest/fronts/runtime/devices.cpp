// Choosing a GPU, and its cudaDeviceProp.

#include <algorithm>
#include <cstring>

#include "guest/fronts/runtime/runtime.hpp"

namespace launchcheck::dry {
namespace {

using protocol::DeviceField, protocol::DeviceFigure, protocol::kNoPlace;

/// One version's cudaDeviceProp. Each begins with the name and the UUID.
struct PropertyLayout {
  std::size_t bytes;
  int DeviceField::*offset;
};

constexpr PropertyLayout kProperties11{728, &DeviceField::offset_12};
constexpr PropertyLayout kProperties12{1032, &DeviceField::offset_12};
constexpr PropertyLayout kProperties13{1008, &DeviceField::offset_13};
constexpr std::size_t kDeviceNameBytes = 256;

void write_field(char* properties, const PropertyLayout& layout, const DeviceField& field, int gpu) {
  if (field.*layout.offset == kNoPlace) return;
  auto offset = static_cast<std::size_t>(field.*layout.offset);
  for (const DeviceFigure& figure : field.figures) {
    if (offset + field.width > layout.bytes) return;
    const std::int64_t value = figure.on_gpu(gpu);
    std::memcpy(properties + offset, &value, field.width);  // CUDA 11 and later are little-endian only
    offset += field.width;
  }
}

template <const PropertyLayout& Layout>
Status get_device_properties(char* properties, int gpu) {
  if (properties == nullptr) return kBadValue;
  if (const Status error = check_gpu(gpu)) return error;
  std::memset(properties, 0, Layout.bytes);
  emulated().name.copy(properties, kDeviceNameBytes - 1);
  std::ranges::copy(uuid_of(gpu), properties + kDeviceNameBytes);
  for (const DeviceField& field : emulated().fields) write_field(properties, Layout, field, gpu);
  return kOk;
}

Status get_linear_texture_width(std::size_t* width, const void* format, int gpu) {
  constexpr int kMaxTexture1DLinearWidth = 69;
  if (format == nullptr) return kBadValue;
  int value = 0;
  const Status error = get_device_attribute(&value, kMaxTexture1DLinearWidth, gpu);
  return error ? error : hand_back(width, static_cast<std::size_t>(value));
}

/// A forked child still gets the count that its parent's runtime found.
Status get_device_count(int* count) {
  static constinit bool is_known = false;
  if (const Status error = is_known ? kOk : kRuntimeApi.begin()) return error;
  is_known = true;
  return hand_back(count, contexts().count());
}

Status get_device(int* gpu) { return hand_back(gpu, contexts().gpu_number()); }

Status set_device(int gpu) {
  if (const Status error = check_gpu(gpu)) return error;
  contexts().make_current(&contexts().primary(gpu));
  return kOk;
}

Status choose_device(int* gpu, const void* wanted) { return wanted != nullptr ? get_device(gpu) : kBadValue; }

Status set_valid_devices(const int* gpus, int count) {
  if (count < 0 || (count > 0 && gpus == nullptr)) return kBadValue;
  return std::all_of(gpus, gpus + count, [](int gpu) { return is_gpu(gpu); }) ? kOk : kBadGpuNumber;
}

Status enable_peer(int peer, unsigned flags) { return flags != 0 ? kBadValue : contexts().enable_peer(peer); }
Status disable_peer(int peer) { return contexts().disable_peer(peer); }

Status set_device_flags(unsigned flags) {
  if (const Status error = check_context_flags(flags)) return error;
  contexts().settings().flags = flags;
  return kOk;
}

Status get_device_flags(unsigned* flags) {
  constexpr unsigned kMapHost = 0x08;  // always in force
  return hand_back(flags, contexts().settings().flags | kMapHost);
}

Status init_device(int gpu, unsigned device_flags, unsigned flags) {
  constexpr unsigned kFlagsAreValid = 1;
  if (const Status error = check_gpu(gpu)) return error;
  return flags == kFlagsAreValid ? set_device_flags(device_flags) : kOk;
}

/// Programs ask for this to explain why CUDA did not start. It starts the driver, so a later fork is too late.
Status get_driver_version(int* version) {
  contexts().start();
  return hand_back(version, emulated().cuda);
}

Status get_runtime_version(int* version) { return hand_back(version, runtime_version); }

}  // namespace

void add_runtime_device_calls(Table& table) {
  // CUDA 12's header renames the call to _v2, and its library keeps the plain name for the old struct.
  table.runtime<"cudaGetDeviceProperties", get_device_properties<kProperties11>, before(kCuda13)>();
  table.runtime<"cudaGetDeviceProperties_v2", get_device_properties<kProperties12>, before(kCuda13)>();
  table.runtime<"cudaGetDeviceProperties", get_device_properties<kProperties13>, since(kCuda13) | before(kCuda14)>();
  table.runtime<"cudaDeviceGetTexture1DLinearMaxWidth", get_linear_texture_width>();
  table.runtime<"cudaGetDeviceCount", get_device_count, kEarly>();
  table.runtime<"cudaGetDevice", get_device>();
  table.runtime<"cudaSetDevice", set_device>();
  table.runtime<"cudaChooseDevice", choose_device>();
  table.runtime<"cudaSetValidDevices", set_valid_devices>();
  table.runtime<"cudaDeviceEnablePeerAccess", enable_peer>();
  table.runtime<"cudaDeviceDisablePeerAccess", disable_peer, kUnsafe>();
  table.runtime<"cudaInitDevice", init_device>();
  table.runtime<"cudaSetDeviceFlags", set_device_flags>();
  table.runtime<"cudaGetDeviceFlags", get_device_flags>();
  table.runtime<"cudaDeviceReset", reset_device>();
  table.runtime<"cudaThreadExit", reset_device>();
  table.runtime<"cudaDriverGetVersion", get_driver_version, kEarly>();
  table.runtime<"cudaRuntimeGetVersion", get_runtime_version, kEarly>();
}

}  // namespace launchcheck::dry
