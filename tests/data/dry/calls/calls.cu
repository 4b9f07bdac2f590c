// Every function that a dry run emulates and CUDA 13.0 has, with good and bad arguments. calls.cuh explains the output,
// and ../../hopper/calls.txt is what an H100 printed.
// Usage: calls [GROUP [driver]]

#include <cublas_v2.h>

#include <fstream>

#include "memory.cuh"
#include "streams.cuh"

static void start() {
  ONE("DriverGetVersion", &n);
  ONE("/DeviceGetCount", &n);
  ONE("/CtxGetCurrent", &p);
  ONE("/MemAlloc_v2", &p, 64UL);
  const auto in_child = [](auto work) {
    if (fork() == 0) _exit(work() % 256);
    wait(&n);
    return WEXITSTATUS(n);
  };
  const auto count = [] { return cudaGetDeviceCount(&n); };
  const auto allocate = [] { return cudaMalloc(&p, 64); };
  const auto init = [] { return reinterpret_cast<int (*)(int)>(function_named("cuInit"))(0); };
  SHOW(in_child(allocate));
  ONE("/Init", 1);
  ONE("GetDeviceCount/", &n);
  ONE("/Init", 0);
  SHOW(in_child(count));
  SHOW(in_child(init));
  SHOW(in_child(allocate));
  SHOW(allocate());
  SHOW(in_child(allocate));
  SHOW(in_child(cudaGetLastError));
  SHOW(in_child([] { return cudaGetDevice(&n); }));
}

