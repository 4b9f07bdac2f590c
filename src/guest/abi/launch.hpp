#pragma once

// The few CUDA types that a guest reads, so that it builds with no toolkit. A test holds them against CUDA's headers.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "schema/device_attributes.hpp"
#include "schema/launch.hpp"

namespace launchcheck::abi {

struct Extent {
  unsigned x, y, z;

  friend bool operator==(const Extent&, const Extent&) = default;
};

/// CUlaunchAttribute and cudaLaunchAttribute.
struct LaunchAttribute {
  static constexpr int kCooperative = 2;
  static constexpr int kClusterDimension = 4;
  static constexpr int kCarveout = 14;
  static constexpr int kClusterMode = 17;
  static constexpr int kSmemMode = 18;

  int id;
  union alignas(8) {
    int number;
    Extent cluster;
    char space[64];
  };
};

/// CUlaunchConfig and cudaLaunchConfig_t, which differ in the width of one field.
template <typename Bytes>
struct LaunchConfig {
  Extent grid;
  Extent block;
  Bytes dynamic_smem;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};
using DriverConfig = LaunchConfig<unsigned>;
using RuntimeConfig = LaunchConfig<std::size_t>;

/// CUDA_KERNEL_NODE_PARAMS and cudaKernelNodeParams.
struct KernelNode {
  void* function;
  Extent grid;
  Extent block;
  unsigned dynamic_smem;
  void** arguments;
  void** extra;
  void* kernel;  ///< exists only in the driver's second version, where `function` may be null
};

/// CUgraphNodeParams.
struct GraphNode {
  static constexpr int kKernel = 0;
  static constexpr std::size_t kBytes = 256;

  int type;
  int reserved[3];
  KernelNode kernel;
};

/// CUDA_LAUNCH_PARAMS.
struct DriverDeviceLaunch {
  void* function;
  Extent grid;
  Extent block;
  unsigned dynamic_smem;
  void* stream;
  void** arguments;
};

/// cudaLaunchParams, which CUDA 13 dropped.
struct RuntimeDeviceLaunch {
  void* function;
  Extent grid;
  Extent block;
  void** arguments;
  std::size_t dynamic_smem;
  void* stream;
};

/// CUdevResource of type SM. Its size has changed between releases, so this has room to spare.
struct SmResource {
  static constexpr int kType = 1;
  char header[96];
  unsigned sm_count;
  char rest[924];
};

/// CUfunction_attribute. cudaFuncAttribute has the same numbers from 8 to 15.
enum FunctionAttribute : int {
  kMaxThreads = 0,
  kStaticSmem = 1,
  kLocalBytes = 3,
  kRegisters = 4,
  kMaxDynamicSmem = 8,
  kCarveout = 9,
  kClusterMustBeSet = 10,
  kRequiredClusterX = 11,
  kRequiredClusterY = 12,
  kRequiredClusterZ = 13,
  kNonPortableCluster = 14,
  kClusterScheduling = 15,
  kSmemMode = 17,
};
inline constexpr int kRuntimeSmemMode = 16;
/// The release that added that attribute, as CUDA_VERSION numbers it.
inline constexpr int kCudaWithSmemMode = 13040;

/// The tag in a launch's `extra` list before the size of the argument buffer.
inline constexpr std::size_t kBufferSizeTag = 2;

/// What a call says about one launch. It has no padding, so that it can be compared and hashed as bytes.
struct KernelLaunch {
  const void* function = nullptr;
  std::uint64_t dynamic_smem = 0;
  std::int32_t argument_bytes = -1;
  Extent grid{};
  Extent block{};
  Extent cluster{};  ///< all zero if none is given
  bool cooperative = false;
  bool is_node = false;  ///< of a graph, so it runs later
  std::uint8_t smem_mode = kByFunction;
  std::uint8_t cluster_mode = kByFunction;
  std::int8_t carveout = -1;
  std::uint8_t newest_attribute = 0;  ///< 0 for those that every driver since CUDA 13.0 knows
  std::uint16_t context_sms = 0;      ///< of an emulated green context

  friend bool operator==(const KernelLaunch&, const KernelLaunch&) = default;

  void apply(const LaunchAttribute& attribute) {
    using Attribute = LaunchAttribute;
    const auto as_byte = [](int number) { return static_cast<std::uint8_t>(std::min<unsigned>(number, UINT8_MAX)); };
    if (attribute.id == Attribute::kCooperative) cooperative = attribute.number != 0;
    if (attribute.id == Attribute::kClusterDimension) cluster = attribute.cluster;
    if (attribute.id == Attribute::kCarveout)
      carveout = static_cast<std::int8_t>(std::clamp(attribute.number, -1, 100));
    if (attribute.id == Attribute::kClusterMode) cluster_mode = as_byte(attribute.number);
    if (attribute.id == Attribute::kSmemMode) smem_mode = as_byte(attribute.number);
    if (as_byte(attribute.id) >= Attribute::kClusterMode)
      newest_attribute = std::max(newest_attribute, as_byte(attribute.id));
  }
};

struct ArgumentBuffer {
  const char* start = nullptr;
  std::int32_t bytes = -1;
};

/// From the `extra` list of a launch through the driver API.
inline ArgumentBuffer argument_buffer(void** extra) {
  ArgumentBuffer buffer;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto tag = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (tag > kBufferSizeTag) break;
    if (tag != kBufferSizeTag) {
      buffer.start = static_cast<const char*>(extra[1]);
    } else if (extra[1] != nullptr) {
      buffer.bytes = static_cast<std::int32_t>(std::min<std::size_t>(*static_cast<std::size_t*>(extra[1]), INT32_MAX));
    }
  }
  return buffer;
}

/// From the two arguments in which the graph calls take one.
inline LaunchAttribute attribute_from(int id, const void* value) {
  LaunchAttribute attribute{.id = id};
  std::memcpy(attribute.space, value, sizeof attribute.space);
  return attribute;
}

template <typename Bytes>
KernelLaunch launch_from(const LaunchConfig<Bytes>& config, const void* function) {
  KernelLaunch launch{
      .function = function, .dynamic_smem = config.dynamic_smem, .grid = config.grid, .block = config.block};
  for (unsigned i = 0; config.attributes != nullptr && i < config.attribute_count; ++i)
    launch.apply(config.attributes[i]);
  return launch;
}

inline KernelLaunch launch_from(const KernelNode& node) {
  return {.function = node.function,
          .dynamic_smem = node.dynamic_smem,
          .grid = node.grid,
          .block = node.block,
          .is_node = true};
}

template <typename DeviceLaunch>
KernelLaunch cooperative_launch_from(const DeviceLaunch& launch) {
  return {.function = launch.function,
          .dynamic_smem = launch.dynamic_smem,
          .grid = launch.grid,
          .block = launch.block,
          .cooperative = true};
}

}  // namespace launchcheck::abi
