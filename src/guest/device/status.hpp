#pragma once

#include <cstdint>

namespace launchcheck::dry {

/// Why the device refuses a call. Each front has its own error code for each.
// clang-format off
enum class Fault : std::uint64_t {  // a whole word, so that copying a Status does not stall the processor
  kOk,
  // Starting.
  kNotStarted, kForked, kOldDriver, kNoGpu, kBadGpuNumber, kNoContext, kContextActive, kNotPermitted,
  // Arguments.
  kBadValue, kBadHandle, kBadLimit, kMissing, kNoFile, kIllegalState, kBadResourceType, kBadResourceSize,
  // Memory.
  kNoMemory, kBadPitch, kBadCopyKind, kBadSymbol, kAlreadyRegistered, kNotRegistered,
  kNoPeerAccess, kPeerEnabled, kPeerNotEnabled,
  // Arrays and textures.
  kBadChannelFormat, kBadFilter, kBadNormalisation, kBadTexture, kBadTextureBinding, kBadSurface,
  // Code and launches.
  kNullKernel, kNotAKernel, kBadImage, kNoImage, kBadPtx, kNewPtx, kJitDisabled,
  kNoConfiguration, kBadConfiguration, kOverResources, kCooperativeGrid, kBadCluster,
  // Streams and graphs.
  kStillRunning, kForbiddenInCapture, kCaptureBroken, kCaptureMerge, kCaptureUnmatched, kCaptureUnjoined,
  kCaptureIsolation, kCaptureImplicit, kCapturedEvent, kCaptureWrongThread, kGraphChanged,
  kUnsupported,  ///< by the GPU
  kNotEmulated,  ///< a GPU could do it, and the report says so
  kUnanswered,   ///< launchcheck is out of reach
};
// clang-format on
using enum Fault;

/// How a call ended. Like std::error_code, it is true for a failure.
struct Status {
  Fault fault = kOk;
  /// A literal, for a refusal that its error code does not explain. The report shows it, with the call's line.
  const char* reason = nullptr;

  constexpr Status(Fault what = kOk, const char* why = nullptr) : fault(what), reason(why) {}
  explicit operator bool() const { return fault != kOk; }
  friend bool operator==(Status left, Status right) { return left.fault == right.fault; }
};

inline Status not_emulated(const char* what) { return {kNotEmulated, what}; }

}  // namespace launchcheck::dry
