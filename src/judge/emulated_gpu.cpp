#include "judge/emulated_gpu.hpp"

#include <algorithm>
#include <climits>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "hardware/gpu_memory.hpp"
#include "hardware/gpu_name.hpp"
#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

using protocol::DeviceField, protocol::kNoPlace, protocol::kFirstPciBus;

constexpr std::size_t kSizeWidth = sizeof(std::size_t);

constexpr std::int64_t flag_figure(bool set) { return set ? 1 : 0; }

/// From the tables that every verdict uses.
std::vector<DeviceField> known_fields(const Architecture& arch, const GpuSize& size) {
  return {
      {288, 288, {{kNoPlace, size.memory_bytes.value_or(0)}}, kSizeWidth},                   // totalGlobalMem
      {388, 384, {{16, size.sm_count.value_or(0)}}},                                         // multiProcessorCount
      {360, 360, {{75, arch.capability.generation()}}},                                      // major
      {364, 364, {{76, arch.capability.revision()}}},                                        // minor
      {396, 388, {{18, flag_figure(arch.tegra)}}},                                           // integrated
      {308, 308, {{10, kWarpSize}}},                                                         // warpSize
      {320, 320, {{1, arch.max_threads_per_block}}},                                         // maxThreadsPerBlock
      {324, 324, {{2, arch.max_block[0]}, {3, arch.max_block[1]}, {4, arch.max_block[2]}}},  // maxThreadsDim
      {336, 336, {{5, arch.max_grid[0]}, {6, arch.max_grid[1]}, {7, arch.max_grid[2]}}},     // maxGridSize
      {624, 604, {{39, arch.max_threads_per_sm()}}},       // maxThreadsPerMultiProcessor
      {712, 688, {{106, arch.max_blocks_per_sm}}},         // maxBlocksPerMultiProcessor
      {304, 304, {{12, arch.regs_per_block}}},             // regsPerBlock
      {648, 632, {{82, arch.regs_per_sm}}},                // regsPerMultiprocessor
      {296, 296, {{8, arch.smem_per_block}}, kSizeWidth},  // sharedMemPerBlock
      {696,
       672,
       {{97, std::max(arch.smem_per_block, arch.smem_per_block_optin)}},
       kSizeWidth},                                                   // sharedMemPerBlockOptin
      {640, 624, {{81, arch.smem_per_sm}}, kSizeWidth},               // sharedMemPerMultiprocessor
      {720, 696, {{111, arch.smem_reserved_per_block}}, kSizeWidth},  // reservedSharedMemPerBlock
      {352, 352, {{9, arch.constant_bytes}}, kSizeWidth},             // totalConstMem
      {688, 668, {{95, flag_figure(arch.cooperative_launch)}}},       // cooperativeLaunch
      {772, 748, {{120, flag_figure(arch.cluster_portable > 0)}}},    // clusterLaunch
  };
}

/// What the emulation offers, under Linux.
std::vector<DeviceField> feature_fields(const Architecture& arch) {
  const std::int64_t pascal_card = flag_figure(arch.capability.sm >= 60 && !arch.tegra);
  return {
      {384, kNoPlace, {{15, 1}}},                                       // deviceOverlap
      {400, 392, {{19, 1}}},                                            // canMapHostMemory
      {576, 560, {{31, 1}}},                                            // concurrentKernels
      {604, 588, {{41, 1}}},                                            // unifiedAddressing
      {628, 608, {{78, 1}}},                                            // streamPrioritiesSupported
      {632, 612, {{79, 1}}},                                            // globalL1CacheSupported
      {636, 616, {{80, 1}}},                                            // localL1CacheSupported
      {652, 636, {{83, 1}}},                                            // managedMemory
      {676, 656, {{89, pascal_card}}},                                  // concurrentManagedAccess
      {680, 660, {{90, pascal_card}}},                                  // computePreemptionSupported
      {684, 664, {{91, pascal_card}}},                                  // canUseHostPointerForRegisteredMem
      {728, 704, {{99, 1}}},                                            // hostRegisterSupported
      {736, 712, {{113, 1}}},                                           // hostRegisterReadOnlySupported
      {744, 720, {{115, 1}}},                                           // memoryPoolsSupported
      {kNoPlace, kNoPlace, {{126, arch.capability.sm >= 90 ? 4 : 1}}},  // memory synchronisation domains
      {kNoPlace, kNoPlace, {{44, 1}}},                                  // texture gather
      {kNoPlace, kNoPlace, {{102, 1}, {122, 1}}},                       // virtual memory, 64-bit values in streams
      {kNoPlace,
       kNoPlace,
       {{127, flag_figure(arch.capability.sm >= 90)},
        {150, arch.smem_oversized}}},  // tensor maps, oversized shared memory
      {kNoPlace, 760, {{131, -1}}},    // deviceNumaId
  };
}