static void devices() {
  const auto floats = cudaCreateChannelDesc<float>();
  int first = 0;
  ALL("DriverGetVersion", &n);
  ALL("RuntimeGetVersion/", &n);
  ALL("/GetErrorName", 1, &p);
  ALL("/GetErrorString", 1, &p);
  ONE("/GetErrorName", 98, &p);
  ALL("GetDeviceCount/DeviceGetCount", &n);
  ALL("GetDevice/CtxGetDevice", &n);
  ALL("SetDevice/", 0);
  ONE("SetDevice/", 7);
  ONE("PeekAtLastError/");
  ONE("GetLastError/");
  ONE("GetLastError/");
  ALL("InitDevice/", 0, 0, 0);
  ALL("ChooseDevice/", &n, room);
  ALL("SetValidDevices/", &first, 1);
  ALL("GetDeviceProperties/", room, 0);
  ALL("DeviceGetAttribute", &n, 1, 0);
  for (int attribute = 0; attribute < 148; attribute += 1) {
    if (cudaDeviceGetAttribute(&n, cudaDeviceAttr(attribute), 0) != 0) SHOW(attribute);
  }
  ALL("DeviceGetTexture1DLinearMaxWidth/", &size, &floats, 0);
  ALL("DeviceGetPCIBusId", room, 64, 0);
  ALL("DeviceGetByPCIBusId", &n, room);
  ONE("DeviceGetByPCIBusId", &n, "00ff:ee:00.0");
  ALL("DeviceCanAccessPeer", &n, 0, 0);
  ALL("DeviceGetP2PAttribute", &n, 1, 0, 0);
  ALL("DeviceEnablePeerAccess/", 0, 0);
  ALL("DeviceDisablePeerAccess/", 0);
  ALL("/CtxEnablePeerAccess", current_context(), 0);
  ALL("/CtxDisablePeerAccess", current_context());
  ALL("DeviceGetStreamPriorityRange/CtxGetStreamPriorityRange", &n, &m);
  ALL("ProfilerStart");
  ALL("ProfilerStop");
  ALL("SetDeviceFlags/CtxSetFlags", 0);
  ALL("GetDeviceFlags/CtxGetFlags", &n);
  ALL("DeviceGetLimit/CtxGetLimit", &size, cudaLimitStackSize);
  ALL("DeviceSetLimit/CtxSetLimit", cudaLimitStackSize, 2048UL);
  ONE("DeviceSetLimit/CtxSetLimit", cudaLimitStackSize, 1UL << 20);
  ONE("DeviceSetLimit/CtxSetLimit", cudaLimitDevRuntimeSyncDepth, 2UL);
  ALL("DeviceGetCacheConfig/CtxGetCacheConfig", &n);
  ALL("DeviceSetCacheConfig/CtxSetCacheConfig", 1);
  ALL("DeviceGetSharedMemConfig/CtxGetSharedMemConfig", &n);
  ALL("DeviceSetSharedMemConfig/CtxSetSharedMemConfig", 1);
  ALL("CtxResetPersistingL2Cache");
  ALL("GetDriverEntryPointByVersion/", "cuInit", &p, 12000, 0, &n);
  ALL("GetDriverEntryPoint/", "cuInit", &p, 0, &n);
  ALL("/GetProcAddress_v2", "cuInit", &p, 12000, 0, &n);
  ONE("/GetProcAddress_v2", "cuNothing", &p, 12000, 0, &n);
  ALL("/GetProcAddress", "cuInit", &p, 11030, 0);
  ONE("/GetProcAddress", "cuNothing", &p, 11030, 0);

  ALL("/DeviceGet", &n, 0);
  ALL("/DeviceGetName", room, 64, 0);
  ALL("/DeviceGetUuid", room, 0);
  ALL("/DeviceGetUuid_v2", room, 0);
  ALL("/DeviceTotalMem_v2", &size, 0);
  ALL("/DeviceComputeCapability", &n, &m, 0);
  ALL("/ModuleGetLoadingMode", &n);
  ALL("/CtxGetCurrent", &p);
  ALL("/CtxGetDevice_v2", &n, current_context());
  ALL("/CtxGetId", current_context(), &size);
  ALL("/CtxGetApiVersion", current_context(), &n);
  ALL("/DevicePrimaryCtxGetState", 0, &n, &m);
  for (const std::string form : {"", "_v2"}) {
    ALL("/DevicePrimaryCtxRetain", &p, 0);
    ALL("/DevicePrimaryCtxSetFlags" + form, 0, 0);
    ALL("/DevicePrimaryCtxRelease" + form, 0);
  }
  ALL("/LogsRegisterCallback", nothing, nullptr, &p);
  ALL("/LogsUnregisterCallback", p);
  ALL("/LogsCurrent", &n, 0);
  ONE("/LogsDumpToMemory", nullptr, room, &(size = 64), 0);
  ALL("/LogsDumpToMemory", nullptr, room, &(size = 25600), 0);

  CUdevResource whole, part[32];
  unsigned parts = 1;
  ALL("/DeviceGetDevResource", 0, &whole, 1);
  ALL("/CtxGetDevResource", current_context(), &whole, 1);
  ALL("/DevSmResourceSplitByCount", part, &parts, &whole, nullptr, 0, 8);
  ALL("/DevResourceGenerateDesc", &p, part, 1UL);
  ALL("/GreenCtxCreate", &q, p, 0, 1);
  ALL("/GreenCtxGetDevResource", q, &whole, 1);
  ALL("/CtxFromGreenCtx", &p, q);
  ALL("/GreenCtxStreamCreate", &p, q, 1, 0);
  ALL("/GreenCtxDestroy", q);

  ONE("/CtxCreate_v2", nullptr, 0, 0);
  ONE("/CtxCreate_v2", &p, 0, 7);
  ONE("/CtxCreate_v2", &p, -1, 0);
  ONE("/CtxCreate_v2", &p, 0, 0);
  ONE("/CtxCreate_v3", &p, nullptr, 0, 0, 0);
  ONE("/CtxCreate_v4", &p, nullptr, 0, 0);
  ONE("/CtxPushCurrent_v2", nullptr);
  ONE("/CtxPushCurrent_v2", p);
  ONE("/CtxPopCurrent_v2", nullptr);
  ONE("/CtxSetCurrent", p);
  ONE("/CtxDestroy_v2", nullptr);
  ONE("/CtxDestroy_v2", p);
  ONE("/DevicePrimaryCtxReset", 7);
  ONE("/DevicePrimaryCtxReset", 0);
  ONE("/DevicePrimaryCtxReset_v2", 0);
  ONE("DeviceReset/");
}

