#pragma once

// The GPU and driver that a dry run emulates, as its guest needs to know them.

#include "protocol/wire.hpp"

namespace launchcheck::protocol {

inline constexpr int kNoPlace = -1;
inline constexpr int kPciBusAttribute = 33;
inline constexpr int kFirstPciBus = 1;
/// The stack that a context starts with, for each thread.
inline constexpr int kDefaultStack = 1024;

struct DeviceFigure {
  int attribute = kNoPlace;  ///< its cudaDeviceAttr
  std::int64_t value = 0;
  LAUNCHCHECK_MEMBERS(attribute, value)

  /// The GPUs differ only in their PCI bus.
  std::int64_t on_gpu(int gpu) const { return value + (attribute == kPciBusAttribute ? gpu : 0); }
};

/// One member of cudaDeviceProp, or attributes that the struct lacks. An array has a figure for each element.
struct DeviceField {
  int offset_12 = kNoPlace;  ///< CUDA 11's struct is the start of CUDA 12's
  int offset_13 = kNoPlace;
  std::vector<DeviceFigure> figures;
  std::size_t width = sizeof(int);
  LAUNCHCHECK_MEMBERS(offset_12, offset_13, figures, width)
};

struct ErrorText {
  int code = 0;
  std::string name;
  std::string message;
  std::string driver_name;
  LAUNCHCHECK_MEMBERS(code, name, message, driver_name)
};

/// What a library keeps on the GPU for one handle.
struct Footprint {
  std::string part;
  std::size_t bytes = 0;
  std::size_t doubt = 0;
  LAUNCHCHECK_MEMBERS(part, bytes, doubt)
};

struct EmulatedGpu {
  std::string name;  ///< as the driver gives it
  int sm = 0;
  std::size_t memory = 0;
  std::size_t max_stack = 0;
  int cuda = 0;                     ///< the newest that the driver supports, as CUDA_VERSION numbers it
  std::vector<DeviceField> fields;  ///< numbers and offsets are driver_types.h's
  std::vector<ErrorText> errors;
  std::size_t resident_threads = 0;
  unsigned sm_count = 0;
  std::string driver;
  int count = 0;  ///< of such GPUs
  bool has_peer_access = false;
  std::size_t smem_per_sm = 0;
  std::size_t context = 0;       ///< of `memory`, for each process
  std::size_t memory_doubt = 0;  ///< by which those two may be wrong
  std::vector<Footprint> footprints;
  LAUNCHCHECK_MEMBERS(name, sm, memory, max_stack, cuda, fields, errors, resident_threads, sm_count, driver, count,
                      has_peer_access, smem_per_sm, context, memory_doubt, footprints)
};

}  // namespace launchcheck::protocol
