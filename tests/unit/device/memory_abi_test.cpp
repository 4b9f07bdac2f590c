#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include "guest/abi/driver.hpp"
#include "guest/abi/memory.hpp"

namespace launchcheck::dry {
namespace {

#define SAME_PLACE(Ours, ours, Theirs, theirs) static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))

SAME_PLACE(Size3, z, cudaExtent, depth);
SAME_PLACE(PitchedPointer, pitch, cudaPitchedPtr, pitch);
SAME_PLACE(PitchedPointer, height, cudaPitchedPtr, ysize);
SAME_PLACE(Copy3D, from.position, cudaMemcpy3DParms, srcPos);
SAME_PLACE(Copy3D, to.array, cudaMemcpy3DParms, dstArray);
SAME_PLACE(Copy3D, to.memory, cudaMemcpy3DParms, dstPtr);
SAME_PLACE(Copy3D, extent, cudaMemcpy3DParms, extent);
SAME_PLACE(Copy3D, kind, cudaMemcpy3DParms, kind);
SAME_PLACE(PeerCopy3D, from_device, cudaMemcpy3DPeerParms, srcDevice);
SAME_PLACE(PeerCopy3D, to_device, cudaMemcpy3DPeerParms, dstDevice);
SAME_PLACE(PeerCopy3D, extent, cudaMemcpy3DPeerParms, extent);
SAME_PLACE(Set2D, element_bytes, cudaMemsetParams, elementSize);
SAME_PLACE(Set2D, height, cudaMemsetParams, height);
SAME_PLACE(PointerAttributes, device, cudaPointerAttributes, device);
SAME_PLACE(PointerAttributes, on_host, cudaPointerAttributes, hostPointer);
SAME_PLACE(PoolProperties, location.id, cudaMemPoolProps, location.id);
SAME_PLACE(PoolProperties, max_bytes, cudaMemPoolProps, maxSize);
SAME_PLACE(ChannelFormat, kind, cudaChannelFormatDesc, f);
SAME_PLACE(TextureResource, handle, cudaResourceDesc, res.array.array);
SAME_PLACE(TextureResource, format, cudaResourceDesc, res.linear.desc);
SAME_PLACE(TextureResource, width, cudaResourceDesc, res.linear.sizeInBytes);
SAME_PLACE(TextureResource, pitch, cudaResourceDesc, res.pitch2D.pitchInBytes);
SAME_PLACE(ResourceView, last_layer, cudaResourceViewDesc, lastLayer);
static_assert(kSamplerBytes == sizeof(cudaTextureDesc));
static_assert(kOldSamplerBytes == offsetof(cudaTextureDesc, seamlessCubemap));

SAME_PLACE(FlatCopy, from.array, CUDA_MEMCPY2D, srcArray);
SAME_PLACE(FlatCopy, to.device, CUDA_MEMCPY2D, dstDevice);
SAME_PLACE(FlatCopy, height, CUDA_MEMCPY2D, Height);
SAME_PLACE(SolidCopy, from.type, CUDA_MEMCPY3D, srcMemoryType);
SAME_PLACE(SolidCopy, to.pitch, CUDA_MEMCPY3D, dstPitch);
SAME_PLACE(SolidCopy, to.context, CUDA_MEMCPY3D_PEER, dstContext);
SAME_PLACE(SolidCopy, extent.z, CUDA_MEMCPY3D, Depth);
SAME_PLACE(FlatArray, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels);
SAME_PLACE(SolidArray, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
SAME_PLACE(DriverResource, channels, CUDA_RESOURCE_DESC, res.linear.numChannels);
SAME_PLACE(DriverResource, pitch, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);
SAME_PLACE(PhysicalProperties, location.id, CUmemAllocationProp, location.id);

#undef SAME_PLACE

TEST(DryMemoryAbi, NumbersAreCudas) {
  const std::pair<int, int> numbers[] = {
      {kArrayMemory, CU_MEMORYTYPE_ARRAY},
      {kInferredCopy, cudaMemcpyDefault},
      {PointerAttributes::kManaged, cudaMemoryTypeManaged},
      {MemoryLocation::kDevice, cudaMemLocationTypeDevice},
      {MemoryLocation::kHost, cudaMemLocationTypeHost},
      {PoolProperties::kPinned, cudaMemAllocationTypePinned},
      {TextureResource::kPitched, cudaResourceTypePitch2D},
  };
  for (const auto& [ours, theirs] : numbers) EXPECT_EQ(ours, theirs);
}

}  // namespace
}  // namespace launchcheck::dry
