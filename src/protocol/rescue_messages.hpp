#pragma once

// The messages of `--rescue`.

#include "protocol/run_messages.hpp"

namespace launchcheck::protocol {

/// A fat binary that lies in a file is about to be loaded. The answer is whether to send it as a Load.
struct LoadNotice {
  static constexpr std::string_view kName = "load notice";
  using Answer = bool;
  FileAddress place;
  std::uint64_t size = 0;
  RealDevice device;
  Launch settings;
  LAUNCHCHECK_MEMBERS(place, size, device, settings)
};

struct LoadReply {
  std::uint32_t code = 0;   ///< the number of what is to be loaded
  std::string replacement;  ///< empty if that is the program's own
  LAUNCHCHECK_MEMBERS(code, replacement)
};

struct Load {
  static constexpr std::string_view kName = "load";
  using Answer = LoadReply;
  Code code;
  RealDevice device;
  LAUNCHCHECK_MEMBERS(code, device)
};

/// NVRTC has made a cubin, and the program will not keep its PTX.
struct Compilation {
  static constexpr std::string_view kName = "compilation";
  std::string cubin;
  std::string ptx;
  LAUNCHCHECK_MEMBERS(cubin, ptx)
};

/// A module with a copy of one kernel that needs fewer registers.
struct KernelCopy {
  struct Variable {
    std::string name;                   ///< in the kernel's own module
    std::vector<std::uint64_t> places;  ///< in the cubin, where its address belongs
    LAUNCHCHECK_MEMBERS(name, places)
  };
  std::string cubin;
  std::vector<Variable> variables;
  LAUNCHCHECK_MEMBERS(cubin, variables)
};

/// What to do before a launch. It may be nothing.
struct RescueSteps {
  std::uint32_t number = 0;
  int unaided_error = 0;  ///< the driver's, with the attributes that the program itself has set
  std::optional<int> opt_in;
  bool allows_large_cluster = false;
  std::optional<KernelCopy> copy;
  LAUNCHCHECK_MEMBERS(number, unaided_error, opt_in, allows_large_cluster, copy)
};

/// A launch that is about to be made, and exceeds its kernel's limits or uses replaced code.
struct RescueRequest {
  static constexpr std::string_view kName = "rescue request";
  using Answer = RescueSteps;
  Observation launch;
  std::optional<std::uint32_t> code;
  bool allows_copy = true;
  LAUNCHCHECK_MEMBERS(launch, code, allows_copy)
};

}  // namespace launchcheck::protocol
