#pragma once

// The runtime's types for memory. A test holds them against CUDA's headers.

#include <cstddef>

namespace launchcheck::dry {

/// cudaExtent and cudaPos.
struct Size3 {
  std::size_t x, y, z;
};

/// cudaPitchedPtr.
struct PitchedPointer {
  void* pointer;
  std::size_t pitch, width, height;
};

/// The first half of a cudaMemcpy3DParms, or the second.
struct CopyEnd {
  const void* array;
  Size3 position;
  PitchedPointer memory;
};

/// cudaMemcpy3DParms.
struct Copy3D {
  CopyEnd from, to;
  Size3 extent;
  int kind;
};

/// cudaMemcpy3DPeerParms.
struct PeerCopy3D {
  CopyEnd from;
  int from_device;
  CopyEnd to;
  int to_device;
  Size3 extent;
};

/// cudaMemcpyKind.
enum CopyKind : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kInferredCopy };

/// cudaMemsetParams.
struct Set2D {
  void* to;
  std::size_t pitch;
  unsigned value, element_bytes;
  std::size_t width, height;
};

/// cudaPointerAttributes, less the reserved words that CUDA 13 adds.
struct PointerAttributes {
  enum Type : int { kUnregistered, kHost, kDevice, kManaged };

  Type type;
  int device;
  const void* on_device;
  const void* on_host;
};

/// cudaMemLocation.
struct MemoryLocation {
  static constexpr int kDevice = 1;
  static constexpr int kHost = 2;

  int type, id;
};

/// The start of a cudaMemPoolProps.
struct PoolProperties {
  static constexpr int kPinned = 1;

  int allocation_type, handle_types;
  MemoryLocation location;
  void* security;
  std::size_t max_bytes;
};

/// cudaChannelFormatDesc.
struct ChannelFormat {
  enum Kind : int { kSigned, kUnsigned, kFloat, kNone, kNv12, kFirstCompressed = 17 };

  int x, y, z, w, kind;
};

/// cudaResourceDesc, less the reserved words that CUDA 13 adds.
struct TextureResource {
  enum Type : int { kArray, kMipmap, kLinear, kPitched };

  Type type;
  const void* handle;
  ChannelFormat format;
  std::size_t width;  ///< in bytes for kLinear
  std::size_t height, pitch;
};

/// cudaResourceViewDesc, less the reserved words that CUDA 13 adds.
struct ResourceView {
  int format;
  Size3 extent;
  unsigned first_level, last_level, first_layer, last_layer;
};

/// The start of a cudaTextureDesc.
struct Sampler {
  static constexpr int kLinearFilter = 1;
  static constexpr int kNormalisedRead = 1;

  int address_modes[3];
  int filter, read_mode;
};

/// The size of cudaTextureDesc: in CUDA 11, and from CUDA 12 on, which CUDA 11.8 calls cudaTextureDesc_v2.
inline constexpr std::size_t kOldSamplerBytes = 68;
inline constexpr std::size_t kSamplerBytes = 72;

}  // namespace launchcheck::dry