/// Not this GPU's own figures, for which there is no data. They are typical, and not 0, as programs divide by them.
std::vector<DeviceField> plausible_fields(const Architecture& arch) {
  constexpr std::int64_t kL2Bytes = 4 << 20;
  constexpr std::int64_t kNvidiaVendor = 0x10de;
  const bool persists = arch.capability.sm >= 80;
  return {
      {348, kNoPlace, {{13, 1'500'000}}},                        // clockRate
      {608, kNoPlace, {{36, 5'000'000}}},                        // memoryClockRate
      {612, 592, {{37, 256}}},                                   // memoryBusWidth
      {616, 596, {{38, kL2Bytes}}},                              // l2CacheSize
      {620, 600, {{108, persists ? kL2Bytes / 2 : 0}}},          // persistingL2CacheMaxSize
      {716, 692, {{109, persists ? 32 * kL2Bytes : 0}}},         // accessPolicyMaxWindowSize
      {600, 584, {{40, 2}}},                                     // asyncEngineCount
      {668, kNoPlace, {{87, 32}}},                               // singleToDoublePrecisionPerfRatio
      {584, 568, {{protocol::kPciBusAttribute, kFirstPciBus}}},  // pciBusID
      {kNoPlace, 772, {{139, kNvidiaVendor}}},                   // gpuPciDeviceID
      {kNoPlace, 776, {{140, kNvidiaVendor}}},                   // gpuPciSubsystemID
      {312, 312, {{11, INT_MAX}}, kSizeWidth},                   // memPitch
      {368, 368, {{14, 512}}, kSizeWidth},                       // textureAlignment
      {376, 376, {{51, 32}}, kSizeWidth},                        // texturePitchAlignment
      {568, 552, {{30, 512}}, kSizeWidth},                       // surfaceAlignment
      {408, 396, {{21, 131072}}},                                // maxTexture1D
      {412, 400, {{77, 32768}}},                                 // maxTexture1DMipmap
      {416, kNoPlace, {{69, 1 << 28}}},                          // maxTexture1DLinear
      {420, 404, {{22, 131072}, {23, 65536}}},                   // maxTexture2D
      {428, 412, {{73, 32768}, {74, 32768}}},                    // maxTexture2DMipmap
      {436, 420, {{70, 131072}, {71, 65000}, {72, 2097120}}},    // maxTexture2DLinear
      {448, 432, {{45, 32768}, {46, 32768}}},                    // maxTexture2DGather
      {456, 440, {{24, 16384}, {25, 16384}, {26, 16384}}},       // maxTexture3D
      {468, 452, {{47, 8192}, {48, 8192}, {49, 32768}}},         // maxTexture3DAlt
      {480, 464, {{52, 32768}}},                                 // maxTextureCubemap
      {484, 468, {{42, 32768}, {43, 2048}}},                     // maxTexture1DLayered
      {492, 476, {{27, 32768}, {28, 32768}, {29, 2048}}},        // maxTexture2DLayered
      {504, 488, {{53, 32768}, {54, 2046}}},                     // maxTextureCubemapLayered
      {512, 496, {{55, 32768}}},                                 // maxSurface1D
      {516, 500, {{56, 131072}, {57, 65536}}},                   // maxSurface2D
      {524, 508, {{58, 16384}, {59, 16384}, {60, 16384}}},       // maxSurface3D
      {536, 520, {{61, 32768}, {62, 2048}}},                     // maxSurface1DLayered
      {544, 528, {{63, 32768}, {64, 32768}, {65, 2048}}},        // maxSurface2DLayered
      {556, 540, {{66, 32768}}},                                 // maxSurfaceCubemap
      {560, 544, {{67, 32768}, {68, 2046}}},                     // maxSurfaceCubemapLayered
  };
}

/// No watchdog, ECC, MPS, NUMA, RDMA, IPC, sparse arrays, pageable access or sharing with graphics; PCI device 0.
std::vector<DeviceField> zero_fields() {
  DeviceField field;
  for (const int attribute :
       {17,  20,  32,  34,  35,  50,  84,  85,  86,  88,  92,  93,  94,  96,  98,  100, 101, 103, 104, 105, 107,
        110, 112, 114, 116, 117, 118, 119, 121, 123, 124, 125, 128, 129, 130, 132, 133, 134, 135, 136, 137, 138,
        141, 142, 143, 144, 145, 146, 147, 148, 149, 151, 152, 153, 154, 155, 156, 157, 158, 159, 160, 161}) {
    field.figures.push_back({attribute, 0});
  }
  return {field};
}

