#pragma once

// The driver's types for memory. A test holds them against CUDA's headers.

#include <cstddef>

#include "guest/abi/memory.hpp"

namespace launchcheck::dry {

/// CUmemorytype.
enum MemoryType : int { kHostMemory = 1, kDeviceMemory, kArrayMemory };

/// One end of a CUDA_MEMCPY2D.
struct FlatEnd {
  std::size_t x, y;
  MemoryType type;
  void* host;
  void* device;
  const void* array;
  std::size_t pitch;
};

/// CUDA_MEMCPY2D.
struct FlatCopy {
  FlatEnd from, to;
  std::size_t width, height;
};

/// One end of a CUDA_MEMCPY3D.
struct SolidEnd {
  Size3 position;
  std::size_t level;
  MemoryType type;
  void* host;
  void* device;
  const void* array;
  void* context;
  std::size_t pitch, height;
};

/// CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER.
struct SolidCopy {
  SolidEnd from, to;
  Size3 extent;
};

/// CUDA_ARRAY_DESCRIPTOR.
struct FlatArray {
  std::size_t width, height;
  int format;
  unsigned channels;
};

/// CUDA_ARRAY3D_DESCRIPTOR.
struct SolidArray {
  Size3 extent;
  int format;
  unsigned channels, flags;
};

/// The start of a CUDA_RESOURCE_DESC.
struct DriverResource {
  TextureResource::Type type;
  const void* handle;
  int format;
  unsigned channels;
  std::size_t width, height, pitch;
};

/// The start of a CUmemAllocationProp.
struct PhysicalProperties {
  int allocation_type, handle_types;
  MemoryLocation location;
};

}  // namespace launchcheck::dry
