#pragma once

#include <string>
#include <vector>

#include "hardware/capability.hpp"
#include "read/input.hpp"
#include "toolkit/cache.hpp"

namespace launchcheck {

struct Assembly {
  std::string cubin;
  std::vector<KernelEntry> kernels;  ///< with their spill bytes
};

struct AssemblyUse {
  CacheKind kind = CacheKind::kEstimates;
  std::optional<Version> driver;  ///< the one that must be able to load the cubin
};

/// Assembles PTX for a GPU with the first ptxas that can. Throws an Error that says what to install if none can.
Assembly assemble(const std::string& ptx, const CodeTarget& ptx_target, Capability gpu,
                  const std::vector<std::string>& options, const AssemblyUse& use = {});

/// Of the options stored beside PTX, those that change the code. The file is not trusted to name any others.
std::vector<std::string> code_options(std::string_view stored);

/// One cubin from pieces of PTX, cubins, fat binaries, objects and archives. Throws Error if it cannot be made.
std::string link_device_code(const std::vector<std::string>& parts, Capability gpu);

}  // namespace launchcheck
