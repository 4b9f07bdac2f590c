#pragma once

#include <string_view>

namespace launchcheck {

enum class Rule {
  kGridSize,
  kBlockSize,
  kRegisters,
  kLaunchBounds,
  kSharedMemory,
  kLocalMemory,
  kParameters,
  kCluster,
  kCooperative,
  kNoImage,
  kJit,
  kPtxVersion,
  kDriverVersion,
  kUnchecked,
  kDeviceMemory,
  kCompiledOut,
  kTensorMemory,
  kHostCpu,
  kCpuOnly,
  kMissingLibrary,
  kMixedCuda,
  kRuntimeCompiler,
  kNotCuda,
  kHarmless,
  kDeviceLaunch,
  kDeviceAssert,
};

inline constexpr std::string_view kRuleNames[] = {
    "grid-size",      "block-size",      "registers",     "launch-bounds",    "shared-memory", "local-memory",
    "parameters",     "cluster",         "cooperative",   "no-image",         "jit",           "ptx-version",
    "driver-version", "unchecked",       "device-memory", "compiled-out",     "tensor-memory", "host-cpu",
    "cpu-only",       "missing-library", "mixed-cuda",    "runtime-compiler", "not-cuda",      "harmless",
    "device-launch",  "device-assert"};

constexpr std::string_view name_of(Rule rule) { return kRuleNames[static_cast<int>(rule)]; }

/// What a rule is about.
enum class Topic : char {
  kLaunch,        ///< its sizes, against the limits of the GPU and the kernel
  kCode,          ///< whether the GPU and its driver can load the kernel
  kProgram,       ///< what the program does around a launch
  kInstallation,  ///< packages and libraries
  kNoFault,
};

constexpr Topic topic_of(Rule rule) {
  // clang-format off
  switch (rule) {
    case Rule::kGridSize: case Rule::kBlockSize: case Rule::kRegisters: case Rule::kLaunchBounds:
    case Rule::kSharedMemory: case Rule::kLocalMemory: case Rule::kTensorMemory: case Rule::kParameters:
    case Rule::kCluster: case Rule::kCooperative:
      return Topic::kLaunch;
    case Rule::kNoImage: case Rule::kJit: case Rule::kPtxVersion: case Rule::kDriverVersion:
      return Topic::kCode;
    case Rule::kUnchecked: case Rule::kDeviceMemory: case Rule::kCompiledOut: case Rule::kDeviceLaunch:
    case Rule::kDeviceAssert:
      return Topic::kProgram;
    case Rule::kHostCpu: case Rule::kCpuOnly: case Rule::kMissingLibrary: case Rule::kMixedCuda:
    case Rule::kRuntimeCompiler:
      return Topic::kInstallation;
    case Rule::kNotCuda: case Rule::kHarmless:
      break;
  }
  // clang-format on
  return Topic::kNoFault;
}

}  // namespace launchcheck
