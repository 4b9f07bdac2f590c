#pragma once

// The messages of any run.

#include "protocol/emulated_gpu.hpp"
#include "protocol/wire.hpp"
#include "schema/launch.hpp"
#include "schema/resources.hpp"

namespace launchcheck::protocol {

struct Welcome {
  bool aborts = false;       ///< at the first failure
  bool keeps_going = false;  ///< the program is told that failing launches succeed
  EmulatedGpu gpu;           ///< in a dry run
  LAUNCHCHECK_MEMBERS(aborts, keeps_going, gpu)
};

/// The first question of a process that uses CUDA.
struct Hello {
  static constexpr std::string_view kName = "hello";
  using Answer = Welcome;
  int format = 0;
  LAUNCHCHECK_MEMBERS(format)
};

/// Something that the guest cannot see or do.
struct Notice {
  static constexpr std::string_view kName = "notice";
  /// The second makes the run incomplete, since a failing launch may have been missed.
  enum class Kind : std::uint8_t { kCaveat, kLaunchesUnseen };
  Kind kind = Kind::kCaveat;
  std::string text;
  LAUNCHCHECK_MEMBERS(kind, text)
};

/// An address that is the same in every process.
struct FileAddress {
  std::string file;          ///< the executable or library
  std::uint64_t offset = 0;  ///< the address, less the file's load bias
  LAUNCHCHECK_MEMBERS(file, offset)

  friend auto operator<=>(const FileAddress&, const FileAddress&) = default;
};

/// Kernels that nvcc's code has registered. Each is known by its host function, since two may share a name.
struct Registration {
  static constexpr std::string_view kName = "registration";
  /// A file's further kernels come without their symbols.
  static constexpr std::size_t kMostNamed = 1000;
  struct Kernel {
    std::uint64_t offset = 0;
    std::string symbol;
    LAUNCHCHECK_MEMBERS(offset, symbol)
  };
  std::string file;
  std::vector<Kernel> kernels;
  LAUNCHCHECK_MEMBERS(file, kernels)
};

struct CallSite {
  std::vector<FileAddress> stack;  ///< return addresses, innermost first
  std::string python;              ///< the traceback, as faulthandler writes it
  bool within_runtime = false;     ///< the innermost frame outside the driver is a stripped runtime's
  std::string python_threads;      ///< those of all threads, for a call that is not the main thread's
  LAUNCHCHECK_MEMBERS(stack, python, within_runtime, python_threads)
};

/// A call that asks for a launch, or prepares one.
struct Call {
  enum class Kind : std::uint8_t { kLaunch, kGraphNode, kOptIn, kLoad, kGraph, kStart, kAllocation };
  Kind kind = Kind::kLaunch;
  int process = 0;
  Launch launch;  ///< with the attributes that are set on the kernel
  std::string symbol;
  std::string binary;  ///< empty for code that was compiled at run time
  std::optional<FileAddress> host_function;
  bool chevrons = false;
  CallSite site;
  LAUNCHCHECK_MEMBERS(kind, process, launch, symbol, binary, host_function, chevrons, site)

  bool launches() const { return kind == Kind::kLaunch || kind == Kind::kGraphNode; }
};

struct RealDevice {
  std::string name;
  int sm = 0;
  unsigned sm_count = 0;
  std::int64_t memory = 0;
  int cuda = 0;  ///< the newest that the driver supports, as CUDA_VERSION numbers it
  std::string driver_file;
  LAUNCHCHECK_MEMBERS(name, sm, sm_count, memory, cuda, driver_file)
};

/// A call of a live run, and what the real CUDA made of it.
struct Observation {
  static constexpr std::string_view kName = "observation";
  Call call;
  std::uint32_t id = 0;
  std::optional<int> runtime_error;
  std::optional<int> driver_error;
  bool captured = false;
  std::optional<RealDevice> device;
  Resources resources;  ///< those that the driver tells
  std::optional<unsigned> max_block;
  std::optional<unsigned> max_dynamic_smem;
  std::string image;             ///< the code that the driver would not load
  bool is_unregistered = false;  ///< the function is in a file whose kernels are known, and is none of them
  std::optional<std::uint32_t> rescue_steps;  ///< the number of the RescueSteps that came before the call
  LAUNCHCHECK_MEMBERS(call, id, runtime_error, driver_error, captured, device, resources, max_block, max_dynamic_smem,
                      image, is_unregistered, rescue_steps)

  /// The one that the program got; 0 for success.
  int error() const { return runtime_error.value_or(driver_error.value_or(0)); }
};

/// A call that is no launch, and was refused in a way that its error code does not explain or that fails later
/// launches.
struct RefusedCall {
  static constexpr std::string_view kName = "refused call";

  int process = 0;
  CallSite site;
  std::string function;
  int error = 0;
  std::string reason;
  bool breaks_capture = false;
  LAUNCHCHECK_MEMBERS(process, site, function, error, reason, breaks_capture)
};

/// A configuration that Triton or Inductor refused itself, for want of resources.
struct RejectedConfig {
  static constexpr std::string_view kName = "rejected config";
  int process = 0;
  std::string kernel;
  std::string resource;  ///< as Triton names it
  unsigned need = 0;
  unsigned limit = 0;
  unsigned warps = 0;  ///< num_warps; this and num_stages are 0 if they are not known
  unsigned stages = 0;
  CallSite site;
  bool ends_process = false;  ///< no new refusal: the exception of the last with this need and limit was never caught
  std::optional<RealDevice> device;
  LAUNCHCHECK_MEMBERS(process, kernel, resource, need, limit, warps, stages, site, ends_process, device)
};

/// A fat binary, sent when one of its kernels or variables is first used. The answer is its number.
struct Code {
  static constexpr std::string_view kName = "code";
  using Answer = std::uint32_t;
  std::string binary;
  std::string bytes;
  bool has_unlinked_parts = false;  ///< built with -rdc, whose PTX only the file shows
  std::vector<std::string> parts;   ///< those fat binaries, for a rescue
  Launch settings;                  ///< those of the process
  LAUNCHCHECK_MEMBERS(binary, bytes, has_unlinked_parts, parts, settings)
};

}  // namespace launchcheck::protocol