std::vector<DeviceField> all_fields(const Gpu& gpu) {
  std::vector<DeviceField> fields = known_fields(gpu.arch, gpu.sizes.front());
  for (const auto& more : {feature_fields(gpu.arch), plausible_fields(gpu.arch), zero_fields()}) {
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

/// The named driver's branch, or else the newest that supports the GPU.
const DriverBranch* emulated_driver_branch(const Scenario& target) {
  if (target.driver) return find_driver_branch(*target.driver);
  const auto& last = target.gpu->arch.last_driver;
  return last ? find_driver_branch(*last) : &driver_branches().back();
}

/// Programs choose kernels by it, as vLLM does. It is the catalogue's first alias, or else follows NVIDIA's pattern.
std::string driver_name_of(const GpuModel& model) {
  const std::string_view alias = split(model.aliases, '|').front();
  if (alias.starts_with("NVIDIA ") || alias.starts_with("Tesla ") || (model.segment == "jetson" && !alias.empty()))
    return std::string(alias);
  std::string_view name = model.name;
  if (name.ends_with(" GB")) name = name.substr(0, name.rfind(' ', name.size() - 4));
  if (name.starts_with("Tesla ") || name.starts_with("Quadro ")) return std::string(name);
  const std::size_t mobile = name.find(" Mobile");
  if (mobile == name.npos) return formatted("NVIDIA {}", name);
  return formatted("NVIDIA {}{}{}", name.substr(0, mobile), name.substr(mobile + 7),
                   model.capability.sm >= 86 ? " Laptop GPU" : "");
}

}  // namespace

GpuHandle with_one_size(const Gpu& gpu, std::vector<std::string>& notes) {
  const GpuMemory memory = memory_of(gpu);
  const GpuSize size{memory.sm_count, memory.total};
  if (memory.is_assumed)
    notes.push_back(formatted("{} is emulated with {} SMs and {} MiB", gpu.name, memory.sm_count, memory.total >> 20));
  return std::make_shared<Gpu>(Gpu{gpu.name, gpu.arch, {size}, gpu.host_cpu, gpu.forward_compatible});
}

protocol::EmulatedGpu emulated_gpu(const Scenario& target, int count) {
  const Gpu& gpu = *target.gpu;
  const DriverBranch* branch = emulated_driver_branch(target);
  const Version cuda = branch != nullptr ? branch->max_cuda : Version{};
  const GpuMemory memory = memory_of(gpu);
  const GpuModel* product = memory.product;
  protocol::EmulatedGpu device{
      product != nullptr && !names_part_of_a_gpu(gpu.name) ? driver_name_of(*product) : gpu.name,
      gpu.arch.capability.sm,
      static_cast<std::size_t>(gpu.sizes.front().memory_bytes.value_or(0)),
      static_cast<std::size_t>(gpu.arch.local_per_thread),
      cuda.major_part() * 1000 + cuda.minor_part() * 10,
      all_fields(gpu),
      {{kSuccess, "cudaSuccess", "no error", "CUDA_SUCCESS"}},
      static_cast<std::size_t>(gpu.arch.max_threads_per_sm() * gpu.sizes.front().sm_count.value_or(0)),
      static_cast<unsigned>(gpu.sizes.front().sm_count.value_or(0)),
      target.driver       ? target.driver->text()
      : branch != nullptr ? branch->branch.text() + ".00"
                          : "",
      count,
      // From Turing on, a GeForce has none without an NVLink bridge.
      product == nullptr || product->segment != "geforce" || gpu.arch.capability.sm < 75,
      static_cast<std::size_t>(gpu.arch.smem_per_sm),
      static_cast<std::size_t>(memory.context),
      static_cast<std::size_t>(memory.doubt)};
  for (const auto& [part, bytes, doubt] : library_footprints(gpu.arch.capability))
    device.footprints.push_back({std::string(part), static_cast<std::size_t>(bytes), static_cast<std::size_t>(doubt)});
  for (const CudaError& error : cuda_errors())
    device.errors.push_back(
        {error.code, std::string(error.runtime_name), std::string(error.message), std::string(error.driver_name)});
  return device;
}

}  // namespace launchcheck
