#pragma once

#include <optional>

#include "guest/device/memory.hpp"

namespace launchcheck::dry {

/// 0 for a format that does not exist.
std::size_t element_bytes_of(const ChannelFormat& format);

/// A cudaArray_t, whose rows are packed. Its handle is the address of its bytes.
struct Array {
  enum Flags : unsigned {
    kLayered = 1,
    kSurface = 2,
    kCubemap = 4,
    kGather = 8,
    kSparseOrDeferred = 0xc0,
    kAll = 0x1ff
  };

  ChannelFormat format{};
  Size3 extent{};  ///< as asked for: 0 in the dimensions that it lacks
  unsigned flags = 0;
  char* bytes = nullptr;
  bool is_level = false;  ///< of a mipmap, which owns it

  std::size_t element_bytes() const { return element_bytes_of(format); }
  /// Bytes in a row, rows and slices.
  Size3 shape() const;
};

/// A texture or surface object. Only kernels read one, so it holds no data.
struct Texture {
  TextureResource resource{};
  std::array<char, kSamplerBytes> sampler{};
  ResourceView view{};
};

/// Arrays, the textures over them, and copies, which may have an array at either end.
class Arrays {
 public:
  Arrays(Contexts& contexts, Memory& memory) : contexts_(contexts), memory_(memory) {}

  Status create(void** handle, const ChannelFormat& format, Size3 extent, unsigned flags);
  Status destroy(void* handle);
  const Array* find(const void* handle) const;

  Status create_mipmap(void** handle, const ChannelFormat& format, Size3 extent, unsigned count, unsigned flags);
  Status destroy_mipmap(void* handle);
  /// Null if it is no mipmap.
  const std::vector<void*>* levels_of(const void* handle) const;

  Status create_texture(std::uint64_t* handle, const Texture& texture);

  /// Checks a copy whose every width and x is in bytes, and makes the work that does it.
  Status prepare_copy(const Copy3D& copy, Work& work);
  Status prepare_copy(void* to, const void* from, std::size_t bytes, int kind, Work& work);
  /// The same for a cudaMemcpy3DParms, which counts in elements where it has an array.
  Status prepare_element_copy(Copy3D copy, Work& work);

  void reset();

  std::map<std::uint64_t, Texture> textures;

 private:
  /// Whether each side is within the device attribute that is named for it; 0 names none.
  bool fits(Size3 extent, std::array<int, 3> attributes) const;
  bool is_within_limits(Size3 extent, unsigned flags) const;
  Status check_resource(const TextureResource& resource, ChannelFormat& format);
  Status locate(const CopyEnd& end, Size3 shape, bool on_device, Rows& rows);
  void drop(void* handle);

  Contexts& contexts_;
  Memory& memory_;
  std::map<const void*, Array> arrays_;
  std::map<const void*, std::vector<void*>> mipmaps_;  ///< by the address of the list
  std::uint64_t last_texture_ = 0;
};

}  // namespace launchcheck::dry
