#pragma once

#include <string>
#include <vector>

#include "read/input.hpp"

namespace launchcheck {

struct Assembly {
  std::string cubin;
  std::vector<KernelEntry> kernels;  ///< with their spill bytes
};

/// Assembles PTX for a GPU with the first ptxas that can. Throws an Error that says what to install if none can.
Assembly assemble(const std::string& ptx, const CodeTarget& ptx_target, Capability gpu,
                  const std::vector<std::string>& options);

/// Of the options stored beside PTX, those that change the code. The file is not trusted to name any others.
std::vector<std::string> code_options(std::string_view stored);

}  // namespace launchcheck
