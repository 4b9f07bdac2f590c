#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace launchcheck::dry {

inline constexpr int kNoPlace = -1;
inline constexpr int kPlayedPciBus = 1;

struct DeviceFigure {
  int attribute = kNoPlace;  ///< its cudaDeviceAttr
  std::int64_t value = 0;
};

/// One member of cudaDeviceProp, or attributes that the struct lacks. An array has a figure for each element.
struct DeviceField {
  int offset_12 = kNoPlace;  ///< CUDA 11's struct is the start of CUDA 12's
  int offset_13 = kNoPlace;
  std::vector<DeviceFigure> figures;
  std::size_t width = sizeof(int);
};

/// All that the played GPU says about itself, but for its name and UUID. Numbers and offsets are driver_types.h's.
const std::vector<DeviceField>& device_fields();

}  // namespace launchcheck::dry
