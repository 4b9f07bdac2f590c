#pragma once

#include <array>

#include "calls.cuh"

__device__ int table[4];

inline void allocations() {
  const auto s = new_stream();
  ALL("Malloc/MemAlloc_v2", &p, 64UL);
  ONE("Malloc/MemAlloc_v2", &q, 0UL);
  ONE("Malloc/MemAlloc_v2", &q, 1UL << 50);
  ALL("PointerGetAttributes/", room, p);
  ALL("/PointerGetAttribute", room, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, p);
  ONE("/PointerGetAttribute", room, CU_POINTER_ATTRIBUTE_HOST_POINTER, p);
  ONE("/PointerGetAttribute", room, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, room);
  int asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, one = 1;
  void* answers[] = {room};
  ALL("/PointerGetAttributes", 1UL, asked, answers, p);
  ALL("/PointerSetAttribute", &one, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, p);
  ALL("/MemGetAddressRange_v2", &q, &size, p);
  ONE("Free/MemFree_v2", (char*)p + 1);
  ONE("FreeHost/MemFreeHost", p);
  ALL("Free/MemFree_v2", p);
  ONE("Free/MemFree_v2", p);
  ALL("MemGetInfo/MemGetInfo_v2", &size, &other_size);
  ALL("MallocPitch/", &p, &size, 64UL, 4UL);
  ALL("/MemAllocPitch_v2", &p, &size, 64UL, 4UL, 4);
  ALL("Malloc3D/", room, cudaExtent{64, 4, 4});
  ALL("MallocHost/MemAllocHost_v2", &p, 64UL);
  ALL("HostAlloc/MemHostAlloc", &p, 64UL, 2);
  ALL("HostGetDevicePointer/MemHostGetDevicePointer_v2", &q, p, 0);
  ALL("HostGetFlags/MemHostGetFlags", &n, p);
  ONE("Free/MemFree_v2", p);
  ALL("FreeHost/MemFreeHost", p);
  ALL("HostRegister/MemHostRegister_v2", room, 4096UL, 0);
  ONE("HostRegister/MemHostRegister_v2", room, 4096UL, 0);
  ALL("HostUnregister/MemHostUnregister", room);
  ONE("HostUnregister/MemHostUnregister", room);

  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, absent{cudaMemLocationTypeDevice, 7};
  ONE("MallocManaged/MemAllocManaged", &p, 0UL, 1);
  ALL("MallocManaged/MemAllocManaged", &p, 4096UL, 1);
  ALL("MemPrefetchAsync/MemPrefetchAsync_v2", p, 4096UL, gpu, 0, s);
  ONE("MemPrefetchAsync/MemPrefetchAsync_v2", p, 4096UL, absent, 0, s);
  ONE("MemPrefetchAsync/MemPrefetchAsync_v2", device_buffer(), 4096UL, gpu, 0, s);
  ALL("/MemPrefetchAsync", p, 4096UL, 0, s);
  ALL("MemAdvise/MemAdvise_v2", p, 4096UL, cudaMemAdviseSetPreferredLocation, gpu);
  ONE("MemAdvise/MemAdvise_v2", p, 4096UL, cudaMemAdviseSetPreferredLocation, absent);
  ALL("/MemAdvise", p, 4096UL, 1, 0);
  ALL("MemRangeGetAttribute", &n, 4UL, 1, p, 4096UL);
  size_t sizes[] = {4};
  ALL("MemRangeGetAttributes", answers, sizes, &one, 1UL, p, 4096UL);
  ALL("StreamAttachMemAsync", s, p, 0UL, cudaMemAttachSingle);

  cudaMemPool_t pool, standard;
  cudaMemPoolProps properties{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, gpu};
  const cudaMemAccessDesc access{gpu, cudaMemAccessFlagsProtReadWrite};
  ALL("DeviceGetDefaultMemPool", &standard, 0);
  ALL("DeviceGetMemPool", &pool, 0);
  ALL("MemGetDefaultMemPool", &pool, &gpu, cudaMemAllocationTypePinned);
  ALL("MemGetMemPool", &pool, &gpu, cudaMemAllocationTypePinned);
  ALL("MemPoolCreate", &pool, &properties);
  ALL("DeviceSetMemPool", 0, pool);
  ALL("MemSetMemPool", &gpu, cudaMemAllocationTypePinned, standard);
  ALL("MemPoolGetAttribute", pool, cudaMemPoolAttrReleaseThreshold, &size);
  ALL("MemPoolSetAttribute", pool, cudaMemPoolAttrReleaseThreshold, &size);
  ALL("MemPoolGetAccess", &n, pool, &gpu);
  ALL("MemPoolSetAccess", pool, &access, 1UL);
  ALL("MemPoolTrimTo", pool, 0UL);
  ALL("MallocFromPoolAsync/MemAllocFromPoolAsync", &p, 64UL, pool, s);
  ALL("MallocAsync/MemAllocAsync", &p, 64UL, s);
  ALL("FreeAsync/MemFreeAsync", p, nullptr);
  ALL("MemPoolDestroy", pool);
  ONE("MemPoolDestroy", standard);

  constexpr size_t kUnit = 2 << 20;
  CUmemAllocationProp physical{CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
  ALL("/MemGetAllocationGranularity", &size, &physical, 0);
  ONE("/MemCreate", &q, 100UL, &physical, 0UL);
  ALL("/MemCreate", &q, kUnit, &physical, 0);
  ALL("/MemGetAllocationPropertiesFromHandle", room, q);
  ONE("/MemAddressReserve", &p, 100UL, 0UL, nullptr, 0UL);
  ALL("/MemAddressReserve", &p, kUnit, 0UL, nullptr, 0);
  ONE("/MemSetAccess", p, kUnit, &access, 1UL);
  ALL("/MemMap", p, kUnit, 0UL, q, 0);
  ONE("/MemMap", p, kUnit, 0UL, q, 0UL);
  ALL("/MemSetAccess", p, kUnit, &access, 1UL);
  ALL("/MemGetAccess", &size, &gpu, p);
  ALL("/MemRetainAllocationHandle", &q, p);
  ONE("/MemAddressFree", p, kUnit);
  ALL("/MemUnmap", p, kUnit);
  ALL("/MemRelease", q);
  ALL("/MemAddressFree", p, kUnit);
}

inline void copies() {
  const auto s = new_stream();
  char *a = device_buffer(), *b = device_buffer();
  const auto up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost, across = cudaMemcpyDeviceToDevice;
  const CUcontext context = current_context();
  ALL("Memcpy/", a, room, 64UL, up);
  ONE("Memcpy/", room, a, 64UL, up);
  ONE("Memcpy/", a, room, 64UL, down);
  ONE("Memcpy/", a, b, 64UL, up);
  ONE("Memcpy/", a, b, 64UL, down);
  ONE("Memcpy/", a, room, 64UL, across);
  ONE("Memcpy/", a, b, (1UL << 20) + 1, across);
  ALL("MemcpyAsync/", a, room, 64UL, up, s);
  ALL("/Memcpy", a, b, 64UL);
  ALL("/MemcpyAsync", a, b, 64UL, s);
  ALL("/MemcpyHtoD_v2", a, room, 64UL);
  ALL("/MemcpyHtoDAsync_v2", a, room, 64UL, s);
  ALL("/MemcpyDtoH_v2", room, a, 64UL);
  ALL("/MemcpyDtoHAsync_v2", room, a, 64UL, s);
  ALL("/MemcpyDtoD_v2", a, b, 64UL);
  ALL("/MemcpyDtoDAsync_v2", a, b, 64UL, s);
  ALL("MemcpyPeer/", a, 0, b, 0, 64UL);
  ALL("MemcpyPeerAsync/", a, 0, b, 0, 64UL, s);
  ALL("/MemcpyPeer", a, context, b, context, 64UL);
  ALL("/MemcpyPeerAsync", a, context, b, context, 64UL, s);
  ALL("Memcpy2D/", a, 64UL, room, 64UL, 64UL, 4UL, up);
  ONE("Memcpy2D/", a, 32UL, room, 64UL, 64UL, 4UL, up);
  ALL("Memcpy2DAsync/", a, 64UL, room, 64UL, 64UL, 4UL, up, s);
  size_t sizes[] = {64}, starts[] = {0};
  cudaMemcpyAttributes order{cudaMemcpySrcAccessOrderStream};
  ALL("MemcpyBatchAsync/MemcpyBatchAsync_v2", &a, &b, sizes, 1UL, &order, starts, 1UL, s);

  CUDA_MEMCPY2D flat{.srcMemoryType = CU_MEMORYTYPE_HOST,
                     .srcHost = room,
                     .srcPitch = 64,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstDevice = (CUdeviceptr)a,
                     .dstPitch = 64,
                     .WidthInBytes = 64,
                     .Height = 4},
      narrow = flat;
  narrow.dstPitch = 32;
  ALL("/Memcpy2D_v2", &flat);
  ONE("/Memcpy2D_v2", &narrow);
  ALL("/Memcpy2DUnaligned_v2", &flat);
  ALL("/Memcpy2DAsync_v2", &flat, s);
  const cudaMemcpy3DParms cube{nullptr, {}, {a, 64, 64, 4}, nullptr, {}, {b, 64, 64, 4}, {64, 4, 4}, across};
  const cudaMemcpy3DPeerParms peers{nullptr, {}, cube.srcPtr, 0, nullptr, {}, cube.dstPtr, 0, cube.extent};
  CUDA_MEMCPY3D_PEER solid{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = (CUdeviceptr)a,
                           .srcPitch = 64,
                           .srcHeight = 4,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = (CUdeviceptr)b,
                           .dstPitch = 64,
                           .dstHeight = 4,
                           .WidthInBytes = 64,
                           .Height = 4,
                           .Depth = 4};
  const void* copy = is_driver ? static_cast<const void*>(&solid) : &cube;
  ALL("Memcpy3D/Memcpy3D_v2", copy);
  ALL("Memcpy3DAsync/Memcpy3DAsync_v2", copy, s);
  solid.srcContext = solid.dstContext = context;
  if (!is_driver) copy = &peers;
  ALL("Memcpy3DPeer", copy);
  ALL("Memcpy3DPeerAsync", copy, s);

  const auto bytes = cudaCreateChannelDesc<char>();
  cudaArray_t array, second;
  cudaMallocArray(&array, &bytes, 64, is_driver ? 0 : 4);
  cudaMallocArray(&second, &bytes, 64, 4);
  ALL("Memcpy2DToArray/", array, 0UL, 0UL, room, 64UL, 64UL, 4UL, up);
  ONE("Memcpy2DToArray/", array, 1UL, 0UL, room, 64UL, 64UL, 4UL, up);
  ONE("Memcpy2DToArray/", array, 0UL, 0UL, room, 64UL, 64UL, 4UL, down);
  ALL("Memcpy2DToArrayAsync/", array, 0UL, 0UL, room, 64UL, 64UL, 4UL, up, s);
  ALL("Memcpy2DFromArray/", room, 64UL, array, 0UL, 0UL, 64UL, 4UL, down);
  ALL("Memcpy2DFromArrayAsync/", room, 64UL, array, 0UL, 0UL, 64UL, 4UL, down, s);
  ALL("Memcpy2DArrayToArray/", array, 0UL, 0UL, second, 0UL, 0UL, 64UL, 4UL, across);
  ALL("MemcpyToArray/", array, 0UL, 0UL, room, 64UL, up);
  ALL("MemcpyToArrayAsync/", array, 0UL, 0UL, room, 64UL, up, s);
  ALL("MemcpyFromArray/", room, array, 0UL, 0UL, 64UL, down);
  ALL("MemcpyFromArrayAsync/", room, array, 0UL, 0UL, 64UL, down, s);
  ALL("MemcpyArrayToArray/", array, 0UL, 0UL, second, 0UL, 0UL, 64UL, across);
  ALL("/MemcpyHtoA_v2", array, 0UL, room, 64UL);
  ALL("/MemcpyHtoAAsync_v2", array, 0UL, room, 64UL, s);
  ALL("/MemcpyDtoA_v2", array, 0UL, a, 64UL);
  ALL("/MemcpyAtoH_v2", room, array, 0UL, 64UL);
  ALL("/MemcpyAtoHAsync_v2", room, array, 0UL, 64UL, s);
  ALL("/MemcpyAtoD_v2", a, array, 0UL, 64UL);

  ALL("GetSymbolAddress/", &p, table);
  ALL("GetSymbolSize/", &size, table);
  ALL("MemcpyToSymbol/", table, room, 4UL, 0UL, up);
  ALL("MemcpyToSymbolAsync/", table, room, 4UL, 0UL, up, s);
  ALL("MemcpyFromSymbol/", room, table, 4UL, 0UL, down);
  ALL("MemcpyFromSymbolAsync/", room, table, 4UL, 0UL, down, s);

  ALL("Memset/MemsetD8_v2", a, 1, 64UL);
  ALL("MemsetAsync/MemsetD8Async", a, 1, 64UL, s);
  ALL("Memset2D/MemsetD2D8_v2", a, 64UL, 1, 64UL, 4UL);
  ONE("Memset2D/MemsetD2D8_v2", a, 32UL, 1, 64UL, 4UL);
  ALL("Memset2DAsync/MemsetD2D8Async", a, 64UL, 1, 64UL, 4UL, s);
  ALL("Memset3D/", cube.srcPtr, 1, cube.extent);
  ALL("Memset3DAsync/", cube.srcPtr, 1, cube.extent, s);
  for (const std::string bits : {"16", "32"}) {
    ALL("/MemsetD" + bits + "_v2", a, 1, 16UL);
    ONE("/MemsetD" + bits + "_v2", a + 1, 1, 16UL);
    ALL("/MemsetD" + bits + "Async", a, 1, 16UL, s);
    ALL("/MemsetD2D" + bits + "_v2", a, 64UL, 1, 16UL, 4UL);
    ALL("/MemsetD2D" + bits + "Async", a, 64UL, 1, 16UL, 4UL, s);
  }
  for (const std::string bits : {"32", "64"}) {
    ALL("/StreamWriteValue" + bits + "_v2", s, a, 1UL, 0);
    ALL("/StreamWaitValue" + bits + "_v2", s, a, 0UL, 0);
  }
}

inline void arrays() {
  const auto floats = cudaCreateChannelDesc<float>(), ints = cudaCreateChannelDesc<int>();
  cudaArray_t array = nullptr;
  cudaMipmappedArray_t mipmap;
  ALL("MallocArray/", &array, &floats, 16UL, 16UL, cudaArraySurfaceLoadStore);
  ALL("Malloc3DArray/", &p, &floats, cudaExtent{16, 16, 16}, 0);
  const CUDA_ARRAY_DESCRIPTOR flat{16, 16, CU_AD_FORMAT_FLOAT, 1}, three_channels{16, 16, CU_AD_FORMAT_FLOAT, 3};
  const CUDA_ARRAY3D_DESCRIPTOR solid{16, 16, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
  ALL("/ArrayCreate_v2", &p, &flat);
  ONE("/ArrayCreate_v2", &q, &three_channels);
  ALL("/Array3DCreate_v2", &array, &solid);
  ALL("FreeArray/ArrayDestroy", p);
  ALL("ArrayGetInfo/", room, room + 64, &n, array);
  ALL("GetChannelDesc/", room, array);
  ALL("MallocMipmappedArray/", &mipmap, &floats, cudaExtent{16, 16, 0}, 2, 0);
  ALL("GetMipmappedArrayLevel/", &p, mipmap, 1);
  ALL("FreeMipmappedArray/", mipmap);
  const auto sized = [&](size_t x, size_t y, size_t z, unsigned flags) {
    const int code = cudaMalloc3DArray((cudaArray_t*)&p, &floats, {x, y, z}, flags);
    if (code == 0) cudaFreeArray((cudaArray_t)p);
    show(("an array of " + std::to_string(x) + "x" + std::to_string(y) + "x" + std::to_string(z) + " with flags " +
          std::to_string(flags))
             .c_str(),
         code);
  };
  for (size_t over = 0; over <= 1 && !is_driver; ++over) {
    for (const unsigned surface : {0, cudaArraySurfaceLoadStore}) {
      for (const size_t width : {32768, 131072}) sized(width + over, 0, 0, surface);
      sized(131072 + over, 4, 0, surface), sized(4, 65536 + over, 0, surface);
      sized(16384 + over, 4, 4, surface), sized(4, 4, 16384 + over, surface), sized(4, 4, 32768 + over, surface);
      sized(32768 + over, 0, 4, surface | cudaArrayLayered), sized(4, 32768 + over, 4, surface | cudaArrayLayered);
      sized(4, 4, 2048 + over, surface | cudaArrayLayered);
      sized(4, 4, 2046 + 6 * over, surface | cudaArrayLayered | cudaArrayCubemap);
    }
    sized(32768 + over, 4, 0, cudaArrayTextureGather);
    SHOW(cudaMallocMipmappedArray(&mipmap, &floats, {32768 + over, 4, 0}, 2));
  }

  cudaResourceDesc resource{cudaResourceTypeArray, {array}};
  cudaTextureDesc sampler{};
  const CUDA_TEXTURE_DESC driver_sampler{};
  const void* sampling = is_driver ? static_cast<const void*>(&driver_sampler) : &sampler;
  ALL("CreateTextureObject/TexObjectCreate", &p, &resource, sampling, nullptr);
  ALL("GetTextureObjectResourceDesc/", room, p);
  ALL("GetTextureObjectTextureDesc/", room, p);
  ALL("GetTextureObjectResourceViewDesc/", room, p);
  ALL("DestroyTextureObject/TexObjectDestroy", p);
  ALL("CreateSurfaceObject/SurfObjectCreate", &p, &resource);
  ALL("GetSurfaceObjectResourceDesc/", room, p);
  ALL("DestroySurfaceObject/SurfObjectDestroy", p);
  char* data = device_buffer(2UL << 30);
  const auto texture = [&](cudaResourceType type, cudaChannelFormatDesc format, size_t width, size_t height = 0,
                           size_t pitch = 0) {
    resource = {type};
    resource.res.pitch2D = {data, format, width, height, pitch};
    return cudaCreateTextureObject((cudaTextureObject_t*)&p, &resource, &sampler, nullptr);
  };
  const auto linear = cudaResourceTypeLinear, pitched = cudaResourceTypePitch2D;
  const auto chars = cudaCreateChannelDesc<char>();
  for (size_t over = 0; over <= 1 && !is_driver; ++over) {
    for (const int bits : {28, 29, 30}) SHOW(texture(linear, chars, (1 << bits) + over));
    SHOW(texture(linear, chars, (1UL << 31) - 1 + over));
    SHOW(texture(pitched, floats, 16, 65000 + over, 512));
    SHOW(texture(pitched, chars, 131072 + over, 4, 1 << 18));
    SHOW(texture(pitched, chars, 16, 4, 2097120 + 32 * over));
  }
  for (int mode = 0; mode < 4 && !is_driver; ++mode) {
    sampler.filterMode = cudaTextureFilterMode(mode % 2), sampler.readMode = cudaTextureReadMode(mode / 2);
    SHOW(texture(pitched, floats, 16, 16, 512));
    SHOW(texture(pitched, ints, 16, 16, 512));
    SHOW(texture(pitched, chars, 16, 16, 512));
    SHOW(texture(linear, ints, 64));
  }

  using Longs = std::array<cuuint64_t, 3>;
  using Ints = std::array<int, 3>;
  Longs sizes{1024, 1024, 16}, strides{2048, 1 << 21};
  Ints box{64, 64, 1}, steps{1, 1, 1}, corner{};
  const auto half = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  ALL("/TensorMapEncodeTiled", room, half, 2, data, &sizes, &strides, &box, &steps, 0, 3, 0, 0);
  ALL("/TensorMapReplaceAddress", room, data);
  ONE("/TensorMapReplaceAddress", room, data + 8);
  ALL("/TensorMapEncodeIm2col", room, half, 3, data, &sizes, &strides, &corner, &corner, 64, 64, &steps, 0, 3, 0, 0);
  ONE("/TensorMapEncodeIm2col", room, half, 2, data, &sizes, &strides, &corner, &corner, 64, 64, &steps, 0, 3, 0, 0);
  ONE("/TensorMapEncodeIm2col", room, half, 3, data, &sizes, &strides, &corner, &corner, 128, 64, &steps, 0, 3, 0, 0);
  ONE("/TensorMapEncodeIm2col", room, half, 3, data, &sizes, &strides, &corner, &corner, 64, 1025, &steps, 0, 3, 0, 0);
  ONE("/TensorMapEncodeIm2colWide", room, half, 3, data, &sizes, &strides, 0, 0, 64, 64, &steps, 0, 0, 3, 0, 0);
  if (!is_driver) return;
  const auto tiled = [&](int type, int rank, Longs size, Longs stride, Ints tile, Ints step = {1, 1, 1},
                         int interleave = 0, int swizzle = 0, int fill = 0, int offset = 0, int map_offset = 0) {
    return reinterpret_cast<int (*)(...)>(function_named("cuTensorMapEncodeTiled"))(
        room + map_offset, type, rank, data + offset, &size, &stride, &tile, &step, interleave, swizzle, 0, fill);
  };
  SHOW(tiled(half, 2, sizes, strides, box, steps, 0, 0, 0, 0, 16));
  SHOW(tiled(half, 2, sizes, strides, box, steps, 0, 0, 0, 0, 8));
  SHOW(tiled(half, 2, {1UL << 32, 4}, strides, box));
  SHOW(tiled(half, 2, {(1UL << 32) + 1, 4}, strides, box));
  SHOW(tiled(half, 2, sizes, {1UL << 40}, box));
  SHOW(tiled(half, 2, sizes, {16}, box));
  SHOW(tiled(half, 2, sizes, {0}, box));
  SHOW(tiled(half, 2, {8, 8}, strides, box));
  SHOW(tiled(half, 2, sizes, strides, {256, 256}));
  SHOW(tiled(half, 3, sizes, strides, {256, 256, 2}));
  SHOW(tiled(half, 3, sizes, strides, {256, 228, 2}));
  SHOW(tiled(half, 3, sizes, strides, {256, 229, 2}));
  SHOW(tiled(half, 2, sizes, strides, box, {0, 1}));
  SHOW(tiled(half, 2, sizes, strides, box, {9, 1}));
  SHOW(tiled(half, 2, sizes, strides, box, {1, 8}));
  SHOW(tiled(half, 2, sizes, strides, box, {1, 9}));
  SHOW(tiled(half, 2, sizes, strides, box, steps, 1));
  SHOW(tiled(half, 3, sizes, strides, {4, 4, 1}, steps, 1));
  SHOW(tiled(half, 3, sizes, strides, {16, 4, 1}, steps, 2, 1));
  SHOW(tiled(half, 3, sizes, strides, {16, 4, 1}, steps, 2, 0));
  SHOW(tiled(half, 3, sizes, strides, {16, 4, 1}, steps, 2, 1, 0, 16));
  SHOW(tiled(half, 2, sizes, strides, {16, 4}, steps, 0, 1));
  SHOW(tiled(half, 2, sizes, strides, {24, 4}, steps, 0, 1));
  SHOW(tiled(half, 2, sizes, strides, box, steps, 0, 4));
  SHOW(tiled(half, 2, sizes, strides, box, steps, 0, 0, 1));
  SHOW(tiled(CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, sizes, strides, box, steps, 0, 0, 1));
  SHOW(tiled(CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, 2, sizes, strides, box));
}
