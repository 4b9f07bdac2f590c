#pragma once

// The questions of a dry run.

#include "protocol/run_messages.hpp"

namespace launchcheck::protocol {

/// What the program is told, and the Counter in which its repeats of the call are counted.
struct Reply {
  int error = 0;
  std::uint32_t id = 0;
  std::uint64_t stack = 0;           ///< that each thread of a launch needs
  std::optional<Dim3> largest_grid;  ///< the same launch is good with any grid from 1 up to this
  LAUNCHCHECK_MEMBERS(error, id, stack, largest_grid)
};

/// A process's first call of the runtime or of the driver API, which fails if the driver is too old for it.
struct Start {
  static constexpr std::string_view kName = "start";
  using Answer = Reply;

  int process = 0;
  CallSite site;
  int runtime = 0;  ///< as CUDART_VERSION numbers it; 0 for the driver API
  LAUNCHCHECK_MEMBERS(process, site, runtime)
};

/// The emulated GPU had no room for an allocation.
struct OutOfMemory {
  static constexpr std::string_view kName = "out of memory";
  using Answer = Reply;

  int process = 0;
  CallSite site;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_in_use = 0;  ///< by all processes
  std::uint64_t bytes_cached = 0;  ///< of those, by PyTorch, with no tensor in them
  bool is_retry = false;           ///< the same request was just refused
  bool is_mapped = false;          ///< PyTorch's segments are expandable
  bool is_within_doubt = false;    ///< it is for a workspace that may really be small enough
  LAUNCHCHECK_MEMBERS(process, site, bytes, bytes_in_use, bytes_cached, is_retry, is_mapped, is_within_doubt)
};

/// Asks for the number by which the ledger's holdings name a place that allocates; 0 if the numbers are used up.
struct AllocationSite {
  static constexpr std::string_view kName = "allocation site";
  using Answer = std::uint16_t;
  CallSite site;
  LAUNCHCHECK_MEMBERS(site)
};

/// A launch, or the loading or opt-in that prepares one, for the emulated GPU to accept or refuse.
struct KernelCall {
  static constexpr std::string_view kName = "kernel call";
  using Answer = Reply;

  Call call;
  std::optional<std::uint32_t> code;
  int runtime = 0;
  int refusal = 0;     ///< the error for a fault that is not the launch's size, such as a destroyed stream
  std::string reason;  ///< for that, where the error does not say it
  std::uint64_t calls_remembered = 0;     ///< by this process
  std::uint64_t bytes_beside_stacks = 0;  ///< of device memory in use
  LAUNCHCHECK_MEMBERS(call, code, runtime, refusal, reason, calls_remembered, bytes_beside_stacks)
};

/// What CUDA tells a program about a kernel.
struct KernelFigures {
  bool loads = false;
  bool opt_in_refused = false;
  Resources resources;
  int max_block = 0;
  int max_dynamic_smem = 0;
  int ptx_target = 0;
  int binary_target = 0;
  std::int64_t occupancy = 0;  ///< the figure that was asked for
  LAUNCHCHECK_MEMBERS(loads, opt_in_refused, resources, max_block, max_dynamic_smem, ptx_target, binary_target,
                      occupancy)
};

struct KernelQuery {
  static constexpr std::string_view kName = "kernel";
  using Answer = KernelFigures;
  enum class Occupancy : std::uint8_t { kNone, kBlocksPerSm, kAvailableSmem, kLargestCluster, kActiveClusters };
  Launch launch;
  Occupancy occupancy = Occupancy::kNone;
  int blocks = 0;  ///< for kAvailableSmem
  std::uint32_t code = 0;
  std::string symbol;
  int runtime = 0;
  LAUNCHCHECK_MEMBERS(launch, occupancy, blocks, code, symbol, runtime)
};

struct InitialValue {
  /// The first bytes; the rest are zeros, and so is any address among them. Empty if the code cannot be read.
  std::optional<std::string> bytes;
  std::optional<std::uint64_t> size;  ///< empty if there is no such variable
  bool is_constant = false;
  bool is_managed = false;
  LAUNCHCHECK_MEMBERS(bytes, size, is_constant, is_managed)
};

struct VariableQuery {
  static constexpr std::string_view kName = "variable";
  using Answer = InitialValue;
  std::uint32_t code = 0;
  std::string name;
  LAUNCHCHECK_MEMBERS(code, name)
};

/// A process's first call that needs one of NVIDIA's libraries to support the GPU, or its first that would run kernels.
struct LibraryUse {
  static constexpr std::string_view kName = "library use";
  using Answer = Reply;  ///< with the library's own status
  Call call;             ///< names the function and its file
  std::string library;
  bool computes = false;
  bool was_judged = false;
  LAUNCHCHECK_MEMBERS(call, library, computes, was_judged)
};

struct ModuleContents {
  bool readable = false;
  std::vector<std::string> kernels;
  LAUNCHCHECK_MEMBERS(readable, kernels)
};

struct ModuleQuery {
  static constexpr std::string_view kName = "module";
  using Answer = ModuleContents;
  std::uint32_t code = 0;
  LAUNCHCHECK_MEMBERS(code)
};

struct Parameter {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  std::uint32_t writing_bytes = 0;  ///< its first ones, which may hold addresses that the kernel writes to
  LAUNCHCHECK_MEMBERS(offset, bytes, writing_bytes)
};

struct ParameterQuery {
  static constexpr std::string_view kName = "parameters";
  using Answer = std::vector<Parameter>;
  std::uint32_t code = 0;
  std::string symbol;
  LAUNCHCHECK_MEMBERS(code, symbol)
};

/// What was given to the driver's linker. The answer is code that can be loaded.
struct Link {
  static constexpr std::string_view kName = "link";
  using Answer = std::string;
  std::vector<std::string> parts;
  LAUNCHCHECK_MEMBERS(parts)
};

/// The program has read zeros in place of a result.
struct ReadBack {
  static constexpr std::string_view kName = "read";
  CallSite site;
  bool decides_shape = false;  ///< the program was given the largest one that can be
  LAUNCHCHECK_MEMBERS(site, decides_shape)
};

/// A kernel whose inputs were computed would stop at an assert.
struct DeviceAssert {
  static constexpr std::string_view kName = "device assert";
  using Answer = Reply;

  int process = 0;
  CallSite site;
  std::string message;
  LAUNCHCHECK_MEMBERS(process, site, message)
};

/// Asks for the reports of the launches that have failed since this process last asked; empty if none has.
struct FailureQuery {
  static constexpr std::string_view kName = "failures";
  using Answer = std::string;
  int process = 0;
  LAUNCHCHECK_MEMBERS(process)
};

}  // namespace launchcheck::protocol