static void kernels() {
  static constexpr char kPtx[] =
      ".version 7.8\n.target sm_90\n.address_size 64\n.visible .global .u32 counter;\n"
      ".visible .global .attribute(.managed) .u32 shared_counter;\n.visible .entry entry(.param .u64 data) { ret; }\n";
  const char* file = is_driver ? "driver.ptx" : "runtime.ptx";
  std::ofstream(file) << kPtx;
  const auto s = new_stream();
  void *module, *library, *kernel, *linker, *f = (void*)touch;
  void* arguments[] = {&p};
  ALL("/ModuleLoad", &module, file);
  ONE("/ModuleLoad", &p, "no such file");
  ALL("/ModuleUnload", module);
  ALL("/ModuleLoadFatBinary", &module, kPtx);
  ALL("/ModuleLoadDataEx", &module, kPtx, 0UL, nullptr, nullptr);
  ALL("/ModuleLoadData", &module, kPtx);
  ONE("/ModuleGetFunction", &p, module, "absent");
  ALL("/ModuleGetFunction", &f, module, "entry");
  ALL("/ModuleGetFunctionCount", &n, module);
  ALL("/ModuleEnumerateFunctions", &p, 1UL, module);
  ALL("/ModuleGetGlobal_v2", &p, &size, module, "counter");
  ONE("/ModuleGetGlobal_v2", &p, &size, module, "absent");
  ALL("LibraryLoadFromFile", &library, file, nullptr, nullptr, 0UL, nullptr, nullptr, 0UL);
  ALL("LibraryUnload", library);
  ALL("LibraryLoadData", &library, kPtx, nullptr, nullptr, 0UL, nullptr, nullptr, 0UL);
  ONE("LibraryGetKernel", &p, library, "absent");
  ALL("LibraryGetKernel", &kernel, library, "entry");
  ALL("LibraryGetKernelCount", &n, library);
  ALL("LibraryEnumerateKernels", &p, 1UL, library);
  ALL("LibraryGetGlobal", &p, &size, library, "counter");
  ALL("LibraryGetManaged", &p, &size, library, "shared_counter");
  ALL("/LibraryGetModule", &p, library);
  ALL("/KernelGetLibrary", &p, kernel);
  ALL("/KernelGetFunction", &p, kernel);
  ALL("/KernelGetName", &p, kernel);
  ALL("/KernelGetParamInfo", kernel, 0UL, &size, &other_size);
  ALL("/KernelGetAttribute", &n, 0, kernel, 0);
  ALL("/KernelSetAttribute", 8, 1024, kernel, 0);
  ALL("/KernelSetCacheConfig", kernel, 1, 0);
  ALL("KernelSetAttributeForDevice/", kernel, 8, 1024, 0);
  ALL("/LinkCreate_v2", 0UL, nullptr, nullptr, &linker);
  ALL("/LinkAddData_v2", linker, CU_JIT_INPUT_PTX, kPtx, sizeof kPtx, nullptr, 0UL, nullptr, nullptr);
  ALL("/LinkComplete", linker, &p, &size);
  ALL("/LinkDestroy", linker);
  ONE("/LinkCreate_v2", 0UL, nullptr, nullptr, &linker);
  ALL("/LinkAddFile_v2", linker, CU_JIT_INPUT_PTX, file, 0UL, nullptr, nullptr);

  ALL("GetKernel/", &p, f);
  ALL("GetFuncBySymbol/", &p, f);
  ALL("FuncGetAttributes/", room, f);
  ONE("FuncGetAttributes/", room, nothing);
  ALL("/FuncGetAttribute", &n, 0, f);
  ALL("/FuncGetModule", &p, f);
  ALL("/FuncIsLoaded", &n, f);
  ALL("/FuncLoad", f);
  ALL("FuncGetName", &p, f);
  ALL("FuncGetParamInfo", f, 0UL, &size, &other_size);
  ONE("FuncGetParamInfo", f, 1UL, &size, &other_size);
  ALL("FuncSetAttribute", f, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  ONE("FuncSetAttribute", f, cudaFuncAttributePreferredSharedMemoryCarveout, 101);
  ALL("FuncSetCacheConfig", f, 1);
  ALL("FuncSetSharedMemConfig", f, 1);
  ALL("OccupancyMaxActiveBlocksPerMultiprocessor", &n, f, 32, 0UL);
  ONE("OccupancyMaxActiveBlocksPerMultiprocessor", &n, f, 0, 0UL);
  ALL("OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", &n, f, 32, 0UL, 0);
  ALL("OccupancyAvailableDynamicSMemPerBlock", &size, f, 1, 32);
  ALL("/OccupancyMaxPotentialBlockSize", &n, &m, f, nullptr, 0UL, 0);
  ALL("/OccupancyMaxPotentialBlockSizeWithFlags", &n, &m, f, nullptr, 0UL, 0, 0);

  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t wide{2, 32, 0, s, &cluster, 1};
  const CUlaunchConfig narrow{2, 1, 1, 32, 1, 1, 0, s, (CUlaunchAttribute*)&cluster, 1};
  const void* config = is_driver ? static_cast<const void*>(&narrow) : &wide;
  ALL("OccupancyMaxPotentialClusterSize", &n, f, config);
  ALL("OccupancyMaxActiveClusters", &n, f, config);
  for (const std::string form : {"", "_ptsz"}) {
    ALL("LaunchKernel" + form + "/", f, dim3(1), dim3(32), arguments, 0UL, s);
    ALL("LaunchCooperativeKernel" + form + "/", f, dim3(1), dim3(32), arguments, 0UL, s);
    ALL("LaunchKernelExC" + form + "/LaunchKernelEx" + form, config, f, arguments, nullptr);
    ALL("/LaunchKernel" + form, f, 1, 1, 1, 32, 1, 1, 0, s, arguments, nullptr);
    ALL("/LaunchCooperativeKernel" + form, f, 1UL, 1, 1, 32, 1, 1, 0, s, arguments);
  }
  unlink(file);
}

static void nvml() {
  if (is_driver) return;
  void* gpu;
  char uuid[96];
  unsigned memory[10] = {sizeof memory | 2 << 24};
  ONE("nvmlDeviceGetCount_v2", &n);
  ONE("nvmlShutdown");
  ONE("nvmlInit");
  ONE("nvmlInit_v2");
  ONE("nvmlInitWithFlags", 0);
  ALL("nvmlSystemGetDriverVersion", room, 80UL);
  ONE("nvmlSystemGetDriverVersion", room, 2);
  for (const std::string form : {"", "_v2"}) {
    ALL("nvmlSystemGetCudaDriverVersion" + form, &n);
    ALL("nvmlDeviceGetCount" + form, &n);
    ALL("nvmlDeviceGetHandleByIndex" + form, 0, &gpu);
    ALL("nvmlDeviceGetHandleByPciBusId" + form, "00ff:ee:00.0", &p);
    ALL("nvmlDeviceGetMemoryInfo" + form, gpu, form.empty() ? (unsigned*)room : memory);
  }
  ALL("nvmlDeviceGetIndex", gpu, &n);
  ALL("nvmlDeviceGetMinorNumber", gpu, &n);
  ALL("nvmlDeviceGetName", gpu, room, 96UL);
  SHOW(std::strcmp(room, "NVIDIA H100 80GB HBM3") == 0);
  ALL("nvmlDeviceGetUUID", gpu, uuid, 96UL);
  ALL("nvmlDeviceGetHandleByUUID", uuid, &p);
  ALL("nvmlDeviceGetCudaComputeCapability", gpu, &n, &m);
  ALL("nvmlDeviceGetUtilizationRates", gpu, room);
  for (const std::string form : {"", "_v2", "_v3"})
    ALL("nvmlDeviceGetComputeRunningProcesses" + form, gpu, &(n = 99), room);
  ONE("nvmlShutdown");
}

static void blas() {
  if (is_driver) return;
  void *h, *d = device_buffer();
  double one[2] = {};
  ALL("cublasCreate_v2", &h);
  ONE("cublasSetStream_v2", h, new_stream());
  const size_t a = (size_t)d, scale = (size_t)one;
  ALL("cublasSgemm_v2", h, 0, 0, 64, 32, 16, scale, a, 64, a, 16, scale, a, 64);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 32, 16, scale, a, 63, a, 16, scale, a, 64);
  ONE("cublasSgemm_v2", h, 1, 0, 64, 32, 16, scale, a, 16, a, 16, scale, a, 64);
  ONE("cublasSgemm_v2", h, 0, 1, 64, 32, 16, scale, a, 64, a, 16, scale, a, 64);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 32, 16, scale, a, 64, a, 16, scale, a, 63);
  ONE("cublasSgemm_v2", h, 0, 0, 0, 32, 16, scale, a, 0, a, 16, scale, a, 0);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 32, 0, scale, a, 64, a, 0, scale, a, 64);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 1, 16, scale, a, 64, a, 1, scale, a, 1);
  ALL("cublasDgemmStridedBatched", h, 0, 0, 8, 8, 8, scale, a, 8, 0UL, a, 8, 0UL, scale, a, 8, 64UL, 2);
  ALL("cublasGemmEx", h, 0, 0, 8, 8, 8, scale, a, 0UL, 8, a, 0UL, 8, scale, a, 0UL, 8, 68UL, -1L);
  ALL("cublasSgemv_v2", h, 0, 64, 32, scale, a, 64, a, 1, scale, a, 1);
  ONE("cublasSgemv_v2", h, 1, 64, 32, scale, a, 32, a, 1, scale, a, 1);
  ONE("cublasSgemv_v2", h, 0, 64, 32, scale, a, 64, a, 0, scale, a, 1);
  ALL("cublasSger_v2", h, 64, 32, scale, a, 1, a, 1, a, 64);
  ALL("cublasSsyrk_v2", h, 0, 0, 64, 32, scale, a, 64, scale, a, 64);
  ALL("cublasStrsm_v2", h, 0, 0, 0, 0, 64, 32, scale, a, 64, a, 64);
  ALL("cublasSgeam", h, 0, 0, 64, 32, scale, a, 64, scale, a, 64, a, 64);
  ALL("cublasSaxpy_v2", h, 64, scale, a, 1UL, a, 1UL);
  ALL("cublasSdot_v2", h, 64, a, 1UL, a, 1UL, scale);
  ALL("cublasDestroy_v2", h);
  if (pass != kBadArguments) return;
  ONE("cublasCreate_v2", &h);
  const auto gemm = reinterpret_cast<int (*)(...)>(function_named("cublasGemmEx"));
  const int types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_R_8I,
                       CUDA_R_32I, CUDA_C_32F,  CUDA_C_64F, CUDA_C_8I,  CUDA_C_16F};
  for (const int compute : {64, 65, 68, 69, 70, 71, 72, 73, 74, 75, 77}) {
    for (const int in : types) {
      for (const int out : types) {
        const int code = gemm(h, 1, 0, 64, 64, 64, one, d, in, 64, d, in, 64, one, a + (1 << 19), out, 64, compute, -1);
        const std::string text =
            "product of types " + std::to_string(in) + " to " + std::to_string(out) + " by " + std::to_string(compute);
        if (code != CUBLAS_STATUS_NOT_SUPPORTED) show(text.c_str(), code);
      }
    }
  }
  SHOW(gemm(h, 1, 0, 64, 64, 64, one, d, CUDA_R_8F_E4M3, 64, d, CUDA_R_8F_E4M3, 64, one, d, CUDA_R_16F, 64, 68, -1));
  SHOW(gemm(h, 1, 0, 64, 64, 64, one, d, CUDA_R_16F, 64, d, CUDA_R_32F, 64, one, d, CUDA_R_32F, 64, 68, -1));
  SHOW(gemm(h, 1, 0, 64, 64, 64, one, d, CUDA_R_16F, 64, d, CUDA_R_16F, 64, one, d, CUDA_R_16F, 64, CUDA_R_32F, -1));
  const auto s = new_stream(cudaStreamDefault);
  cudaGraph_t graph;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 32, 16, scale, a, 64, a, 16, scale, a, 64);
  SHOW(cudaStreamEndCapture(s, &graph));
  ONE("cublasSetStream_v2", h, s);
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  ONE("cublasSgemm_v2", h, 0, 0, 64, 32, 16, scale, a, 64, a, 16, scale, a, 64);
  SHOW(cudaStreamEndCapture(s, &graph));
}

int main(int count, char** words) {
  const std::tuple<const char*, void (*)(), bool> groups[] = {
      {"start", start, false},  {"devices", devices, true}, {"allocations", allocations, true},
      {"copies", copies, true}, {"arrays", arrays, true},   {"streams", streams, true},
      {"graphs", graphs, true}, {"kernels", kernels, true}, {"nvml", nvml, false},
      {"blas", blas, true}};
  for (const auto& [name, group, starts_cuda] : groups) {
    for (const bool driver : {false, true}) {
      is_driver = driver;
      if (count == 1 || (std::strcmp(words[1], name) == 0 && driver == (count > 2)))
        run_group(name, group, starts_cuda);
    }
  }
}
