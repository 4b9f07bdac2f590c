#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// Every copy of one of NVIDIA's programs, best first: on PATH, under CUDA_HOME, in NVIDIA's Python packages.
std::vector<std::string> find_tools(std::string_view name);

/// The first program of this name on PATH; empty if there is none.
std::string find_on_path(std::string_view name);

/// Folders whose bin/ or lib/ may hold parts of CUDA: CUDA_HOME, CUDA_PATH and each of NVIDIA's Python packages.
std::vector<std::string> cuda_roots();

/// The entries of a folder, sorted; none if it cannot be read.
std::vector<std::string> entries_of(const std::string& folder);

}  // namespace launchcheck
