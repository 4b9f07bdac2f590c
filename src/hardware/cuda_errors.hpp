#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace launchcheck {

/// Today's numbers, which the runtime and the driver share.
enum CudaCode : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInsufficientDriver = 35,
  kInvalidDeviceFunction = 98,
  kNoDevice = 100,
  kInvalidImage = 200,
  kNoKernelImage = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kNotFound = 500,
  kOutOfResources = 701,
  kCooperativeTooLarge = 720,
  kNotSupported = 801,
  kInvalidClusterSize = 912,
};

/// A row of data/errors.csv.
struct CudaError {
  int code = 0;
  std::optional<int> old_runtime_code;  ///< before CUDA 10.1
  std::string_view runtime_name;
  std::string_view driver_name;
  std::string_view message;
  std::string_view stage;  ///< start, load, call, launch or run
  std::string_view cause;
};

const std::vector<CudaError>& cuda_errors();
const CudaError* find_cuda_error(int code);

}  // namespace launchcheck
